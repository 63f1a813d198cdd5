//! Writes a unified diff of bytes. `similar` finds the changes, but its own writer decodes the text and
//! also ends a line at a carriage return, which `patch` and `git` do not.

use crate::report::Replacement;
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{DiffOp, DiffTag};

const CONTEXT_LINES: usize = 3;

/// The changes between two lists of lines, in groups with some equal lines around each.
pub fn hunks(old: &[&[u8]], new: &[&[u8]]) -> Vec<Vec<DiffOp>> {
    // `similar`'s shorter ways compile all its algorithms, which adds a tenth to errflow's code.
    let mut changes = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = myers::diff(&mut changes, old, 0..old.len(), new, 0..new.len());
    changes.into_inner().into_inner().into_grouped_ops(CONTEXT_LINES)
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

pub fn replacements(name: &str, old: &[u8], new: &[u8]) -> Vec<Replacement> {
    let [old, new] = [old, new].map(lines);
    let changes = hunks(&old, &new).into_iter().flatten().filter(|change| change.tag() != DiffTag::Equal);
    let replacement = |change: DiffOp| Replacement {
        file: name.into(),
        line: change.old_range().start + 1,
        removed: change.old_range().len(),
        text: String::from_utf8_lossy(&new[change.new_range()].concat()).into(),
    };
    changes.map(replacement).collect()
}

pub fn unified(name: &str, old: &[u8], new: &[u8]) -> Vec<u8> {
    let [old, new] = [old, new].map(lines);
    let mut diff = format!("--- {}\n+++ {}\n", header_name("a", name), header_name("b", name)).into_bytes();
    for hunk in hunks(&old, &new) {
        let [before, after] = [DiffOp::old_range, DiffOp::new_range].map(|lines| {
            let (start, end) = (lines(&hunk[0]).start, lines(&hunk[hunk.len() - 1]).end);
            format!("{},{}", start + usize::from(end > start), end - start)
        });
        diff.extend(format!("@@ -{before} +{after} @@\n").bytes());
        for line in hunk.iter().flat_map(|operation| operation.iter_changes(&old, &new)) {
            let ending = if line.value().ends_with(b"\n") { "" } else { "\n\\ No newline at end of file\n" };
            diff.extend([line.tag().to_string().as_bytes(), line.value(), ending.as_bytes()].concat());
        }
    }
    diff
}

/// A name that would not be read back whole is quoted as in C.
fn header_name(side: &str, name: &str) -> String {
    let is_awkward = |c: char| c.is_ascii_control() || matches!(c, ' ' | '"' | '\\');
    let escape = |c: char| if is_awkward(c) && c != ' ' { format!("\\{:03o}", c as u32) } else { c.into() };
    let path = format!("{side}/{}", name.chars().map(escape).collect::<String>());
    if name.contains(is_awkward) { format!("\"{path}\"") } else { path }
}
