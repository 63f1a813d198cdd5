//! Compiles the source files that the user has named, if they are Fortran or Rust.

use super::Program;
use super::compilation::FLAGS_HELP;
use crate::failure::{Failure, OrCannot, Result};
use crate::toolchain::journal::Event;
use crate::toolchain::spec::Languages;
use crate::toolchain::targets::{flang, rustc};
use crate::toolchain::{BuildSpec, Language, Unit, sets_optimisation};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// Fails if the files are all in a language that a build cannot serve, or lacks the compiler for.
pub fn check(spec: &BuildSpec, sources: &[PathBuf]) -> Result<()> {
    let count = |language| sources.iter().filter(|file| Language::of_file(file) == language).count();
    let has_c = count(Language::C) + count(Language::Cxx) > 0;
    match (count(Language::Fortran), count(Language::Rust)) {
        (0, 0) => Ok(()),
        (_, 0) if has_c => Ok(()),
        (_, 0) if spec.languages >= Languages::WithFortran => {
            spec.instrumentation.as_ref().map_or(Ok(()), |_| flang::find().map(drop))
        }
        (_, 1) if spec.languages == Languages::All && sources.len() == 1 => {
            rustc::check(&rustc::find()?).map(drop)
        }
        (_, 1..) if spec.languages == Languages::All => {
            Err(Failure::usage("Rust takes one source file, the root of its crate")
                .help("name only that, or give --build and --run"))
        }
        _ => Err(nothing_to_analyse(spec)),
    }
}

pub fn nothing_to_analyse(spec: &BuildSpec) -> Failure {
    const BY_NAME: &str =
        "have the build call its compilers by name, as cc, gcc or clang, and not by an absolute path";
    match spec.languages {
        Languages::All if spec.toolset.is_flang => {
            Failure::subject("the build never gave errflow's compiler a source file").help(BY_NAME)
        }
        Languages::All => Failure::subject("the build never gave errflow's compiler a C, C++ or Rust file")
            .help(format!("{BY_NAME}; for Fortran, {}", flang::INSTALL_HELP)),
        Languages::WithFortran => {
            Failure::subject("this analysis needs C, C++ or Fortran, and the subject has none")
                .help(format!("{BY_NAME}; only `float` takes Rust"))
        }
        Languages::OnlyC => Failure::subject("this analysis needs C or C++, and the subject has none")
            .help(format!("{BY_NAME}; only `float` and `matrix` take Fortran, and only `float` takes Rust")),
    }
}

impl Program<'_> {
    /// Gives the command that compiles and links Fortran, if the build has one.
    pub(super) fn fortran_compiler(&self) -> Option<OsString> {
        let shim = self.spec.places.shims.join("gfortran");
        (self.spec.languages >= Languages::WithFortran && shim.exists()).then(|| shim.into())
    }

    /// Gives those that have been compiled so far.
    pub(super) fn fortran_units(&self) -> Result<Vec<Unit>> {
        let units = self
            .events()?
            .into_iter()
            .filter_map(|event| if let Event::Unit(unit) = event { Some(unit) } else { None });
        Ok(units.filter(|unit| Language::of_file(&unit.path()) == Language::Fortran).collect())
    }

    /// Whether flang has refused a file that gfortran is there to try.
    pub(super) fn may_need_gfortran(&self) -> Result<bool> {
        let is_refused = |event: &Event| matches!(event, Event::Refused(unit) if Language::of_file(&unit.path()) == Language::Fortran);
        Ok(self.events()?.iter().any(is_refused) && which::which("gfortran").is_ok())
    }

    pub(super) fn has_rust(&self) -> bool {
        let subject = self.harness.subject;
        subject.root.join("Cargo.toml").is_file()
            || subject.recipe.sources.iter().any(|file| Language::of_file(file) == Language::Rust)
            || subject
                .recipe
                .build
                .as_ref()
                .is_some_and(|build| build.contains("cargo ") || build.contains("rustc "))
    }

    /// Whether a build without instrumentation has had code of which it keeps no units.
    pub(super) fn has_other_code(&self, has_called_fortran: bool) -> bool {
        self.spec.instrumentation.is_none()
            && (self.spec.languages >= Languages::WithFortran && has_called_fortran
                || self.spec.languages == Languages::All && self.has_rust())
    }

    /// Gives an object for each named file of Fortran. One that uses another's module waits until that is there.
    pub(super) fn compile_fortran(&self) -> Result<Vec<PathBuf>> {
        let sources = self.harness.subject.recipe.sources.iter();
        let mut files: Vec<_> = sources.filter(|file| Language::of_file(file) == Language::Fortran).collect();
        let Some(compiler) = self.fortran_compiler().filter(|_| !files.is_empty()) else {
            return Ok(Vec::new());
        };
        let (modules, mut objects) = (self.harness.new_folder()?, Vec::new());
        let command = [vec![compiler, "-J".into(), modules.into()], self.cflags()].concat();
        while !files.is_empty() {
            let (waiting, mut failure) = (std::mem::take(&mut files), None);
            for &file in &waiting {
                match self.compile(
                    command.clone(),
                    &Path::new(".").join(file),
                    &file.to_string_lossy(),
                    FLAGS_HELP,
                ) {
                    Ok(object) => objects.push(object),
                    Err(refusal) => {
                        // An error of a file's own says more than a module that is missing because of it.
                        let lacks_module = |failure: &Failure| failure.message.contains(".mod'");
                        failure = failure.filter(|earlier| !lacks_module(earlier)).or(Some(refusal));
                        files.push(file);
                    }
                }
            }
            failure.filter(|_| files.len() == waiting.len()).map_or(Ok(()), Err)?;
        }
        Ok(objects)
    }

    /// Makes the program. With an `export` to add to the file, it makes a library instead. Gives what it has made.
    pub(super) fn compile_rust(&self, file: &Path, export: Option<&str>) -> Result<PathBuf> {
        let shim = self.spec.places.shims.join("rustc");
        let mut command = vec![if shim.exists() { shim } else { rustc::find()? }.into_os_string()];
        let mut product = self.program_file();
        if let Some(export) = export {
            let copy = self.harness.new_folder()?.join("subject.rs");
            fs::write(&copy, [&self.read(&self.tree().join(file))?, export.as_bytes()].concat())
                .or_cannot("write", &copy)?;
            let renaming = [
                "--remap-path-prefix=".as_ref(),
                copy.as_os_str(),
                "=".as_ref(),
                self.tree().join(file).as_os_str(),
            ]
            .join("".as_ref());
            product = copy.with_extension("a");
            command.extend([copy.into(), renaming, "--crate-type=staticlib".into(), "-Awarnings".into()]);
        } else {
            command.push(Path::new(".").join(file).into());
        }
        let level = |flag: OsString| match flag
            .to_string_lossy()
            .strip_prefix("-O")
            .filter(|level| !level.is_empty())
        {
            Some(level) if sets_optimisation(&flag) => format!("-Copt-level={level}").into(),
            _ => flag,
        };
        let recipe = &self.harness.subject.recipe;
        let has = |part: &str| recipe.cflags.iter().any(|flag| flag.contains(part));
        command.extend(self.cflags().into_iter().skip(has("opt-level").into()).map(level));
        command.extend((!has("--edition")).then(|| "--edition=2021".into()));
        command.extend(recipe.ldflags.iter().map(Into::into).chain(["-o".into(), (&product).into()]));
        self.step(
            self.lease()?,
            &self.task(command)?,
            &format!("compiling {}: rustc", file.display()),
            FLAGS_HELP,
        )
        .map(|()| product)
    }
}
