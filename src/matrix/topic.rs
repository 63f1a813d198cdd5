//! Finds where the user's source speaks of a type that differs between platforms.

use crate::subject::Program;
use crate::syntax::tokens;
use crate::toolchain::Unit;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// A type, with the constants and functions that go with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    LongDouble,
    Time,
    FileOffset,
    WideChar,
}

/// A word in a source file.
#[derive(Debug, PartialEq)]
pub struct Mention {
    pub topic: Topic,
    pub line: u32,
    pub word: String,
}

/// A unit's source, and then those of its headers that are not the system's.
pub fn users_files(program: &Program, unit: &Unit) -> Vec<PathBuf> {
    let is_users = |path: &PathBuf| !path.starts_with("/usr") || path.starts_with(program.tree());
    [unit.path()].into_iter().chain(unit.inputs().into_iter().flatten().filter(is_users)).collect()
}

pub fn mentions_in(program: &Program, file: &Path) -> Vec<Mention> {
    mentions(&program.source_lines(file).join("\n"))
}

fn mentions(text: &str) -> Vec<Mention> {
    // The bodies of macros count too.
    let text = text.replace('#', " ");
    let ranges = tokens::split(text.as_bytes());
    let word = |index: usize| ranges.get(index).and_then(|range| text.get(range.clone())).unwrap_or_default();
    let (mut found, mut line, mut counted) = (Vec::new(), 1, 0);
    for (index, range) in ranges.iter().enumerate() {
        if let Some(topic) = Topic::of([word(index.wrapping_sub(1)), word(index), word(index + 1)]) {
            line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..range.start]).count() as u32;
            counted = range.start;
            found.push(Mention { topic, line, word: word(index).into() });
        }
    }
    found
}

impl Topic {
    pub fn all_in(program: &Program) -> BTreeSet<Self> {
        let files: BTreeSet<_> = program.units().iter().flat_map(|unit| users_files(program, unit)).collect();
        files.iter().flat_map(|file| mentions_in(program, file)).map(|mention| mention.topic).collect()
    }

    fn of([before, word, after]: [&str; 3]) -> Option<Self> {
        let is_long_fraction =
            before == "." && word.starts_with(char::is_numeric) && word.ends_with(['L', 'l']);
        Some(match word {
            "long" if before == "double" || after == "double" => Self::LongDouble,
            "strtold" | "stold" | "max_align_t" => Self::LongDouble,
            _ if word.contains("LDBL_") || is_long_fraction => Self::LongDouble,
            "time_t" | "mktime" | "timegm" | "timeval" | "timespec" | "st_mtime" => Self::Time,
            "off_t" | "ino_t" | "lseek" | "fseeko" | "ftello" | "st_size" => Self::FileOffset,
            "wchar_t" | "wint_t" | "wstring" | "wstring_view" | "WCHAR_MAX" | "WCHAR_MIN" => Self::WideChar,
            "L" if after.starts_with(['"', '\'']) => Self::WideChar,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_and_macros_mention_a_type_but_comments_and_strings_do_not() {
        let text =
            "/* long double */ long n = 5L;\n#define REAL long double\nputs(\"time_t\");\nf(L\"a\", 0.5L);";
        let found: Vec<_> = mentions(text).into_iter().map(|mention| (mention.topic, mention.line)).collect();
        assert_eq!(found, [(Topic::LongDouble, 2), (Topic::WideChar, 4), (Topic::LongDouble, 4)]);
    }
}
