//! One compiler for one target, and the command that runs what it builds.

use super::clang::{Clang, real_compiler};
use super::{Machine, Target};
use super::{flang, musl::Musl, powerpc};
use crate::failure::{Failure, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Which of a toolset's compilers a build called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Tool {
    C,
    Cxx,
    Fortran,
}

/// The name of a compiler: `gcc` or `clang`, perhaps with a version, as in `gcc-13`. `flang` is clang, with flang
/// and not gfortran for Fortran.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub struct Compiler(String);

impl Compiler {
    pub fn gcc() -> Self {
        Self("gcc".into())
    }

    pub fn clang() -> Self {
        Self("clang".into())
    }

    pub fn is_clang(&self) -> bool {
        self.0.starts_with("clang") || self.is_flang()
    }

    fn is_flang(&self) -> bool {
        self.0 == "flang"
    }
}

impl std::fmt::Display for Compiler {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::str::FromStr for Compiler {
    type Err = &'static str;

    fn from_str(name: &str) -> std::result::Result<Self, Self::Err> {
        let (family, version) = name.split_once('-').unwrap_or((name, "0"));
        let is_known =
            ["gcc", "clang"].contains(&family) && version.parse::<f32>().is_ok() || name == "flang";
        is_known.then(|| Self(name.into())).ok_or(
            "expected gcc, clang or flang, or a version such as gcc-13; another compiler can be the `cc` of a target",
        )
    }
}

impl TryFrom<String> for Compiler {
    type Error = &'static str;

    fn try_from(name: String) -> std::result::Result<Self, Self::Error> {
        name.parse()
    }
}

/// The commands that build and run for one target and compiler. Each has its program's absolute path first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Toolset {
    pub cc: Vec<String>,
    /// Its program may be missing, which only C++ minds.
    pub cxx: Vec<String>,
    /// It may be missing too.
    pub fortran: Vec<String>,
    /// Whether that is flang, and not gfortran.
    pub is_flang: bool,
    pub is_clang: bool,
    /// Whether the compiler is gcc or clang, and not one of the user's that may lack their options.
    pub is_known: bool,
    pub needs_wine: bool,
    pub ldflags: Vec<String>,
    /// Empty if programs run by themselves.
    pub runner: Vec<String>,
    /// The runner's flag that sets a program's `argv[0]`.
    pub naming_flag: Option<String>,
    pub triple: String,
    pub is_cross: bool,
    pub exe: String,
    /// The target's archiver and the like, by their usual names.
    pub binutils: Vec<(String, PathBuf)>,
}

impl Toolset {
    /// The clang that matches errflow's LLVM.
    pub fn native_clang() -> Result<Self> {
        Clang::find()?;
        // This target needs neither folder.
        Self::find(&super::built_in()[0], &Compiler::clang(), Path::new("/"), Path::new("/"))
    }

    /// The failure says what is missing, and how to get it. Relative paths start at `root`, and what
    /// must be made for the target is kept in `cache`.
    pub fn find(target: &Target, compiler: &Compiler, root: &Path, cache: &Path) -> Result<Self> {
        let locate = |words: &[String]| -> Option<Vec<String>> {
            let (name, rest) = words.split_first()?;
            let path =
                real_compiler(if name.contains('/') { root.join(name) } else { name.into() }.as_os_str())?;
            Some([&[path.to_string_lossy().into_owned()], rest].concat())
        };
        let require = |words: &[String]| locate(words).ok_or_else(|| missing(target, &words[0]));
        let given_or_tool = |given: &[String], name: &str| match given {
            [] => vec![target.tool(name)],
            given => given.to_vec(),
        };
        let (cc, cxx) = if compiler.is_clang() {
            let mut cc = vec![clang(compiler)?.to_string_lossy().into_owned()];
            cc.extend(target.host.iter().map(|host| format!("--target={host}")));
            // The linker of binutils 2.40 crashes on the relocations that relaxing needs in debug information.
            cc.extend((target.is_built_in() && target.name == "riscv64").then(|| "-mno-relax".into()));
            (cc.clone(), [cc, vec!["--driver-mode=g++".into()]].concat())
        } else {
            let cc = match target.is_musl() {
                true => vec![compiler.0.clone()],
                false => given_or_tool(&target.cc.0, &compiler.0),
            };
            let cc = match *compiler == Compiler::gcc() {
                true => require(&cc)?,
                false => {
                    locate(&cc).ok_or_else(|| not_installed(&cc[0]).help("choose an installed version"))?
                }
            };
            let cxx = given_or_tool(&target.cxx.0, &compiler.0.replace("gcc", "g++"));
            (cc, locate(&cxx).unwrap_or(cxx))
        };
        let binutils =
            ["ar", "ranlib", "strip", "nm", "objcopy"].into_iter().filter(|_| target.host.is_some());
        let fortran = vec![target.tool("gfortran")];
        let mut toolset = Self {
            cc: [cc, target.cflags.0.clone()].concat(),
            cxx: [cxx, target.cflags.0.clone()].concat(),
            fortran: [locate(&fortran).unwrap_or(fortran), target.cflags.0.clone()].concat(),
            is_flang: false,
            is_clang: compiler.is_clang(),
            is_known: compiler.is_clang() || target.cc.0.is_empty(),
            needs_wine: target.machine == Machine::Wine,
            ldflags: target.ldflags.0.clone(),
            runner: if target.runner.0.is_empty() { Vec::new() } else { require(&target.runner.0)? },
            naming_flag: (target.machine == Machine::Qemu).then(|| "-0".into()),
            triple: target.triple().into(),
            is_cross: target.host.is_some(),
            exe: target.exe.clone(),
            binutils: binutils
                .filter_map(|name| Some((name.into(), which::which(target.tool(name)).ok()?)))
                .collect(),
        };
        if compiler.is_flang() {
            if target.host.is_some() || target.is_musl() {
                return Err(Failure::subject("flang has a library only for this machine")
                    .help("use it with the target `native`"));
            }
            toolset.use_flang()?;
        }
        if target.is_musl() {
            let musl = Musl::find().ok_or_else(|| missing(target, "musl"))?;
            toolset.cc.extend(musl.flags(toolset.is_clang));
            // This machine's C++ library is built for glibc, so only a cross compiler would do.
            toolset.cxx = locate(&[target.tool("g++")]).unwrap_or(vec![target.tool("g++")]);
        }
        if matches!(target.machine, Machine::Qemu | Machine::Wine) {
            // Clang needs its libraries too.
            let gcc = require(&[target.tool("gcc")])?;
            if target.machine == Machine::Qemu {
                let folder = libraries(&gcc[0]).ok_or_else(|| missing(target, "its C library"))?;
                if toolset.triple.starts_with("powerpc") {
                    toolset.use_libraries(&powerpc::mend_libm(&folder, cache)?);
                }
                toolset.use_libraries(&folder);
                toolset
                    .runner
                    .extend(["-L".into(), folder.parent().unwrap_or(&folder).to_string_lossy().into()]);
            }
        }
        Ok(toolset)
    }

    pub fn use_flang(&mut self) -> Result<()> {
        (self.fortran[0], self.is_flang) = (flang::find()?.to_string_lossy().into(), true);
        Ok(())
    }

    /// The linker and the loader would otherwise also try this machine's own 32-bit libraries.
    fn use_libraries(&mut self, folder: &Path) {
        let path = folder.display();
        self.ldflags.extend([format!("-L{path}"), format!("-Wl,--disable-new-dtags,-rpath,{path}")]);
    }

    pub fn compiler(&self, tool: Tool) -> &[String] {
        match tool {
            Tool::C => &self.cc,
            Tool::Cxx => &self.cxx,
            Tool::Fortran => &self.fortran,
        }
    }

    /// The runner as a shell would read it.
    pub fn runner_text(&self) -> String {
        shlex::try_join(self.runner.iter().map(String::as_str)).unwrap_or_default()
    }

    /// Fills in the placeholders of a build or run command.
    pub fn expand(&self, command: &str) -> String {
        command
            .replace("{host}", &self.triple)
            .replace("{exe}", &self.exe)
            .replace(RUNNER, &self.runner_text())
    }
}

pub const RUNNER: &str = "{runner}";

fn not_installed(what: &str) -> Failure {
    Failure::subject(format!("{what} is not installed"))
}

/// The way out when a target's tools are not all there.
pub fn install_help(target: &Target) -> String {
    match &target.install {
        Some(command) => format!("run `{command}`"),
        None => format!("install it, or correct [target.{}] in errflow.toml", target.name),
    }
}

fn missing(target: &Target, what: &str) -> Failure {
    not_installed(what).help(install_help(target))
}

fn clang(compiler: &Compiler) -> Result<PathBuf> {
    let by_name = real_compiler(compiler.0.as_ref());
    if *compiler == Compiler::clang() || compiler.is_flang() {
        return Clang::find()
            .map(|clang| clang.path)
            .or_else(|failure| by_name.filter(|_| !compiler.is_flang()).ok_or(failure));
    }
    by_name.ok_or_else(|| not_installed(&compiler.0).help(format!("run `sudo apt-get install {compiler}`")))
}

/// The folder of a cross compiler's C library.
fn libraries(gcc: &str) -> Option<PathBuf> {
    let answer = Command::new(gcc).arg("-print-file-name=crt1.o").output().ok()?.stdout;
    let file = Path::new(std::str::from_utf8(&answer).ok()?.trim_end());
    Some(file.is_absolute().then(|| file.canonicalize().ok())??.parent()?.into())
}
