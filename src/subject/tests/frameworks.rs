//! The cases of a program that was written with GoogleTest, Catch2 or doctest.

use super::start::{Start, Test};
use crate::failure::Result;
use crate::subject::Program;
use std::ffi::OsString;
use std::path::Path;

/// A library that gives a test program its `main`, and so its flags.
#[derive(Clone, Copy)]
enum Framework {
    GoogleTest,
    Catch2,
    Catch3,
    Doctest,
}

/// Each framework, with text that only its programs hold.
const SIGNS: [(Framework, &str); 6] = [
    (Framework::GoogleTest, "MakeAndRegisterTestInfo"),
    (Framework::GoogleTest, "gtest_list_tests"),
    (Framework::Catch2, "--list-test-names-only"),
    (Framework::Catch3, "--list-listeners"),
    (Framework::Catch3, "libCatch2"),
    (Framework::Doctest, "list-test-cases"),
];

fn escaped(name: &str, special: &[char]) -> String {
    name.chars().flat_map(|c| special.contains(&c).then_some('\\').into_iter().chain([c])).collect()
}

impl Framework {
    /// Whether choosing a case keeps the meaning of the arguments that the program has already.
    fn can_add_to(self, arguments: &[OsString]) -> bool {
        arguments.iter().map(|word| word.to_string_lossy()).all(|word| match self {
            Self::GoogleTest => {
                word.strip_prefix("--gtest_filter=").is_none_or(|names| names.contains(['*', ':', '-']))
            }
            Self::Catch2 | Self::Catch3 | Self::Doctest => false,
        })
    }

    fn question(self) -> &'static [&'static str] {
        match self {
            Self::GoogleTest => &["--gtest_list_tests"],
            Self::Catch2 => &["--list-test-names-only"],
            Self::Catch3 => &["--list-tests", "--verbosity", "quiet"],
            Self::Doctest => &["--list-test-cases", "--no-colors"],
        }
    }

    fn names(self, answer: &str) -> Vec<String> {
        let lines = answer.lines().filter(|line| !line.trim().is_empty());
        match self {
            Self::GoogleTest => {
                let (mut suite, mut names) = ("", Vec::new());
                for line in lines {
                    let name = line.split_whitespace().next().unwrap_or_default();
                    match line.starts_with("  ") {
                        true => names.extend(suite.ends_with('.').then(|| format!("{suite}{name}"))),
                        false => suite = name,
                    }
                }
                names.retain(|name| !name.split(['.', '/']).any(|part| part.starts_with("DISABLED_")));
                names
            }
            // A name that starts with `#` is in quotes.
            Self::Catch2 | Self::Catch3 => lines
                .map(|line| if line.starts_with("\"#") { line.trim_matches('"') } else { line }.into())
                .collect(),
            Self::Doctest => {
                let is_rule = |line: &&str| line.starts_with("==========");
                lines
                    .skip_while(|line| !is_rule(line))
                    .skip(1)
                    .take_while(|line| !is_rule(line))
                    .map(Into::into)
                    .collect()
            }
        }
    }

    fn choice(self, name: &str) -> String {
        match self {
            Self::GoogleTest => format!("--gtest_filter={name}"),
            Self::Catch2 | Self::Catch3 => escaped(name, &['\\', ',', '[', ']', '"', '~']),
            Self::Doctest => format!("--test-case={}", escaped(name, &['\\', ','])),
        }
    }
}

/// `start` runs `file` with `arguments`. There are no cases if that is no framework's program.
pub fn cases(program: &Program, start: &Start, file: &Path, arguments: &[OsString]) -> Result<Vec<Test>> {
    let is_built = file == program.program_file() || program.has_made(file);
    // Many tests of a runner may share one large program.
    let is_candidate = is_built && Framework::GoogleTest.can_add_to(arguments);
    let bytes = is_candidate.then(|| program.read(file).ok()).flatten().unwrap_or_default();
    let found = SIGNS.iter().find(|(_, sign)| memchr::memmem::find(&bytes, sign.as_bytes()).is_some());
    let Some(&(framework, _)) = found.filter(|(framework, _)| framework.can_add_to(arguments)) else {
        return Ok(Vec::new());
    };
    let mut names = framework.names(&program.ask(&start.with(framework.question()))?.unwrap_or_default());
    let mut seen = std::collections::HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    let case = |name: String| Test {
        starts: vec![start.with(&[&framework.choice(&name)])],
        name,
        parts: Vec::new(),
    };
    Ok(names.into_iter().map(case).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn googletest_has_suites_comments_and_disabled_cases() {
        let answer = "Running main() from x.cc\nSum.\n  Small\n  DISABLED_Big\nAll/P.  # TypeParam = int\n  Odd/0  # GetParam() = 1\n";
        assert_eq!(Framework::GoogleTest.names(answer), ["Sum.Small", "All/P.Odd/0"]);
    }

    #[test]
    fn a_name_is_chosen_as_it_is_whatever_it_holds() {
        let answer = "[doctest] listing\n===========\none, two\n===========\n[doctest] 1 case\n";
        assert_eq!(Framework::Doctest.names(answer), ["one, two"]);
        assert_eq!(Framework::Doctest.choice("one, two"), r"--test-case=one\, two");
        assert_eq!(Framework::Catch2.choice("a[0], b"), r"a\[0\]\, b");
    }
}
