//! Tells a project's build system, and its own code from its tests, by the names of its files.

use super::template::Recipe;
use crate::failure::{Failure, Result};
use crate::toolchain::Language;
use std::collections::BTreeSet;
use std::{fs, os::unix::fs::MetadataExt, path::Path};

/// It is made in the sandbox. A folder named `build` may be the user's own, set up for another compiler.
const FOLDER: &str = "errflow-build";

/// A build system that a project uses, with the commands that build and test it.
pub struct System {
    pub name: &'static str,
    pub build: String,
    /// The commands that may run its tests.
    pub tests: Vec<String>,
}

impl System {
    pub fn recognise(root: &Path) -> Option<Self> {
        let has = |name: &str| root.join(name).is_file();
        let system = |name, build: String, tests: &[&str]| {
            Some(Self { name, build, tests: tests.iter().map(|&command| command.into()).collect() })
        };
        let by_make = ["make check", "make test"];
        if has("meson.build") {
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
        } else {
            None
        }
    }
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

/// Patterns for those of `files` that are not tests; none if that is all of them, or none.
pub fn without_tests(files: Vec<String>) -> Vec<String> {
    let (tests, sources): (Vec<_>, Vec<_>) = files.iter().partition(|name| is_for_testing(name));
    let pattern = |name: &&String| {
        let mut folders = name.match_indices('/').map(|(end, _)| &name[..=end]);
        let clean = folders.find(|folder| !tests.iter().any(|test| test.starts_with(folder)));
        globset::escape(clean.unwrap_or(name))
    };
    sources.iter().filter(|_| !tests.is_empty()).map(pattern).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The sources in the folder and in `src`, with one main program.
pub fn loose_sources(root: &Path) -> Result<Recipe> {
    let list = |folder: &'static str| {
        let entries = root.join(folder).read_dir().into_iter().flatten().flatten();
        entries.filter_map(move |entry| Some(format!("{folder}{}", entry.file_name().to_str()?)))
    };
    let is_source = |name: &String| {
        matches!(Language::of_file(name.as_ref()), Language::C | Language::Cxx)
            && Path::new(name)
                .extension()
                .is_some_and(|suffix| suffix.to_string_lossy().starts_with(['c', 'C']))
    };
    let main = regex::bytes::Regex::new(r"(?m)^\s*(?:(?:int|void|auto)\s+)?main\s*\(")
        .expect("the pattern is valid");
    let has_main = |name: &String| main.is_match(&fs::read(root.join(name)).unwrap_or_default());
    let (programs, mut files): (Vec<_>, Vec<_>) =
        list("").chain(list("src/")).filter(is_source).partition(has_main);
    let rank = |name: &String| (!name.contains("main."), is_for_testing(name), name.clone());
    files.push(programs.into_iter().min_by_key(rank).ok_or_else(|| {
        Failure::usage(format!("{} has no build system, and no C or C++ file with `main`", root.display()))
            .help("name the project's folder with -C, or give --build and --run")
    })?);
    files.sort();
    let includes = ["include", "src"].into_iter().filter(|folder| root.join(folder).is_dir());
    Ok(Recipe::Sources {
        files,
        cflags: includes.fold("-O2".into(), |all, folder| format!("{all} -I{folder}")),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn whole_folders_are_named_where_they_hold_no_tests() {
        let files = ["lib/a.c", "lib/x/b.c", "src/main.c", "src/main_test.c", "tests/t.c", "latest.c"];
        assert_eq!(super::without_tests(files.map(String::from).into()), ["latest.c", "lib/", "src/main.c"]);
        assert!(super::without_tests(vec!["a.c".into()]).is_empty());
    }
}
