//! Finds the numbers and the lines in which two texts differ. This file is pure.

use super::change::{Change, Difference, Shift, Source, Spot};
use crate::float::abi::Precision;
use crate::float::findings::checks::labelled_numbers;
use crate::judge::numbers::{Piece, Printed, pieces};
use similar::{Algorithm, DiffTag};
use std::time::{Duration, Instant};

/// A line is quoted up to this many characters.
const LONGEST_QUOTE: usize = 60;
/// After this long, lines are aligned roughly.
const ALIGNING_TIME: Duration = Duration::from_secs(2);

pub fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

/// Stands for a line with its numbers taken out.
fn skeleton(line: &[u8]) -> Source {
    Source::of(&Vec::from_iter(
        pieces(line).map(|piece| if let Piece::Text(text) = piece { text } else { b"" }),
    ))
}

fn quoted(line: &[u8]) -> String {
    let text = crate::secrets::mask_quote(String::from_utf8_lossy(line).trim());
    let more = if text.chars().count() > LONGEST_QUOTE { "..." } else { "" };
    format!("`{}{more}`", crate::report::printable(&text.chars().take(LONGEST_QUOTE).collect::<String>()))
}

/// Quotes two lines, without as much of their common start as would hide where they differ.
fn quoted_apart(before: &[u8], after: &[u8]) -> [String; 2] {
    let shared = before.iter().zip(after).take_while(|(a, b)| a == b).count();
    let is_letter_start = |&index: &usize| before[index] & 0xc0 != 0x80;
    match shared.checked_sub(LONGEST_QUOTE * 3 / 4).and_then(|from| (from..shared).find(is_letter_start)) {
        Some(start @ 4..) => [before, after].map(|line| quoted(&[b"...", &line[start..]].concat())),
        _ => [before, after].map(quoted),
    }
}

/// A text does not say its numbers' types. One that shows no more digits than a `float` has may be one.
pub fn precision_of(number: &Printed) -> Precision {
    let may_be_float =
        !number.is_integer && number.shows(f64::from(number.value as f32)) && number.digits() > 7;
    if may_be_float { Precision::Single } else { Precision::Double }
}

fn shifts(spot: Spot, [before, after]: [&[u8]; 2], changes: &mut Vec<Change>) {
    let skeleton = skeleton(before);
    for (index, ((from, is_labelled), (to, _))) in
        labelled_numbers(before).zip(labelled_numbers(after)).enumerate()
    {
        let is_integer = from.is_integer && to.is_integer;
        let shift = Shift {
            last_place: from.last_place.min(to.last_place),
            first_place: from.last_place,
            is_integer,
            is_labelled,
            column: Source::of(&(skeleton, index)),
            ..Shift::new(from.value, to.value, precision_of(&from).max(precision_of(&to)))
        };
        if shift.distance() > 0.0 {
            changes.push(Change {
                spot: Spot { number: Some(index), ..spot },
                difference: Difference::Shift(shift),
            });
        }
    }
}

pub fn changes(source: Source, texts: [&[u8]; 2]) -> Vec<Change> {
    let [before, after] = texts.map(lines);
    let [old, new] = [&before, &after].map(|lines| Vec::from_iter(lines.iter().map(|line| skeleton(line))));
    let (mut changes, spot) = (Vec::new(), |index: usize| Spot { source, line: index + 1, number: None });
    let deadline = Some(Instant::now() + ALIGNING_TIME);
    for step in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline) {
        let (tag, old, new) = step.as_tag_tuple();
        let other = |index, text| Change { spot: spot(index), difference: Difference::Other(text) };
        if tag == DiffTag::Equal {
            let differing = old.zip(new).filter(|&(old, new)| before[old] != after[new]);
            differing.for_each(|(old, new)| shifts(spot(old), [before[old], after[new]], &mut changes));
        } else if old.is_empty() {
            changes.push(other(old.start, format!("{} appears", quoted(after[new.start]))));
        } else {
            for (offset, index) in old.enumerate() {
                let fate = match new.clone().nth(offset) {
                    Some(new) => quoted_apart(before[index], after[new]).join(" becomes "),
                    None => format!("{} is gone", quoted(before[index])),
                };
                changes.push(other(index, fate));
            }
        }
    }
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lines_are_quoted_where_they_differ() {
        let [before, after] = ["ok", "FAILED"].map(|end| format!("test {}::pdf ... {end}", "é".repeat(70)));
        let [before, after] = quoted_apart(before.as_bytes(), after.as_bytes());
        assert!(before.starts_with("`...é") && before.ends_with("pdf ... ok`") && after.ends_with("FAILED`"));
    }

    #[test]
    fn numbers_are_paired_again_after_an_inserted_line() {
        let changes = changes(
            Source::ENDING,
            [b"start\nx = 1.50, error 2e-16\n", b"start\nretry\nx = 1.50, error 3e-16\n"],
        );
        let [inserted, moved] = &changes[..] else { panic!("{changes:?}") };
        assert!(matches!(&inserted.difference, Difference::Other(text) if text == "`retry` appears"));
        assert_eq!((moved.spot.line, moved.spot.number), (2, Some(1)));
        assert!(moved.shift().is_some_and(|shift| shift.is_labelled && shift.to == 3e-16));
    }
}
