//! The comments with which a source keeps mutants off its lines: errflow's and Mull's. No I/O.

use super::candidate::Candidate;
use super::operators::Operator;
use crate::mutate::source::outline::Outline;
use regex::Regex;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    let ours = r"errflow:\s*(?<ours>ignore|off|on)\b";
    let mulls = r"mull-(?<mulls>ignore-next|ignore|off|on)\b(?::(?<names>[\w, \t]*))?";
    Regex::new(&format!(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'|(?://|/\*)[/*!<\s]*(?:{ours}|{mulls})"#))
        .expect("the pattern is valid")
});

/// What Mull calls each operator in the names of its mutators.
#[rustfmt::skip]
const WORDS: [(&str, &str); 18] = [
    ("+", "add"), ("-", "sub"), ("*", "mul"), ("/", "div"), ("%", "rem"), ("&", "and"), ("|", "or"), ("^", "xor"),
    ("<<", "lshift"), (">>", "rshift"), ("==", "eq"), ("!=", "ne"), ("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge"),
    ("++", "inc"), ("--", "dec"),
];

/// Some lines without mutants.
struct Gap {
    lines: RangeInclusive<usize>,
    /// Mull's mutators or groups of them, if the comment is only about those.
    names: Vec<String>,
}

/// The lines of one file on which its comments want no mutants.
pub struct Comments(Vec<Gap>);

fn word(operator: &str) -> Option<String> {
    let plain =
        |operator: &str| WORDS.iter().find(|(sign, _)| *sign == operator).map(|(_, word)| word.to_string());
    plain(operator).or_else(|| Some(plain(operator.strip_suffix('=')?)? + "_assign"))
}

/// Gives the names of the mutator that Mull has for an edit, and of the groups that hold it.
fn mull_names(operator: Operator, original: &str, replacement: &str) -> Vec<String> {
    let is_boundary = original.get(..1) == replacement.get(..1);
    let groups = match operator {
        Operator::Comparison if is_boundary => "boundary default",
        Operator::Comparison => "comparison default",
        Operator::Arithmetic => "arithmetic default",
        Operator::Bitwise if original == "~" => "bitwise bitwise_not_to_noop",
        Operator::Bitwise | Operator::Shift => "bitwise",
        Operator::CompoundAssignment if original.starts_with(['+', '-', '*', '/', '%']) => {
            "assignment arithmetic_assignment"
        }
        Operator::CompoundAssignment => "assignment bitwise_assignment",
        Operator::Increment if original == "++" => {
            "increment default pre_inc_to_pre_dec post_inc_to_post_dec"
        }
        Operator::Increment => "decrement pre_dec_to_pre_inc post_dec_to_post_inc",
        Operator::Negation if original == "-" => "arithmetic default minus_to_noop",
        Operator::Negation => "logical remove_negation negate_mutator experimental",
        Operator::StatementDeletion => "calls remove_void_call",
        Operator::Call => "calls replace_scalar_call",
        Operator::AssignedValue => "assignment const_assignment assign_const init_const",
        _ => "",
    };
    let swap = word(original).zip(word(replacement)).map(|(from, to)| format!("{from}_to_{to}"));
    groups.split_whitespace().chain(["all"]).map(String::from).chain(swap).collect()
}

impl Comments {
    pub fn read(outline: &Outline) -> Self {
        let (mut gaps, text) = (Vec::<Gap>::new(), String::from_utf8_lossy(&outline.text));
        let may_have = |(line, _): &(&str, usize)| line.contains("errflow:") || line.contains("mull-");
        for (line, number) in text.split('\n').zip(1..).filter(may_have) {
            for found in COMMENT.captures_iter(line) {
                let lines = match found.name("ours").or(found.name("mulls")).map(|verb| verb.as_str()) {
                    Some("ignore") => number..=number,
                    Some("ignore-next") => number + 1..=number + 1,
                    Some("off") => number..=usize::MAX,
                    Some(_) => {
                        let open = gaps.iter_mut().filter(|gap| *gap.lines.end() == usize::MAX);
                        open.for_each(|gap| gap.lines = *gap.lines.start()..=number);
                        continue;
                    }
                    None => continue,
                };
                let names =
                    found.name("names").into_iter().flat_map(|names| names.as_str().split([',', ' ', '\t']));
                let names =
                    names.filter(|name| !name.is_empty()).map(|name| name.trim_start_matches("cxx_").into());
                gaps.push(Gap { lines, names: names.collect() });
            }
        }
        Self(gaps)
    }

    pub fn forbid(&self, outline: &Outline, Candidate { edit, operator, .. }: &Candidate) -> bool {
        let line = outline.line_of(edit.range.start);
        let is_named = |names: &[String]| {
            mull_names(*operator, &outline.words(&edit.range), &edit.replacement)
                .iter()
                .any(|name| names.contains(name))
        };
        self.0.iter().any(|gap| gap.lines.contains(&line) && (gap.names.is_empty() || is_named(&gap.names)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mutate::source::outline::{Edit, FileId};

    /// Gives the lines on which `<` may not become `replacement`.
    fn forbidden(text: &str, replacement: &str) -> Vec<usize> {
        let outline = Outline::new("a.c".into(), "a.c".into(), text.into());
        let is_forbidden = |&at: &usize| {
            let edit = Edit { file: FileId(0), range: at..at + 1, replacement: replacement.into() };
            Comments::read(&outline)
                .forbid(&outline, &Candidate { edit, operator: Operator::Comparison, is_tame: true })
        };
        text.match_indices('<').map(|(at, _)| at).filter(is_forbidden).map(|at| outline.line_of(at)).collect()
    }

    #[test]
    fn a_comment_covers_its_line_the_next_or_a_stretch_and_a_string_none() {
        let text = "a<b // errflow: ignore\na<b\n/* errflow: off */\na<b\n// errflow: on\na<b\n\
                    // mull-ignore-next\na<b\na<\"// errflow: ignore\"\n// mull-off\na<b";
        assert_eq!(forbidden(text, "<="), [1, 4, 8, 11]);
    }

    #[test]
    fn mull_names_one_mutator_or_a_group() {
        let text = "a<b // mull-ignore: cxx_add_to_sub, cxx_lt_to_le\na<b // mull-ignore: cxx_comparison\n";
        assert_eq!([forbidden(text, "<="), forbidden(text, ">=")], [[1], [2]]);
    }
}
