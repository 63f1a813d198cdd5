//! Changes to the subject's files, as bytes. A patch can be shown as a diff, and tried in the sandbox;
//! the user's files are never written. This file is pure.

mod diff;
mod draft;
pub mod timing;

pub use diff::hunks;
pub use draft::{Draft, Position};

use crate::report::Replacement;
use std::collections::BTreeMap;
use std::ops::Range;

/// The replacement of some bytes of a file.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn new(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }

    pub fn insertion(at: usize, text: impl Into<String>) -> Self {
        Self::new(at..at, text)
    }
}

/// The files that change, by their names from the subject's folder.
#[derive(Clone, Default)]
pub struct Patch(BTreeMap<String, Change>);

#[derive(Clone)]
struct Change {
    old: Vec<u8>,
    new: Vec<u8>,
}

impl Patch {
    /// Adds a file. Its edits must be in order, and must not overlap.
    pub fn with(mut self, name: &str, old: &[u8], edits: impl IntoIterator<Item = Edit>) -> Self {
        let (mut new, mut done) = (Vec::new(), 0);
        for Edit { range, text } in edits {
            new.extend([&old[done..range.start], text.as_bytes()].concat());
            done = range.end;
        }
        new.extend(&old[done..]);
        self.0.extend((new != old).then(|| (name.into(), Change { old: old.into(), new })));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each file's name and its new text.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.iter().map(|(name, change)| (&**name, &*change.new))
    }

    /// The same as replacements of whole lines.
    pub fn replacements(&self) -> Vec<Replacement> {
        self.0.iter().flat_map(|(name, change)| diff::replacements(name, &change.old, &change.new)).collect()
    }

    /// A unified diff, for `patch -p1` or `git apply` in the subject's folder.
    pub fn diff(&self) -> Vec<u8> {
        self.0.iter().flat_map(|(name, change)| diff::unified(name, &change.old, &change.new)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{fs, process::Command};

    #[test]
    fn a_diff_applies_whatever_the_encoding_the_line_ends_and_the_name() {
        let texts: [&[u8]; 6] = [
            b"/* Gr\xf6\xdfe */\ndouble x;\n",
            b"a;\r\ndouble x;\r\nb;\r\n",
            b"a;\rdouble x;\rb;\r",
            b"\xef\xbb\xbfdouble x;",
            b"1\n2\n3\n4\n5\ndouble x;\nlast",
            b"mixed\r\ndouble x;\n\x0c\n",
        ];
        let names = ["a.c", "two words.c", "größe.c", "a\"b\\c.c", "tab\t.c", "-.c"];
        for (old, name) in texts.into_iter().zip(names) {
            let at = memchr::memmem::find(old, b"double").unwrap();
            let patch = Patch::default().with(name, old, [Edit { range: at..at + 6, text: "float".into() }]);
            for tool in ["patch -s -F0 -p1 < diff", "git apply --whitespace=nowarn diff"] {
                let folder = tempfile::tempdir().unwrap();
                fs::write(folder.path().join(name), old).unwrap();
                fs::write(folder.path().join("diff"), patch.diff()).unwrap();
                Command::new("sh").args(["-c", tool]).current_dir(&folder).status().unwrap();
                let expected = [&old[..at], b"float", &old[at + 6..]].concat();
                assert_eq!(fs::read(folder.path().join(name)).unwrap(), expected, "{tool}: {name}");
            }
        }
    }

    #[test]
    fn a_file_that_stays_the_same_is_left_out() {
        assert!(
            Patch::default().with("a.c", b"x\n", [Edit { range: 0..1, text: "x".into() }]).diff().is_empty()
        );
    }
}
