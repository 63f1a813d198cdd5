//! Reads the rule for `make` in which a compiler lists the files that it read. This file is pure.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// The prerequisites of the first rule in a dependency file.
pub fn prerequisites(text: &[u8]) -> Vec<PathBuf> {
    let (mut words, mut rest) = (vec![Vec::new()], text);
    loop {
        let (byte, length) = match rest {
            [] | [b'\n', ..] => break,
            [b'\\', b'\n', ..] => (None, 2),
            [b' ' | b'\t', ..] => (None, 1),
            [b'\\', escaped @ (b' ' | b'#'), ..] | [b'$', escaped @ b'$', ..] => (Some(*escaped), 2),
            [byte, ..] => (Some(*byte), 1),
        };
        match (byte, words.last_mut()) {
            (Some(byte), Some(word)) => word.push(byte),
            _ => words.push(Vec::new()),
        }
        rest = &rest[length..];
    }
    let files = words.into_iter().skip_while(|word| !word.ends_with(b":")).skip(1);
    files.filter(|word| !word.is_empty()).map(|word| OsString::from_vec(word).into()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_lose_their_escapes_and_later_rules_are_left_out() {
        let files = super::prerequisites(b"a.o a.d: a.c my\\ b.h \\\n /x/\\#$$.h\n\nmy\\ b.h:\n");
        assert_eq!(files, ["a.c", "my b.h", "/x/#$.h"].map(std::path::PathBuf::from));
    }
}
