//! Counts what differs between two texts, and words the verdict. This file is pure.

use super::number::Distance;
use super::source::Form;
use super::worst::Worst;
use crate::judge::comparison::{Difference, rounded, share_that_differs};
use crate::judge::{Comparator, Comparison, Verdict};
use crate::report::{Real, count};

/// The differences found so far between two texts.
#[derive(Default)]
pub struct Tally {
    pub first: Option<Difference>,
    pub differing_lines: u64,
    /// Whether the first difference is on a line whose commas could be decimal ones.
    pub commas_are_in_doubt: bool,
    pub saw_padding: bool,
    pub saw_recoded_character: bool,
    pub saw_respelled_number: bool,
    pub saw_ignored_number: bool,
    /// These two are among the differing lines.
    pub removed_lines: u64,
    pub inserted_lines: u64,
    pub worst: Worst,
    differing_numbers: u64,
    tolerated_numbers: u64,
    largest: Distance,
}

impl Tally {
    /// Takes in two numbers that are not equal.
    #[inline]
    pub fn add_numbers(&mut self, Distance { absolute, relative }: Distance, is_tolerated: bool) {
        self.largest.absolute = self.largest.absolute.max(absolute);
        self.largest.relative = self.largest.relative.max(relative);
        *if is_tolerated { &mut self.tolerated_numbers } else { &mut self.differing_numbers } += 1;
    }

    pub fn conclude(mut self, lines: [u64; 2], forms: [Form; 2]) -> Comparison {
        let Distance { absolute, relative } = self.largest;
        let errors = format!("by at most {} (relative {})", rounded(absolute), rounded(relative));
        let comparison = match self.first.take() {
            Some(first) => self.describe_difference(first, lines, &errors),
            None => self.describe_agreement(forms, &errors),
        };
        // Beside lines that differ in their words, a tolerated number is not worth a mention.
        let is_telling = comparison.verdict != Verdict::Different || self.differing_numbers > 0;
        comparison
            .with_worst(self.worst.difference().filter(|_| is_telling))
            .metric("reference_lines", lines[0])
            .metric("candidate_lines", lines[1])
            .metric("differing_lines", self.differing_lines)
            .metric("inserted_lines", self.inserted_lines)
            .metric("removed_lines", self.removed_lines)
            .metric("differing_numbers", self.differing_numbers)
            .metric("tolerated_numbers", self.tolerated_numbers)
            .metric("max_absolute_error", Real(absolute))
            .metric("max_relative_error", Real(relative))
    }

    fn describe_difference(&self, first: Difference, lines: [u64; 2], errors: &str) -> Comparison {
        let all = (lines[0] + self.inserted_lines).max(lines[1]);
        let mut extent = share_that_differs(self.differing_lines, all, "line");
        for (number, what) in [(self.inserted_lines, "inserted"), (self.removed_lines, "removed")] {
            extent.extend((number > 0).then(|| format!(", {} {what}", count(number, "line"))));
        }
        if self.differing_numbers > 0 {
            extent += &format!(", {} {errors}", count(self.differing_numbers, "number"));
        }
        let comparison = Comparison::different(Comparator::Text, &extent, first);
        match self.commas_are_in_doubt {
            true => comparison.remark("if its commas are decimal ones, add --decimal-comma"),
            false => comparison,
        }
    }

    fn describe_agreement(&self, [reference, candidate]: [Form; 2], errors: &str) -> Comparison {
        let ignoring_mattered = reference.ignored != candidate.ignored || self.saw_ignored_number;
        let tolerated = format!("{} within the tolerance, {errors}", count(self.tolerated_numbers, "number"));
        let exceptions = [
            (reference.charset != candidate.charset || self.saw_recoded_character, "the encoding"),
            (reference.carriage_returns != candidate.carriage_returns, "line endings"),
            (reference.lacks_final_newline != candidate.lacks_final_newline, "the final newline"),
            (self.saw_respelled_number, "the spelling of numbers"),
            (self.saw_padding, "the padding of numbers"),
            (ignoring_mattered, "what is ignored"),
            (self.tolerated_numbers > 0, &tolerated),
        ];
        let found: Vec<_> =
            exceptions.into_iter().filter_map(|(is_so, what)| is_so.then_some(what)).collect();
        let description = match found.split_last() {
            None => "the same text, but for its layout".into(),
            Some((only, [])) => format!("the same text, but for {only}"),
            Some((last, others)) => format!("the same text, but for {} and {last}", others.join(", ")),
        };
        match ignoring_mattered || self.tolerated_numbers > 0 {
            true => Comparison::tolerated(Comparator::Text, description),
            false => Comparison::new(Verdict::Equivalent, Comparator::Text, description),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::text::Charset;

    fn form() -> Form {
        Form {
            charset: Charset::PLAIN,
            carriage_returns: 0,
            lacks_final_newline: false,
            ignored: 0,
            has_binary: false,
        }
    }

    #[test]
    fn a_number_within_the_tolerance_makes_the_text_tolerated() {
        let mut tally = Tally::default();
        tally.add_numbers(Distance { absolute: 10.0, relative: 0.1 }, true);
        let comparison = tally.conclude([1, 1], [form(), form()]);
        assert!(comparison.is_tolerated());
        assert_eq!(comparison.metrics["tolerated_numbers"], 1);
    }

    #[test]
    fn line_endings_are_an_encoding_and_need_no_tolerance() {
        let comparison = Tally::default().conclude([2, 2], [form(), Form { carriage_returns: 2, ..form() }]);
        assert_eq!((comparison.verdict, comparison.is_tolerated()), (Verdict::Equivalent, false));
        assert_eq!(comparison.sentence(), "the same text, but for line endings");
    }
}
