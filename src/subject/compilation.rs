//! Compiles and links a subject's source files, and the driver that an analysis writes for a library.

use super::{Build, scratch};
use crate::failure::{OrCannot, Result};
use crate::run::pool;
use crate::toolchain::{Language, context::Context, journal::Event, sets_optimisation};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, process::Command};

const FLAGS_HELP: &str = "fix the error above; --cflags and --ldflags add flags";

/// A main program for a library.
pub struct Driver {
    /// C that needs none of the subject's flags.
    pub main: &'static str,
    /// What calls into the subject.
    pub glue: String,
    pub is_cxx: bool,
    /// The subject's file that the glue includes, and that is not to be compiled again.
    pub includes: Option<PathBuf>,
    /// What to say if the glue does not compile.
    pub help: &'static str,
}

impl Build<'_> {
    /// Without a build command, sources are read where they are, so that `-I../include` works.
    pub(super) fn source_folder(&self) -> &Path {
        if self.subject.recipe.build.is_some() { &self.tree } else { &self.subject.root }
    }

    fn compiler(&self, cxx: bool) -> Command {
        // What gcc accepts in one cell of a matrix, clang must accept in the next.
        let names = if self.toolset.is_some() { ["cc", "c++"] } else { ["clang", "clang++"] };
        let shim = self.scratch.path.join("bin").join(names[usize::from(cxx)]);
        let mut command = self.command(shim, self.source_folder());
        command.args(["-pthread", "-Qunused-arguments"]);
        command
    }

    fn compiler_name(&self) -> &str {
        if self.toolset.as_ref().is_none_or(|toolset| toolset.is_clang) { "clang" } else { "the compiler" }
    }

    /// With a build command, `file` also gets the flags that the build gave it.
    fn compiler_with_flags(&self, cxx: bool, file: Option<&Path>) -> Result<Command> {
        let (mut command, recipe) = (self.compiler(cxx), &self.subject.recipe);
        if recipe.build.is_some() {
            let contexts = self.read_events()?.into_iter().filter_map(|event| match event {
                Event::Context(context) => Some(context),
                _ => None,
            });
            let file = file.map(|file| self.source_folder().join(file));
            command.args(Context::flags_for(&contexts.collect::<Vec<_>>(), file.as_deref()));
        }
        let level = (!recipe.cflags.iter().any(|flag| sets_optimisation(flag.as_ref()))).then_some("-O2");
        command.args(level).args(&recipe.cflags).args(recipe.build.as_ref().map(|_| "-I."));
        for (name, text) in self.edits.iter().filter(|_| recipe.build.is_none()) {
            let pair = [self.subject.root.join(name).as_os_str(), text.as_os_str()].join(";".as_ref());
            command.args(["-Xclang", "-remap-file", "-Xclang"]).arg(pair);
        }
        Ok(command)
    }

    /// The files that the user named or, if none, those of the built tree. The paths are absolute.
    pub fn source_files(&self) -> Vec<PathBuf> {
        let mut files: Vec<_> =
            self.subject.recipe.sources.iter().map(|file| self.source_folder().join(file)).collect();
        if files.is_empty() && self.subject.recipe.build.is_some() {
            files = self.built(|_| true);
            // A header needs fewer of the build's own flags.
            files.sort_by_key(|file| Language::of_file(file) != Language::Header);
        }
        files.retain(|file| Language::of_file(file) != Language::Other);
        files
    }

    fn built(&self, wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let files = scratch::walk(&self.tree)
            .filter(|entry| entry.file_type().is_file())
            .map(|entry| entry.into_path());
        let mut files: Vec<_> = files.filter(|file| wanted(file)).collect();
        files.sort();
        files
    }

    /// Clang's JSON for each declaration in `file` whose name contains `name`.
    pub fn declarations(&self, file: &Path, cxx: bool, name: &str) -> Result<Vec<u8>> {
        let dump = self.new_folder()?.join("declarations.json");
        let compiler = self.compiler_with_flags(cxx, Some(file))?;
        let mut shell = self.command("/bin/sh", self.source_folder());
        shell
            .args(["-c", r#"exec "$@" > "$0""#])
            .arg(&dump)
            .arg(compiler.get_program())
            .args(compiler.get_args());
        shell.args([
            "-fsyntax-only",
            "-w",
            "-Xclang",
            "-ast-dump=json",
            "-Xclang",
            &format!("-ast-dump-filter={name}"),
        ]);
        shell.args(["-x", if cxx { "c++" } else { "c" }]).arg(file);
        self.step(shell, &format!("reading {}: clang", self.relative(file)), FLAGS_HELP)?;
        fs::read(&dump).or_cannot("read", &dump)
    }

    fn compile(&self, mut command: Command, file: &Path, what: &str, help: &str) -> Result<PathBuf> {
        let object = self.new_folder()?.join(file.file_name().unwrap_or_default()).with_extension("o");
        command.arg("-c").arg(file).arg("-o").arg(&object);
        self.step(command, &format!("compiling {what}: {}", self.compiler_name()), help).map(|()| object)
    }

    fn compile_driver(&self, driver: &Driver) -> Result<Vec<PathBuf>> {
        let folder = self.new_folder()?;
        let (main, glue) =
            (folder.join("main.c"), folder.join(if driver.is_cxx { "driver.cpp" } else { "driver.c" }));
        fs::write(&main, driver.main)
            .and_then(|()| fs::write(&glue, &driver.glue))
            .or_cannot("write to", &folder)?;
        let mut command = self.compiler_with_flags(driver.is_cxx, driver.includes.as_deref())?;
        command.args(["-w", "-ffunction-sections"]);
        Ok(vec![
            self.compile(self.compiler(false), &main, "the driver", FLAGS_HELP)?,
            self.compile(command, &glue, "the driver", driver.help)?,
        ])
    }

    /// What a build command made: its static libraries, or else its shared ones, or else its objects.
    fn libraries(&self) -> Vec<OsString> {
        let is_shared = |file: &Path| {
            file.file_name().is_some_and(|name| name.to_string_lossy().split('.').any(|part| part == "so"))
        };
        let with =
            |extension: &'static str| self.built(|file| file.extension().is_some_and(|own| own == extension));
        let shared = self.built(is_shared);
        let search = shared
            .iter()
            .flat_map(|file| ["-rpath".into(), file.with_file_name("").into()])
            .collect::<Vec<_>>();
        let files =
            [with("a"), shared, with("o")].into_iter().find(|files| !files.is_empty()).unwrap_or_default();
        let group = ["-Wl,--start-group".into()].into_iter().chain(files.into_iter().map(Into::into));
        group.chain(["-Wl,--end-group".into()]).chain(search).collect()
    }

    /// The other libraries that the build used.
    fn needs(&self) -> Result<Vec<OsString>> {
        let mut all = Vec::new();
        for event in self.read_events()? {
            let Event::Needs(flags) = event else { continue };
            all.retain(|known| !flags.contains(known));
            all.extend(flags);
        }
        Ok(all)
    }

    pub(super) fn compile_files(&self, label: &str, workers: usize, driver: Option<Driver>) -> Result<()> {
        let recipe = &self.subject.recipe;
        let is_cxx = |file: &PathBuf| Language::of_file(file) == Language::Cxx;
        let is_included = |file: &PathBuf| {
            driver.iter().any(|driver| driver.includes == Some(self.source_folder().join(file)))
        };
        let files: Vec<_> = recipe
            .sources
            .iter()
            .filter(|file| Language::of_file(file) != Language::Header && !is_included(file))
            .collect();
        let mut objects =
            driver.as_ref().map(|driver| self.compile_driver(driver)).transpose()?.unwrap_or_default();
        objects.extend(pool::map(label, workers, &files, |&file| {
            let is_flag = file.to_string_lossy().starts_with(['-', '@']);
            let source = if is_flag { Path::new(".").join(file) } else { file.clone() };
            if Language::of_file(file) == Language::Other {
                return Ok(source);
            }
            let mut command = self.compiler_with_flags(is_cxx(file), Some(file))?;
            command.args(driver.as_ref().map(|_| "-ffunction-sections"));
            self.compile(command, &source, &file.to_string_lossy(), FLAGS_HELP)
        })?);
        let mut command = self
            .compiler(files.into_iter().any(is_cxx) || driver.as_ref().is_some_and(|driver| driver.is_cxx));
        command.args(objects);
        if driver.is_some() {
            // The driver's `main` comes first and wins, and code that it never reaches may lack symbols.
            command.arg("-Wl,--allow-multiple-definition,--gc-sections");
            if recipe.build.is_some() {
                command
                    .args(self.libraries())
                    .arg("-Wl,--as-needed")
                    .args(self.needs()?)
                    .arg("-Wl,--no-as-needed");
            }
        }
        command.args(&recipe.cflags).args(&recipe.ldflags).args(["-lm", "-o"]).arg(self.program_file());
        self.step(command, &format!("linking: {}", self.compiler_name()), FLAGS_HELP)
    }
}
