//! Tells the sources of tests from the code that they test, by what the build made of them.

use super::start::Start;
use crate::subject::Program;
use crate::toolchain::Unit;
use object::{Object, ObjectSymbol};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

#[rustfmt::skip]
const FRAMEWORK_HEADERS: [&str; 13] = [
    "gtest/gtest.h", "catch.hpp", "catch_test_macros.hpp", "catch_amalgamated.hpp", "doctest.h", "unity.h", "cmocka.h",
    "/usr/include/check.h", "criterion/criterion.h", "CUnit/CUnit.h", "boost/test/test_tools.hpp", "acutest.h", "greatest.h",
];

fn defines_main(object: &[u8]) -> bool {
    let is_main = |symbol: object::Symbol| symbol.is_definition() && symbol.name() == Ok("main");
    object::File::parse(object).is_ok_and(|file| file.symbols().any(is_main))
}

/// Whether a name is like `xmltest` or `testsuite`. It is only a hint, since `latest` is too.
fn sounds_like_test(file: &Path) -> bool {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    stem.starts_with("test") || stem.trim_end_matches('s').ends_with("test")
}

impl Program<'_> {
    /// Names the files that use a test framework, or hold the `main` of a test. `starts` are the runner's.
    pub fn test_sources<'a>(&self, starts: impl Iterator<Item = &'a Start>) -> BTreeSet<String> {
        // A program that the runner gives arguments is more likely the product itself.
        let commands = starts.filter_map(|start| start.command.as_ref());
        let commands = commands
            .filter(|command| command.words.len() == 1 || sounds_like_test(command.words[0].as_ref()));
        let programs: BTreeSet<_> = commands.map(|command| self.program_of(command)).collect();
        let links =
            self.links().iter().filter(|link| link.executable().is_some_and(|file| programs.contains(&file)));
        let named = links.flat_map(|link| link.mentions()).flat_map(|mention| mention.candidates);
        let objects = named.filter(|file| file.extension().is_some_and(|ending| ending == "o"));
        let linked: BTreeSet<_> = objects.filter_map(|file| self.read(&file).ok()).collect();
        let is_test = |unit: &&Unit| {
            let (object, path) = (fs::read(&unit.object).unwrap_or_default(), unit.path());
            let is_framework =
                |input: &std::path::PathBuf| FRAMEWORK_HEADERS.iter().any(|name| input.ends_with(name));
            // doctest's cases may stand beside the code that they test.
            let is_mixed =
                |input: &std::path::PathBuf| input.ends_with("doctest.h") && !defines_main(&object);
            unit.inputs().iter().flatten().any(|input| is_framework(input) && !is_mixed(input))
                || defines_main(&object) && (linked.contains(&object) || sounds_like_test(&path))
        };
        self.units().iter().filter(is_test).map(|unit| self.relative(&unit.path())).collect()
    }
}
