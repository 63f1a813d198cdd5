//! Reads the numbers in which two binary files of unknown layout differ. This file is pure.
//!
//! It tries each type, byte order and alignment. Of the readings under which the differing words look like
//! numbers, it takes the one that shows the least change, so that a wrong guess accuses no one.

use super::change::{Change, Difference, Shift, Source, Spot};
use crate::float::abi::Precision;

/// So many differing words decide on the layout.
const SAMPLE: usize = 4096;

#[derive(Clone, Copy)]
struct Layout {
    precision: Precision,
    is_big_endian: bool,
    start: usize,
}

impl Layout {
    fn all() -> impl Iterator<Item = Self> {
        [Precision::Double, Precision::Single].into_iter().flat_map(|precision| {
            let orders =
                move |start| [false, true].map(|is_big_endian| Self { precision, is_big_endian, start });
            (0..precision.bytes()).flat_map(orders)
        })
    }

    fn number(self, bytes: &[u8]) -> f64 {
        let push = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        let bits =
            if self.is_big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rev().fold(0, push) };
        if self.precision == Precision::Single {
            f32::from_bits(bits as u32).into()
        } else {
            f64::from_bits(bits)
        }
    }

    /// Gives each differing word with its offset.
    fn shifts(self, files: [&[u8]; 2]) -> impl Iterator<Item = (usize, Shift)> {
        let size = self.precision.bytes();
        let [before, after] = files.map(|file| file.get(self.start..).unwrap_or_default().chunks_exact(size));
        let differing = before.zip(after).enumerate().filter(|(_, (from, to))| from != to);
        differing.map(move |(index, (from, to))| {
            (self.start + index * size, Shift::new(self.number(from), self.number(to), self.precision))
        })
    }

    /// Gives the mean change in units of the type's threshold, on a logarithmic scale. `None` if the words are
    /// no numbers, or if the layout passes over a difference.
    fn score(self, files: [&[u8]; 2]) -> Option<f64> {
        let reach = if self.precision == Precision::Single { 1e15 } else { 1e40 };
        let is_usual = |number: f64| number == 0.0 || (1.0 / reach..reach).contains(&number.abs());
        let shifts: Vec<_> = self.shifts(files).take(SAMPLE).map(|(_, shift)| shift).collect();
        let usual = shifts.iter().filter(|shift| is_usual(shift.from) && is_usual(shift.to)).count();
        let end = files[0].len() - files[0].len().checked_sub(self.start)? % self.precision.bytes();
        let covers = files[0][..self.start] == files[1][..self.start] && files[0][end..] == files[1][end..];
        let excess =
            |shift: &Shift| (shift.relative(shift.distance()) / self.precision.threshold()).max(1.0).ln();
        (covers && usual * 10 >= shifts.len() * 9)
            .then(|| shifts.iter().map(excess).sum::<f64>() / shifts.len() as f64)
    }
}

pub fn changes(source: Source, files: [&[u8]; 2]) -> Vec<Change> {
    let layouts = Layout::all().filter(|_| files[0].len() == files[1].len());
    let scored = layouts.filter_map(|layout| Some((layout, layout.score(files)?)));
    let Some((layout, _)) = scored.min_by(|a, b| a.1.total_cmp(&b.1)) else {
        return vec![Change { spot: Spot::all_of(source), difference: Difference::Opaque }];
    };
    let change = |(offset, shift)| Change {
        spot: Spot { source, line: 0, number: Some(offset) },
        difference: Difference::Shift(shift),
    };
    layout.shifts(files).map(change).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(files: [Vec<u8>; 2]) -> Vec<f64> {
        changes(Source::ENDING, [&files[0], &files[1]]).iter().map(Change::size).collect()
    }

    #[test]
    fn doubles_are_found_behind_a_header_in_either_order() {
        let file = |x: f64| [&b"abc"[..], &1f64.to_be_bytes(), &x.to_be_bytes()].concat();
        assert!(sizes([file(0.3), file(0.3f64.next_up())])[0] < 1e-15);
        assert!(sizes([file(0.4996), file(0.5107)])[0] > 0.01);
    }

    #[test]
    fn floats_that_move_by_their_last_place_pass_their_threshold() {
        let file =
            |numbers: [f32; 4]| numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<_>>();
        let numbers = [0.1, 0.7, 3.3, 9.1];
        let [before, after] = [file(numbers), file(numbers.map(f32::next_up))];
        assert!(changes(Source::ENDING, [&before, &after]).iter().all(|change| !change.matters(None)));
    }

    #[test]
    fn compressed_data_is_opaque() {
        let file = |seed| {
            std::iter::repeat_with({
                let mut random = fastrand::Rng::with_seed(seed);
                move || random.u8(..)
            })
            .take(4000)
            .collect()
        };
        assert_eq!(sizes([file(1), file(2)]), [f64::INFINITY]);
    }
}
