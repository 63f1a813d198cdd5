//! Tells a program's checks on itself from its results. This file is pure.
//!
//! A residual, or the distance from a reference, is meant to be rounding noise, and has few correct digits
//! however good the result is. Nothing in the values tells it from a small result that cancellation has ruined.
//! The code often does, by taking the size of a difference, and otherwise the words beside the number do.

use crate::float::site::Form;
use crate::judge::numbers::{Piece, Printed, pieces};

fn is_word_of_check(word: &str) -> bool {
    const STARTS: [&str; 7] = ["resid", "rnorm", "deviat", "discrepanc", "drift", "mismatch", "defect"];
    const ENDS: [&str; 7] = ["err", "errs", "error", "errors", "diff", "diffs", "difference"];
    let word = word.to_ascii_lowercase();
    let is_stream = ["stderr", "cerr", "wcerr", "ferror", "perror", "strerror"].contains(&&*word);
    !is_stream
        && (STARTS.iter().any(|start| word.contains(start)) || ENDS.iter().any(|end| word.ends_with(end)))
}

/// Whether a line of source or of output speaks of an error or a residual.
pub fn speaks_of_check(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let has_word = |name: &str| {
        let starts = name.match_indices(|letter: char| letter.is_ascii_uppercase()).map(|(start, _)| start);
        starts.chain([name.len()]).any(|end| is_word_of_check(&name[..end]))
    };
    text.split(|letter: char| !letter.is_ascii_alphabetic()).any(has_word)
}

/// Gives each number of a line, and whether the words since the number before it speak of a check.
pub fn labelled_numbers(line: &[u8]) -> impl Iterator<Item = (Printed, bool)> {
    let mut is_labelled = false;
    pieces(line).filter_map(move |piece| match piece {
        // A whole number may be part of the label, as in "error in the 2 norm".
        Piece::Number(number) if number.is_integer => Some((number, is_labelled)),
        Piece::Number(number) => Some((number, std::mem::take(&mut is_labelled))),
        Piece::Text(word) => {
            is_labelled |= word.len() > 2 && speaks_of_check(word);
            None
        }
    })
}

/// These are the small numbers that a run printed, each with whether it has the label of a check.
#[derive(Default)]
pub struct Labels(Vec<(Printed, bool)>);

impl Labels {
    pub fn add(&mut self, text: &[u8]) {
        let lines = text.split(|&byte| byte == b'\n');
        self.0.extend(lines.flat_map(labelled_numbers).filter(|(number, _)| number.value.abs() < 0.1));
    }

    fn are_of_check(&self, value: f64) -> bool {
        let mut alike = self
            .0
            .iter()
            .filter(|(number, _)| number.shows(value) && (number.value == 0.0) == (value == 0.0))
            .peekable();
        alike.peek().is_some() && alike.all(|&(_, is_labelled)| is_labelled)
    }

    /// Whether a small output of this form and value is a check. `lines` are those of the source that print it.
    pub fn is_check<'a>(&self, form: Form, value: f64, mut lines: impl Iterator<Item = &'a str>) -> bool {
        match form {
            Form::Distance => true,
            Form::Cancellation => false,
            Form::Exact | Form::Unknown => {
                lines.any(|line| speaks_of_check(line.as_bytes())) || self.are_of_check(value)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_of_a_check_are_found_within_names() {
        for line in ["Final residual:", "MaxAbsDiff", "rel_err", "errL2", "print(rnorm)"] {
            assert!(speaks_of_check(line.as_bytes()), "{line}");
        }
        for line in ["fprintf(stderr, x)", "std::cerr << growth", "diffusion", "terrain"] {
            assert!(!speaks_of_check(line.as_bytes()), "{line}");
        }
    }

    #[test]
    fn a_label_holds_for_the_next_real_and_never_for_a_cancelling_formula() {
        let mut labels = Labels::default();
        labels.add(b"error 2.5e-13 rate 3.1e-13\n");
        let is_check = |form, value| labels.is_check(form, value, std::iter::empty());
        assert!(is_check(Form::Unknown, 2.52e-13) && is_check(Form::Distance, 7e-9));
        assert!(!is_check(Form::Unknown, 3.1e-13) && !is_check(Form::Cancellation, 2.52e-13));
    }
}
