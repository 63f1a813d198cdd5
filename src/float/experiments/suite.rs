//! Tells from a suite's output which tests an experiment has broken or healed. This file is pure.
//!
//! Every framework names a test more often if it fails, so no format has to be known.

use super::change::{Change, Difference};
use std::collections::BTreeSet;

/// These are the tests that fare otherwise than in the plain run.
#[derive(Default)]
pub struct Turned {
    pub broken: BTreeSet<String>,
    pub healed: BTreeSet<String>,
}

fn mentions(text: &[u8], name: &str) -> usize {
    let is_part = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let stands_alone = |&at: &usize| !is_part(text[..at].last()) && !is_part(text.get(at + name.len()));
    memchr::memmem::find_iter(text, name).filter(stands_alone).count()
}

pub fn turned(tests: &BTreeSet<String>, [plain, other]: [&[u8]; 2]) -> Turned {
    let mut turned = Turned::default();
    for test in tests {
        match mentions(other, test).cmp(&mentions(plain, test)) {
            std::cmp::Ordering::Greater => _ = turned.broken.insert(test.clone()),
            std::cmp::Ordering::Less => _ = turned.healed.insert(test.clone()),
            std::cmp::Ordering::Equal => {}
        }
    }
    turned
}

/// Gives the first change of a line that names a test. A long name is quoted by its end.
pub fn verdict_of<'c>(test: &str, changes: &'c [Change]) -> Option<&'c Change> {
    let end = &test[test.char_indices().nth_back(31).map_or(0, |(index, _)| index)..];
    let names_it = |text: &String| text.contains(&format!("{end} "));
    changes.iter().find(|change| matches!(&change.difference, Difference::Other(text) if names_it(text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_not_taken_for_one_whose_name_starts_alike() {
        let tests = ["svd", "svd_wide", "lu"].map(String::from).into();
        let plain = b"test svd ... ok\ntest svd_wide ... ok\ntest lu ... FAILED\nfailures: lu\n";
        let other = b"test svd ... ok\ntest svd_wide ... FAILED\ntest lu ... ok\nfailures: svd_wide\n";
        let Turned { broken, healed } = turned(&tests, [plain, other]);
        assert_eq!([Vec::from_iter(broken), Vec::from_iter(healed)], [["svd_wide"], ["lu"]]);
    }
}
