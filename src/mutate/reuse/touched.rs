//! Which functions a change concerns, if it is confined to their bodies. No I/O.

use crate::mutate::source::outline::{Form, Outline};
use crate::syntax::tokens::holds;
use similar::{DiffOp, DiffTag};
use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

/// The functions of one file that were edited or have mutants. Code that runs none of them is as it was.
pub struct Touched {
    /// Their lines in the new text.
    functions: Vec<RangeInclusive<usize>>,
    /// The edits that lead from the old text's lines to the new one's, in order.
    edits: Vec<DiffOp>,
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

fn directive(line: &[u8]) -> Option<&[u8]> {
    line.trim_ascii_start().strip_prefix(b"#").map(<[u8]>::trim_ascii_start)
}

/// Gives the function whose braces hold a range. One that the compiler may evaluate has no such anchor.
fn function_holding(outline: &Outline, range: &Range<usize>) -> Option<Range<usize>> {
    let function =
        outline.function_around(range.start).filter(|function| !outline.deducing.contains(function))?;
    let mut bodies = outline
        .anchors
        .iter()
        .filter(|anchor| anchor.form == Form::Statement && anchor.range.end == function.end);
    let is_within = |body: &Range<usize>| {
        outline.text[body.start] == b'{' && holds(&(body.start + 1..body.end - 1), range)
    };
    bodies.any(|body| is_within(&body.range)).then(|| function.clone())
}

/// Gives the bytes of `new` that differ from `old`, unless they could reach beyond a function.
fn difference(old: &[&[u8]], new: &[&[u8]]) -> Option<Range<usize>> {
    let has_directive = old.iter().chain(new).any(|line| directive(line).is_some());
    let (old, new) = (old.concat(), new.concat());
    let balance =
        |text: &[u8]| text.iter().map(|&byte| i64::from(byte == b'{') - i64::from(byte == b'}')).sum::<i64>();
    let start = old.iter().zip(&new).take_while(|(one, other)| one == other).count();
    let common = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(|(one, other)| one == other)
        .count();
    (!has_directive && balance(&old) == balance(&new)).then(|| start..new.len() - common)
}

impl Touched {
    /// `outline` is of the new text, and the `mutated` lines are those that get mutants. It is `None` if an
    /// edit or a mutant could matter to code that runs no function of it.
    pub fn find(outline: &Outline, old: &[u8], mutated: &BTreeSet<usize>) -> Option<Self> {
        let (old, new) = (lines(old), lines(&outline.text));
        let renumbers =
            |text: &[u8]| text.starts_with(b"line") || text.first().is_some_and(u8::is_ascii_digit);
        if old.iter().chain(&new).filter_map(|line| directive(line)).any(renumbers) {
            return None;
        }
        let mut edits: Vec<_> = crate::patch::hunks(&old, &new).into_iter().flatten().collect();
        edits.retain(|edit| edit.tag() != DiffTag::Equal);
        let mut functions = Vec::new();
        for edit in &edits {
            let differing = difference(&old[edit.old_range()], &new[edit.new_range()])?;
            let start = *outline.lines.get(edit.new_range().start)?;
            functions.push(function_holding(outline, &(start + differing.start..start + differing.end))?);
        }
        for token in
            outline.tokens.iter().filter(|token| mutated.contains(&outline.line_of(token.range.start)))
        {
            function_holding(outline, &token.range)?;
        }
        let span = |function: &Range<usize>| outline.line_of(function.start)..=outline.line_of(function.end);
        let all = outline.functions.iter().map(|(_, function)| function);
        let with_mutants = all.filter(|function| mutated.range(span(function)).next().is_some());
        Some(Self { functions: functions.iter().chain(with_mutants).map(span).collect(), edits })
    }

    /// Whether the function whose name stood on this line of the old text is one of them, or within one.
    pub fn has(&self, old_line: usize) -> bool {
        let index = old_line.saturating_sub(1);
        let now = match self.edits.iter().rfind(|edit| edit.old_range().start <= index) {
            None => index..index + 1,
            Some(edit) if edit.old_range().contains(&index) => {
                edit.new_range().start..edit.new_range().end + 1
            }
            Some(edit) => {
                let moved = index - edit.old_range().end + edit.new_range().end;
                moved..moved + 1
            }
        };
        now.into_iter().any(|index| self.functions.iter().any(|lines| lines.contains(&(index + 1))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mutate::source::walk::tests::outline;

    const OLD: &str = "int limit = 3;\nint f(int a) {\n  return a + 1;\n}\nint g(void) { return 2; }\n\nint h(void) { return 4; }\n";

    /// Gives the lines of the functions that are touched.
    fn touched(original: &str, replacement: &str, mutated: &[usize]) -> Option<Vec<usize>> {
        let found = Touched::find(
            &outline(&OLD.replace(original, replacement)),
            OLD.as_bytes(),
            &mutated.iter().copied().collect(),
        )?;
        Some([2, 5, 7].into_iter().filter(|&line| found.has(line)).collect())
    }

    #[test]
    fn functions_are_known_by_their_old_lines() {
        assert_eq!(touched("  return a", "  a++;\n  a++;\n  return a", &[]), Some(vec![2]));
        assert_eq!(touched("  return a", "  a++;\n  a++;\n  return a", &[7]), Some(vec![2, 5]));
        assert_eq!(touched("return 4", "return 5", &[]), Some(vec![7]));
    }

    #[test]
    fn what_is_outside_a_body_concerns_everything() {
        for (original, replacement) in
            [("3", "4"), ("int a", "long a"), ("  return a", "#define g h\n  return a")]
        {
            assert_eq!(touched(original, replacement, &[]), None, "{replacement}");
        }
        assert_eq!(touched("", "", &[1]), None);
    }
}
