//! Compiles and links a subject's source files, and the driver that an analysis writes for a library.

use super::{Program, parsing::ParserView};
use crate::failure::{Failure, OrCannot, Result};
use crate::run::pool;
use crate::syntax::{self, signature::Declaration};
use crate::toolchain::command_line::context::Context;
use crate::toolchain::journal::Event;
use crate::toolchain::{Language, sets_optimisation, support};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

pub(super) const FLAGS_HELP: &str = "fix the error above; --cflags and --ldflags add flags";

/// A main program for a library.
pub struct Driver {
    /// C that needs none of the subject's flags.
    pub main: &'static str,
    /// What calls into the subject.
    pub glue: String,
    pub is_cxx: bool,
    /// What is added to the subject's file of Rust.
    pub for_rust: Option<String>,
    /// The subject's file that the glue includes, and that is not to be compiled again.
    pub includes: Option<PathBuf>,
    /// What to say if the glue does not compile.
    pub help: &'static str,
}

fn words<const N: usize>(words: [&str; N]) -> [OsString; N] {
    words.map(Into::into)
}

impl Program<'_> {
    fn compiler(&self, cxx: bool) -> Vec<OsString> {
        // What gcc accepts in one cell of a matrix, clang must accept in the next.
        let names = if self.spec.instrumentation.is_none() { ["cc", "c++"] } else { ["clang", "clang++"] };
        vec![
            self.spec.places.shims.join(names[usize::from(cxx)]).into(),
            "-pthread".into(),
            "-Qunused-arguments".into(),
        ]
    }

    fn compiler_name(&self) -> &str {
        if self.spec.toolset.is_clang { "clang" } else { "the compiler" }
    }

    /// The user's flags, behind a level of optimisation if they name none.
    pub(super) fn cflags(&self) -> Vec<OsString> {
        let flags = &self.harness.subject.recipe.cflags;
        let level = (!flags.iter().any(|flag| sets_optimisation(flag.as_ref()))).then_some("-O2");
        level.into_iter().chain(flags.iter().map(String::as_str)).map(Into::into).collect()
    }

    /// With a build command, `file` also gets the flags that the build gave it.
    fn compiler_with_flags(&self, cxx: bool, file: Option<&Path>) -> Result<Vec<OsString>> {
        let (mut command, recipe) = (self.compiler(cxx), &self.harness.subject.recipe);
        if recipe.build.is_some() {
            let contexts = self.events()?.into_iter().filter_map(|event| match event {
                Event::Context(context) => Some(context),
                _ => None,
            });
            let file = file.map(|file| self.tree().join(file));
            command.extend(Context::flags_for(&contexts.collect::<Vec<_>>(), file.as_deref()));
        }
        command.extend(self.cflags().into_iter().chain(recipe.build.as_ref().map(|_| "-I.".into())));
        Ok(command)
    }

    /// The paths are absolute.
    pub(super) fn named_sources(&self) -> Vec<PathBuf> {
        self.harness.subject.recipe.sources.iter().map(|file| self.tree().join(file)).collect()
    }

    /// The files that the user named or, if none, those of the built tree. The paths are absolute.
    pub fn source_files(&self) -> Result<Vec<PathBuf>> {
        let recipe = &self.harness.subject.recipe;
        let mut files = self.named_sources();
        if files.is_empty() && recipe.build.is_some() {
            files = self.lease()?.files_in(self.tree());
            // A header needs fewer of the build's own flags.
            files.sort_by_key(|file| Language::of_file(file) != Language::Header);
        }
        files
            .retain(|file| matches!(Language::of_file(file), Language::C | Language::Cxx | Language::Header));
        Ok(files)
    }

    /// The flags with which to read a file that a driver would include.
    pub fn parser_flags(&self, view: &ParserView, file: &Path, cxx: bool) -> Result<Vec<OsString>> {
        let mut flags = self.compiler_with_flags(cxx, Some(file))?.split_off(1);
        flags.push(support::MARKS_FLAG.into());
        flags.extend(support::include_flags(&self.spec.places.support));
        flags.extend(view.flags(self.tree().as_os_str(), cxx));
        Ok(flags)
    }

    /// Each declaration of a function that `file` sees.
    pub fn declarations(
        &self,
        view: &ParserView,
        file: &Path,
        cxx: bool,
        name: &str,
    ) -> Result<Vec<Declaration>> {
        syntax::declarations(file, &self.parser_flags(view, file, cxx)?, name).map_err(|failure| {
            let error = self.as_in_subject(failure.message.as_bytes());
            Failure::subject(format!("reading {}: {error}", self.relative(file)))
                .help(failure.help.as_deref().unwrap_or(FLAGS_HELP))
        })
    }

    pub(super) fn compile(
        &self,
        mut command: Vec<OsString>,
        file: &Path,
        what: &str,
        help: &str,
    ) -> Result<PathBuf> {
        let object =
            self.harness.new_folder()?.join(file.file_name().unwrap_or_default()).with_extension("o");
        command.extend(["-c".into(), file.into(), "-o".into(), (&object).into()]);
        let what = format!("compiling {what}: {}", self.compiler_name());
        self.step(self.lease()?, &self.task(command)?, &what, help).map(|()| object)
    }

    fn compile_driver(&self, driver: &Driver) -> Result<Vec<PathBuf>> {
        let folder = self.harness.new_folder()?;
        let (main, glue) =
            (folder.join("main.c"), folder.join(if driver.is_cxx { "driver.cpp" } else { "driver.c" }));
        fs::write(&main, driver.main)
            .and_then(|()| fs::write(&glue, &driver.glue))
            .or_cannot("write to", &folder)?;
        let mut command = self.compiler_with_flags(driver.is_cxx, driver.includes.as_deref())?;
        command.extend(words(["-w", "-ffunction-sections"]));
        Ok(vec![
            self.compile(self.compiler(false), &main, "the driver", FLAGS_HELP)?,
            self.compile(command, &glue, "the driver", driver.help)?,
        ])
    }

    /// What a build command made: its static libraries, or else its shared ones, or else its objects.
    fn libraries(&self) -> Result<Vec<OsString>> {
        let all = self.lease()?.files_in(self.tree());
        let built = |wanted: &dyn Fn(&Path) -> bool| {
            all.iter().filter(|file| wanted(file)).cloned().collect::<Vec<_>>()
        };
        let is_shared = |file: &Path| {
            file.file_name().is_some_and(|name| name.to_string_lossy().split('.').any(|part| part == "so"))
        };
        let with = |extension: &'static str| {
            built(&|file| file.extension().is_some_and(|ending| ending == extension))
        };
        let shared = built(&is_shared);
        let search = shared
            .iter()
            .flat_map(|file| ["-rpath".into(), file.with_file_name("").into()])
            .collect::<Vec<_>>();
        let files =
            [with("a"), shared, with("o")].into_iter().find(|files| !files.is_empty()).unwrap_or_default();
        let group = ["-Wl,--start-group".into()].into_iter().chain(files.into_iter().map(Into::into));
        Ok(group.chain(["-Wl,--end-group".into()]).chain(search).collect())
    }

    /// The other libraries that the build used.
    fn needs(&self) -> Result<Vec<OsString>> {
        let mut all = Vec::new();
        for event in self.events()? {
            let Event::Needs(flags) = event else { continue };
            all.retain(|known| !flags.contains(known));
            all.extend(flags);
        }
        Ok(all)
    }

    pub(super) fn compile_files(
        &self,
        label: &str,
        fortran_objects: Vec<PathBuf>,
        driver: Option<Driver>,
    ) -> Result<()> {
        let recipe = &self.harness.subject.recipe;
        let is_cxx = |file: &PathBuf| Language::of_file(file) == Language::Cxx;
        let is_included =
            |file: &PathBuf| driver.iter().any(|driver| driver.includes == Some(self.tree().join(file)));
        let files: Vec<_> = recipe
            .sources
            .iter()
            .filter(|file| Language::of_file(file) != Language::Header && !is_included(file))
            .collect();
        if let [file] = files[..]
            && Language::of_file(file) == Language::Rust
            && driver.is_none()
        {
            return self.compile_rust(file, None).map(drop);
        }
        let is_fortran = |file: &&PathBuf| Language::of_file(file) == Language::Fortran;
        let fortran = self.fortran_compiler().filter(|_| !fortran_objects.is_empty());
        let files: Vec<_> = files.into_iter().filter(|file| fortran.is_none() || !is_fortran(file)).collect();
        let mut objects =
            driver.as_ref().map(|driver| self.compile_driver(driver)).transpose()?.unwrap_or_default();
        objects.extend(pool::map(label, self.spec.jobs, &files, |&file| {
            let is_flag = file.to_string_lossy().starts_with(['-', '@']);
            let source = if is_flag { Path::new(".").join(file) } else { file.clone() };
            // Without overlays, only the copy of the subject has a patch in it.
            let inner = source.strip_prefix(&self.harness.subject.root).map(|inner| self.tree().join(inner));
            let source = inner.unwrap_or(source);
            match Language::of_file(file) {
                Language::C | Language::Cxx => {}
                Language::Rust => {
                    return self
                        .compile_rust(file, driver.as_ref().and_then(|driver| driver.for_rust.as_deref()));
                }
                _ => return Ok(source),
            }
            let mut command = self.compiler_with_flags(is_cxx(file), Some(file))?;
            command.extend(driver.as_ref().map(|_| "-ffunction-sections".into()));
            self.compile(command, &source, &file.to_string_lossy(), FLAGS_HELP)
        })?);
        let has_cxx = files.into_iter().any(is_cxx) || driver.as_ref().is_some_and(|driver| driver.is_cxx);
        let mut command = self.compiler(has_cxx);
        if let Some(compiler) = &fortran {
            objects.extend(fortran_objects);
            command = vec![compiler.clone(), "-pthread".into()];
        }
        command.extend(
            objects
                .into_iter()
                .map(Into::into)
                .chain((has_cxx && fortran.is_some()).then(|| "-lstdc++".into())),
        );
        if driver.is_some() {
            // The driver's `main` comes first and wins, and code that it never reaches may lack symbols.
            command.push("-Wl,--allow-multiple-definition,--gc-sections".into());
            if recipe.build.is_some() {
                let needs =
                    [vec!["-Wl,--as-needed".into()], self.needs()?, vec!["-Wl,--no-as-needed".into()]];
                command.extend(self.libraries()?.into_iter().chain(needs.concat()));
            }
        }
        command.extend(recipe.cflags.iter().chain(&recipe.ldflags).map(Into::into));
        command.extend(["-lm".into(), "-o".into(), self.program_file().into()]);
        self.step(
            self.lease()?,
            &self.task(command)?,
            &format!("linking: {}", self.compiler_name()),
            FLAGS_HELP,
        )
    }
}
