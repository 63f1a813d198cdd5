//! The fingerprint by which GitHub's code scanning follows a result from commit to commit. This file is pure.
//!
//! It is a polynomial hash of the text from the start of the result's line on, without blanks.

use std::collections::HashMap;

/// So many UTF-16 units go into a hash.
const LENGTH: usize = 100;
const BASE: u64 = 37;
/// This follows the file's last unit, and zeros follow it.
const END: u16 = u16::MAX;

/// Gives each line's hash, with a count that tells equal ones apart.
pub fn all(lines: &[String]) -> Vec<String> {
    let (mut units, mut starts) = (Vec::new(), Vec::new());
    for line in lines {
        units.extend((!starts.is_empty()).then_some(u16::from(b'\n')));
        starts.push(units.len());
        units.extend(line.replace([' ', '\t'], "").encode_utf16());
    }
    units.push(END);
    units.resize(units.len() + LENGTH, 0);
    let mut seen = HashMap::<u64, usize>::new();
    let of_line = |start: usize| {
        let next = |hash: u64, &unit: &u16| hash.wrapping_mul(BASE).wrapping_add(unit.into());
        let hash = units[start..start + LENGTH].iter().fold(0, next);
        format!("{hash:x}:{}", seen.entry(hash).and_modify(|count| *count += 1).or_insert(1))
    };
    starts.into_iter().map(of_line).collect()
}

#[cfg(test)]
mod tests {
    use crate::report::lines_of;

    fn hashes(text: &str) -> Vec<String> {
        super::all(&lines_of(text.as_bytes()))
    }

    #[test]
    fn they_are_those_that_githubs_upload_computes() {
        assert_eq!(hashes(""), ["c129715d7a2bc9a3:1"]);
        assert_eq!(hashes(" a\nb\n  \t\tc\n d")[..2], ["271789c17abda88f:1", "54703d4cd895b18:1"]);
    }

    #[test]
    fn blanks_and_line_ends_do_not_count_and_twins_are_numbered() {
        assert_eq!(hashes("a = 1;\r\nb;"), hashes("\ta=1;\nb;"));
        assert!(hashes(&"x++;\n".repeat(50))[1].ends_with(":2"));
    }
}
