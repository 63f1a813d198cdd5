//! Finds lines that only one of two texts has, so that those after them face their own again.
//!
//! Lines correspond if they agree within the tolerance, which rules out a diff of equal lines, and only
//! a window of each text is in memory. This file is pure.

use super::columns::Tolerances;
use super::source::IGNORED_LINE;
use super::token;

/// How many lines after a place are looked at, and how many of them must agree.
const RUN: usize = 4;
const LEAST_RUN: usize = 2;
/// Up to this many lines may have been replaced by another number of lines.
const MOST_REPLACED: usize = 8;
/// Texts that differ everywhere must not take a search for each line. So searches that find nothing
/// may compare this many bytes in all, and one more for each line that has gone by.
const ALLOWANCE: u64 = 256 << 10;

/// Some lines that one text has and the other lacks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Surplus {
    Removed(usize),
    Inserted(usize),
}

/// The part of a text that is in memory, from the start of a line.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub text: &'a [u8],
    pub reaches_end: bool,
}

/// Looks for a surplus, as long as that has not proved fruitless.
#[derive(Default)]
pub struct Aligner {
    wasted: u64,
}

impl Aligner {
    #[inline]
    pub fn may_search(&self, line: u64) -> bool {
        self.wasted < ALLOWANCE + line
    }

    /// The first lines of the windows differ. Says whether that is because of a surplus.
    pub fn search(&mut self, windows: [Window; 2], tolerances: &Tolerances) -> Option<Surplus> {
        let mut search = Search { sides: windows.map(Lines::new), tolerances, effort: 0 };
        let found = search.surplus();
        self.wasted += if found.is_none() { search.effort } else { 0 };
        found
    }
}

/// The whole lines of a window, which is split only as far as it is looked at.
struct Lines<'a> {
    split: Vec<&'a [u8]>,
    rest: Window<'a>,
}

impl<'a> Lines<'a> {
    fn new(window: Window<'a>) -> Self {
        Self { split: Vec::new(), rest: window }
    }

    fn get(&mut self, index: usize) -> Option<&'a [u8]> {
        while self.split.len() <= index {
            let (line, rest) = self.rest.text.split_at(memchr::memchr(b'\n', self.rest.text)?);
            self.split.push(&line[line.iter().take_while(|&&byte| byte == IGNORED_LINE).count()..]);
            self.rest.text = &rest[1..];
        }
        Some(self.split[index])
    }

    fn ends_before(&mut self, index: usize) -> bool {
        self.get(index).is_none() && self.rest.reaches_end && self.split.len() == index
    }
}

/// How many lines of the reference and of the candidate are passed over.
type Skip = [usize; 2];

/// How two lines with the same words compare.
struct Likeness {
    agreeing_numbers: usize,
    agrees: bool,
}

struct Search<'a> {
    sides: [Lines<'a>; 2],
    tolerances: &'a Tolerances,
    /// The bytes that were compared, and the places that were tried.
    effort: u64,
}

impl Search<'_> {
    fn surplus(&mut self) -> Option<Surplus> {
        let first = self.likeness([0, 0], false);
        if first.as_ref().is_some_and(|first| first.agrees) {
            return None;
        }
        let [removed, inserted] =
            self.by_agreement().or_else(|| first.is_none().then(|| self.by_shape())?)?;
        match removed.cmp(&inserted) {
            // Among lines that were replaced, those that look alike are compared with each other.
            _ if removed.min(inserted) > 0 && first.is_some() => None,
            std::cmp::Ordering::Equal => None,
            std::cmp::Ordering::Greater => Some(Surplus::Removed(removed - inserted)),
            std::cmp::Ordering::Less => Some(Surplus::Inserted(inserted - removed)),
        }
    }

    /// The nearest place from which the texts agree again. Of several, that with the longest run wins,
    /// and then that which keeps the lines as they are.
    fn by_agreement(&mut self) -> Option<Skip> {
        for far in 1.. {
            if self.sides.iter_mut().all(|side| side.get(far - 1).is_none()) {
                break;
            }
            let nearest = if far <= MOST_REPLACED { far } else { 0 };
            let mut best = (LEAST_RUN - 1, None);
            for skip in (0..=nearest).rev().flat_map(|near| [[far, near], [near, far]]) {
                match self.run(skip) {
                    RUN => return Some(skip),
                    run if run > best.0 => best = (run, Some(skip)),
                    _ => {}
                }
            }
            if best.1.is_some() {
                return best.1;
            }
        }
        None
    }

    /// How many lines agree from here on. Texts that end together agree for good.
    fn run(&mut self, [removed, inserted]: Skip) -> usize {
        // Where one text has ended no bytes are compared, but the other's window is still gone through.
        self.effort += 1;
        for step in 0..RUN {
            let place = [removed + step, inserted + step];
            if self.sides[0].ends_before(place[0]) && self.sides[1].ends_before(place[1]) {
                // With no line in common, that shows a surplus only if the texts are short of nothing else.
                return if step > 0 || removed == inserted { RUN } else { 0 };
            }
            if !self.likeness(place, true).is_some_and(|likeness| likeness.agrees) {
                return step;
            }
        }
        RUN
    }

    /// Where numbers differ on every line, the words and the numbers that still agree must tell.
    fn by_shape(&mut self) -> Option<Skip> {
        let skips = (1..=MOST_REPLACED).flat_map(|count| [[count, 0], [0, count]]);
        let mut best = (0, None);
        for skip @ [removed, inserted] in [[1, 1]].into_iter().chain(skips) {
            let alike = (0..RUN).map_while(|step| self.likeness([removed + step, inserted + step], false));
            let score = alike.map(|likeness| 1 + likeness.agreeing_numbers).sum::<usize>();
            if score > best.0 {
                best = (score, Some(skip));
            }
        }
        best.1.filter(|_| best.0 >= LEAST_RUN)
    }

    /// `None` if a line is missing or the words differ, or if a number does and it `must_agree`.
    fn likeness(&mut self, place: Skip, must_agree: bool) -> Option<Likeness> {
        let lines = [self.sides[0].get(place[0])?, self.sides[1].get(place[1])?];
        let [references, mut candidates] =
            lines.map(|line| token::all(line, self.tolerances.commas_are_decimal));
        let (mut likeness, mut counter) =
            (Likeness { agreeing_numbers: 0, agrees: true }, self.tolerances.counter(lines[0]));
        self.effort += 1;
        for (blanks, reference) in references {
            let (_, candidate) = candidates.next()?;
            self.effort += reference.text.len() as u64;
            let tabs = blanks.iter().filter(|&&byte| byte == b'\t').count() as u64;
            let column =
                counter.as_mut().and_then(|counter| counter.pass(!blanks.is_empty(), tabs, &reference));
            let Some((a, b)) = reference.number.zip(candidate.number) else {
                (reference.text == candidate.text).then_some(())?;
                continue;
            };
            let agrees = self.tolerances.of(column).is_none_or(|tolerance| {
                a.distance(&b).is_none_or(|distance| tolerance.admits(distance, &a, &b))
            });
            (agrees || !must_agree).then_some(())?;
            likeness.agreeing_numbers += usize::from(agrees);
            likeness.agrees &= agrees;
        }
        candidates.next().is_none().then_some(likeness)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::{Options, options::Bound};

    /// A bar stands for the end of a line.
    fn surplus(reference: &str, candidate: &str) -> Option<Surplus> {
        let texts = [reference, candidate].map(|text| text.replace('|', "\n") + "\n");
        let windows = texts.each_ref().map(|text| Window { text: text.as_bytes(), reaches_end: true });
        let options = Options { abs: Some(Bound(0.01)), ..Options::default() };
        Aligner::default().search(windows, &Tolerances::new(&options, b""))
    }

    #[test]
    fn lines_that_agree_within_the_tolerance_show_a_surplus() {
        assert_eq!(surplus("1|2|3", "warning|1.001|2.001|3.001"), Some(Surplus::Inserted(1)));
        assert_eq!(surplus("7|8|1|2|3", "1.001|2.001|3.001"), Some(Surplus::Removed(2)));
        assert_eq!(surplus("a|1|2", "b|c|d|1|2"), Some(Surplus::Inserted(2)));
        assert_eq!(surplus("1", "note|1"), Some(Surplus::Inserted(1)));
    }

    #[test]
    fn a_changed_line_is_no_surplus_even_among_equal_ones() {
        assert_eq!(surplus("5|0|0|0|0|0", "0|0|0|0|0|0"), None);
        assert_eq!(surplus("5|5|0|0|0|0|0", "0|0|0|0|0|0|0"), None);
        assert_eq!(surplus("1|2|3", "4|5|6|7"), None);
    }

    #[test]
    fn a_text_that_has_ended_is_not_searched_against_for_ever() {
        let (long, mut aligner) = ("more\n".repeat(10_000), Aligner::default());
        let windows =
            [Window { text: b"", reaches_end: true }, Window { text: long.as_bytes(), reaches_end: false }];
        (0..20).for_each(|_| _ = aligner.search(windows, &Tolerances::new(&Options::default(), b"")));
        assert!(!aligner.may_search(20));
    }

    #[test]
    fn where_no_line_agrees_the_numbers_that_do_decide() {
        assert_eq!(surplus("1 0.1|2 0.2|3 0.3", "retry|1 0.6|2 0.7|3 0.8"), Some(Surplus::Inserted(1)));
        assert_eq!(surplus("1 0.1|2 0.2|3 0.3", "1 ***|2 0.7|3 0.8"), None);
    }
}
