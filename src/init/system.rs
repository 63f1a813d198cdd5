//! Tells a project's build system, and its main program, by the names of its files.

use super::template::Recipe;
use crate::failure::{Failure, Result};
use crate::toolchain::Language;
use std::{fs, os::unix::fs::MetadataExt, path::Path};

/// It is made in the sandbox. A folder named `build` may be the user's own, set up for another compiler.
const FOLDER: &str = "errflow-build";

/// A build system that a project uses, with the commands that build and test it.
pub struct System {
    pub name: &'static str,
    pub build: String,
    /// The commands that may run its tests.
    pub tests: Vec<String>,
    /// The command that builds it with its tests, if it has an option for them that is off.
    pub build_with_tests: Option<String>,
}

impl System {
    pub fn recognise(root: &Path) -> Option<Self> {
        let has = |name: &str| root.join(name).is_file();
        let system = |name, build: String, tests: &[&str]| {
            let build_with_tests =
                switch_for_tests(root, name).map(|flag| build.replacen(" &&", &format!(" {flag} &&"), 1));
            Some(Self {
                name,
                build,
                build_with_tests,
                tests: tests.iter().map(|&command| command.into()).collect(),
            })
        };
        let by_make = ["make check", "make test"];
        let mentions = |name: &str, words: &[&str]| {
            fs::read_to_string(root.join(name)).is_ok_and(|text| words.iter().any(|word| text.contains(word)))
        };
        if mentions("pyproject.toml", &["mesonpy", "scikit_build_core", "ext-modules"]) {
            let build = format!("python3 -m pip install --no-build-isolation --no-deps --target {FOLDER} .");
            system(
                "pip",
                build,
                &[&format!(
                    "PYTHONPATH={FOLDER} python3 -P -m pytest -q --import-mode=importlib --ignore={FOLDER}"
                )],
            )
        } else if has("meson.build") {
            let build = format!("meson setup {FOLDER} && meson compile -C {FOLDER}");
            system("Meson", build, &[&format!("meson test -C {FOLDER}")])
        } else if has("CMakeLists.txt") {
            let build = format!("cmake -S . -B {FOLDER} && cmake --build {FOLDER}");
            system(
                "CMake",
                build,
                &[&format!("ctest --test-dir {FOLDER} --no-tests=error --output-on-failure")],
            )
        } else if root
            .join("configure")
            .metadata()
            .is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
        {
            system("autotools", "./configure && make".into(), &by_make)
        } else if has("configure.ac") || has("configure.in") {
            system("autotools", "autoreconf --force --install && ./configure && make".into(), &by_make)
        } else if ["Makefile", "makefile", "GNUmakefile"].into_iter().any(has) {
            system("Make", "make".into(), &by_make)
        } else if has("Cargo.toml") {
            system("Cargo", "cargo test --no-run --all-targets".into(), &["cargo test --tests"])
        } else if mentions("setup.py", &["ext_modules"]) {
            system("setuptools", "python3 setup.py build_ext --inplace".into(), &["python3 -m pytest -q"])
        } else {
            None
        }
    }
}

/// Finds the option that turns a CMake or Meson project's tests on, if they are off by default.
fn switch_for_tests(root: &Path, system: &str) -> Option<String> {
    let (files, pattern, on) = match system {
        "CMake" => (
            &["CMakeLists.txt"][..],
            r#"(?i)\boption\s*\(\s*(\w+)\s*(?:"[^"]*"\s*)?(?:OFF|FALSE|NO|0)?\s*\)"#,
            "ON",
        ),
        "Meson" => (
            &["meson_options.txt", "meson.options"][..],
            r"\boption\s*\(\s*'([\w-]+)'[^)]*value\s*:\s*false",
            "true",
        ),
        _ => return None,
    };
    let text: String = files.iter().filter_map(|name| fs::read_to_string(root.join(name)).ok()).collect();
    let pattern = regex::Regex::new(pattern).expect("the patterns are valid");
    let is_for_tests = |name: &String| {
        let name = name.to_lowercase();
        let turns_off =
            name.split(['_', '-']).any(|word| ["no", "without", "disable", "skip"].contains(&word));
        !turns_off && ["test", "tests", "testing"].iter().any(|word| name.ends_with(word))
    };
    let names = pattern.captures_iter(&text).map(|found| found[1].to_owned());
    // The shortest name is the one for the tests as a whole, and not for a special kind.
    names.filter(is_for_tests).min_by_key(String::len).map(|name| format!("-D{name}={on}"))
}

pub fn is_for_testing(path: &str) -> bool {
    const WORDS: [&str; 12] = [
        "test",
        "tests",
        "testing",
        "testsuite",
        "unittest",
        "check",
        "example",
        "examples",
        "demo",
        "bench",
        "benchmark",
        "benchmarks",
    ];
    path.to_lowercase().split(|c: char| !c.is_ascii_alphabetic()).any(|word| WORDS.contains(&word))
}

/// The sources in the folder and in `src`, with one main program.
pub fn loose_sources(root: &Path) -> Result<Recipe> {
    let list = |folder: &'static str| {
        let entries = root.join(folder).read_dir().into_iter().flatten().flatten();
        entries.filter_map(move |entry| Some(format!("{folder}{}", entry.file_name().to_str()?)))
    };
    let is_source = |name: &String| {
        let is_preprocessed = name.ends_with(".i") || name.ends_with(".ii");
        !matches!(Language::of_file(name.as_ref()), Language::Header | Language::Other) && !is_preprocessed
    };
    let main = regex::bytes::Regex::new(
        r"(?m)^\s*(?:(?:(?:int|void|auto|fn)\s+)?main\s*\(|(?i:program)\s+\w+\s*(?:!.*)?$)",
    )
    .expect("the pattern is valid");
    let has_main = |name: &String| main.is_match(&fs::read(root.join(name)).unwrap_or_default());
    let (programs, mut files): (Vec<_>, Vec<_>) =
        list("").chain(list("src/")).filter(is_source).partition(has_main);
    let rank = |name: &String| (!name.contains("main."), is_for_testing(name), name.clone());
    let program = programs.into_iter().min_by_key(rank).ok_or_else(|| {
        Failure::usage(format!(
            "{} has no build system, and no source file with a main program",
            root.display()
        ))
        .help("name the project's folder with -C, or give --build and --run")
    })?;
    let language = |name: &String| Language::of_file(name.as_ref());
    if language(&program) == Language::Rust {
        return Ok(Recipe::Sources { files: vec![program], cflags: "-O2".into() });
    }
    files.retain(|name| language(name) != Language::Rust);
    let wrapper = match language(&program) {
        Language::Fortran => "mpif90",
        Language::Cxx => "mpicxx",
        _ => "mpicc",
    };
    let text = fs::read(root.join(&program)).unwrap_or_default().to_ascii_lowercase();
    // The program comes last, since Fortran's needs the others' modules.
    files.sort();
    files.push(program);
    let includes = ["include", "src"].into_iter().filter(|folder| root.join(folder).is_dir());
    let cflags = includes.fold("-O2".into(), |all, folder| format!("{all} -I{folder}"));
    if memchr::memmem::find(&text, b"mpi_init").is_some() {
        let names = shlex::try_join(files.iter().map(String::as_str)).unwrap_or_default();
        return Ok(Recipe::Commands {
            build: format!("{wrapper} {cflags} {names} -lm -o program"),
            run: "./program".into(),
        });
    }
    files.sort();
    Ok(Recipe::Sources { files, cflags })
}
