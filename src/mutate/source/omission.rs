//! Why code is left out of a campaign, as far as its name tells. No I/O.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A file says within this many lines that it is generated.
const HEAD_LINES: usize = 10;

/// A reason to make no mutants in some code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "MutateOmission")]
pub enum Omission {
    Tests,
    Vendored,
    Fuzzers,
    Examples,
    Assertions,
    Logging,
    /// Code that only frees memory, which no test misses without a leak checker.
    Deallocation,
    /// Code that runs only when there is no more memory.
    AllocationFailures,
    /// Code that makes a seed from the clock or the system's entropy, so that any value is right.
    Seeding,
    /// A file that `--exclude` names.
    Excluded,
    /// Code that a comment marks.
    Ignored,
}

/// Splits a name at punctuation and where a capital follows a small letter. The words are in lower case.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), ' ');
    for c in name.chars() {
        spaced.extend((last.is_lowercase() && c.is_uppercase()).then_some(' '));
        spaced.push(if c.is_ascii_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
        last = c;
    }
    spaced.split_whitespace().map(Into::into).collect()
}

fn has_any(words: &[String], list: &str) -> bool {
    list.split(' ').any(|known| words.iter().any(|word| word == known))
}

/// Whether a file belongs to a test framework.
pub fn is_framework(path: &str) -> bool {
    has_any(&words(path), "gtest googletest gmock googlemock doctest cmocka acutest")
        || ["catch.hpp", "catch2/", "Catch2/", "catch_amalgamated"].iter().any(|part| path.contains(part))
}

/// Whether a function's name says that it frees memory.
pub fn names_a_release(name: &str) -> bool {
    words(name).last().is_some_and(|word| ["free", "deallocate", "decref", "unref"].contains(&&**word))
}

/// Whether it says that an object's life ends, which may also take the object out of something.
pub fn names_an_end(name: &str) -> bool {
    let is_macro = !name.contains(char::is_lowercase);
    has_any(&words(name), "free delete destroy dispose close cleanup deinit")
        || is_macro && has_any(&words(name), "del")
}

pub fn names_an_allocation(name: &str) -> bool {
    let is_it =
        |word: &String| ["alloc", "allocate", "strdup", "strndup"].iter().any(|end| word.ends_with(end));
    words(name).last().is_some_and(is_it)
}

pub fn names_a_seed(name: &str) -> bool {
    words(name).iter().any(|word| word.ends_with("seed") || word == "entropy" || word == "salt")
}

impl Omission {
    pub fn of_file(path: &str) -> Option<Self> {
        let (folders, file) = path.rsplit_once('/').unwrap_or(("", path));
        let whole_folders: Vec<_> =
            folders.split('/').map(|name| name.to_lowercase().replace(['_', '-'], "")).collect();
        let all = words(&format!("{folders} {}", file.split('.').next().unwrap_or(file)));
        const OTHERS: &str =
            "vendor vendored thirdparty 3rdparty external externals extern deps subprojects submodules";
        Some(match () {
            () if has_any(&whole_folders, OTHERS) => Self::Vendored,
            () if has_any(&all, "fuzz fuzzer fuzzers fuzzing") => Self::Fuzzers,
            () if has_any(&all, "test tests testing testsuite unittest unittests") => Self::Tests,
            () if is_framework(path) => Self::Vendored,
            () if has_any(&all, "example examples demo demos bench benchmark benchmarks") => Self::Examples,
            () if has_any(&whole_folders, "samples") => Self::Examples,
            () => return None,
        })
    }

    /// A project keeps its formatter, and its own hands, off a file that comes from elsewhere.
    pub fn of_text(text: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(text);
        let head: Vec<_> = text.lines().take(HEAD_LINES).map(str::to_lowercase).collect();
        let is_generated = head.iter().any(|line| line.contains("generated"))
            && head.iter().any(|line| line.contains("do not edit"));
        let is_unformatted = head.first().is_some_and(|line| line.contains("clang-format off"))
            && !text.contains("clang-format on");
        (is_generated || is_unformatted).then_some(Self::Vendored)
    }

    /// `code` is a statement that is an expression, or the use of a macro.
    pub fn of_statement(code: &str) -> Option<Self> {
        let code = code.strip_prefix("(void)").unwrap_or(code).trim_start();
        if code.starts_with("delete ") || code.starts_with("delete[]") {
            return Some(Self::Deallocation);
        }
        let end =
            code.find(|c: char| !c.is_ascii_alphanumeric() && !"_:.->".contains(c)).unwrap_or(code.len());
        let (name, rest) = (&code[..end], code[end..].trim_start());
        let (words, is_macro) = (words(name), !name.contains(char::is_lowercase));
        let is_last = |list| has_any(&words[words.len().saturating_sub(1)..], list);
        const LEVELS: &str =
            "debug dbg trace info warn warning error err fatal verbose msg message print printf";
        let Some(arguments) = rest.strip_prefix('(') else {
            return (rest.starts_with("<<") && is_last("cerr clog")).then_some(Self::Logging);
        };
        let logs = arguments.trim_start().starts_with("stderr")
            || is_macro && has_any(&words, "log logf debug dbg trace warn warning")
            || is_last("log logf syslog perror debug debugf dbg warn warnx warning")
            || has_any(&words, "log logger spdlog") && has_any(&words, LEVELS);
        match () {
            () if words.iter().any(|word| word.ends_with("assert")) => Some(Self::Assertions),
            () if logs && (is_macro || arguments.contains('"')) => Some(Self::Logging),
            () if names_a_release(name) || name == "va_end" => Some(Self::Deallocation),
            () => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Omission::*, *};

    #[test]
    fn a_file_is_known_by_whole_words() {
        for (path, expected) in [
            ("tests/a.c", Some(Tests)),
            ("src/ParserTest.cpp", Some(Tests)),
            ("third_party/z/test.c", Some(Vendored)),
            ("src/fuzz_main.c", Some(Fuzzers)),
            ("examples/a.c", Some(Examples)),
            ("src/latest.c", None),
            ("src/fuzzy.c", None),
            ("src/samples.c", None),
            ("external_sort/a.c", None),
        ] {
            assert_eq!(Omission::of_file(path), expected, "{path}");
        }
    }

    #[test]
    fn a_file_from_elsewhere_says_so_at_its_top() {
        let texts = [
            "// clang-format off\nint a;",
            "/* Generated by a tool.\n * DO NOT EDIT. */",
            "// clang-format off\nint a;\n// clang-format on\n",
            "/* Keys are generated here. */",
        ];
        assert_eq!(
            texts.map(|text| Omission::of_text(text.as_bytes())),
            [Some(Vendored), Some(Vendored), None, None]
        );
    }

    #[test]
    fn a_logarithm_and_a_journal_are_no_logging() {
        for (code, expected) in [
            ("assert(a > 1);", Some(Assertions)),
            ("TIXMLASSERT( p );", Some(Assertions)),
            ("LOG(INFO) << n + 1;", Some(Logging)),
            ("log_debug(\"%d\", n);", Some(Logging)),
            ("fprintf(stderr, \"%d\", n);", Some(Logging)),
            ("std::cerr << n;", Some(Logging)),
            ("hooks->deallocate(p);", Some(Deallocation)),
            ("y = log(x);", None),
            ("log_append(db, \"key\");", None),
            ("printf(\"%d\", n);", None),
            ("free_slots(table);", None),
            ("debug = 1;", None),
        ] {
            assert_eq!(Omission::of_statement(code), expected, "{code}");
        }
    }
}
