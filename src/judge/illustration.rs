//! Shows how two outputs differ: as lines, bytes, pictures or waveforms.

use super::comparison::Place;
use super::error::Attempt;
use super::input::Input;
use super::{Comparison, Method, Options, format::Format};
use crate::failure::OrCannot;
use crate::report::figure::{Drawing, Line};
use similar::ChangeTag;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

/// How many lines come before the first difference, how many are compared, and how many shown.
const BEFORE: u64 = 3;
const COMPARED: usize = 400;
const SHOWN: usize = 40;
/// In bytes.
const LONGEST_LINE: u64 = 64 << 10;
const ROW: u64 = 16;
/// How many characters of a line are shown.
const WIDTH: usize = 200;

/// `None` if the files cannot be shown.
pub fn illustrate(comparison: &Comparison, paths: [&Path; 2]) -> Option<Drawing> {
    let first = comparison.first_difference.as_ref();
    let within = first
        .and_then(|first| first.file.as_deref())
        .filter(|file| crate::paths::stays_inside(file.as_ref()));
    let paths = paths.map(|path| within.map_or(path.into(), |file| path.join(file)));
    let inputs = Input::open_pair([&paths[0], &paths[1]]).ok()?;
    let draw = Method::choose(&inputs, &Options::default()).and_then(|method| method.draw);
    let drawing = match (draw, first.and_then(|first| first.place), Input::formats(&inputs)) {
        (Some(draw), ..) => draw(&inputs),
        (_, Some(Place::Byte { offset }), _) => bytes(&inputs, offset),
        (_, Some(Place::Character { line, column }), _) => text(&inputs, line, column),
        (.., [Format::Text(_), Format::Text(_)]) => text(&inputs, 1, 1),
        _ => bytes(&inputs, 0),
    };
    drawing.ok()
}

fn text(inputs: &[Input; 2], line: u64, column: u64) -> Attempt<Drawing> {
    let skipped = line.saturating_sub(1 + BEFORE) as usize;
    let read = |input: &Input| -> Attempt<Vec<String>> {
        let mut reader = BufReader::new(encoding_rs_io::DecodeReaderBytes::new(input.reader()?));
        let next = || {
            let mut line = Vec::new();
            reader
                .by_ref()
                .take(LONGEST_LINE)
                .read_until(b'\n', &mut line)
                .ok()
                .filter(|&length| length > 0)?;
            if !line.ends_with(b"\n") {
                reader.skip_until(b'\n').ok()?;
            }
            Some(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).into())
        };
        Ok(std::iter::from_fn(next).skip(skipped).take(COMPARED).collect())
    };
    let hidden = (column as usize).saturating_sub(WIDTH / 2);
    Ok(lines([read(&inputs[0])?, read(&inputs[1])?], |index| skipped + index + 1, hidden))
}

fn bytes(inputs: &[Input; 2], offset: u64) -> Attempt<Drawing> {
    let start = (offset / ROW).saturating_sub(BEFORE) * ROW;
    let read = |input: &Input| -> Attempt<Vec<String>> {
        let (mut file, mut bytes) = (input.reader()?, Vec::new());
        let read =
            file.seek(SeekFrom::Start(start)).and_then(|_| file.take(12 * ROW).read_to_end(&mut bytes));
        read.or_cannot("read", &input.path)?;
        Ok(bytes
            .chunks(ROW as usize)
            .map(|row| row.iter().map(|byte| format!("{byte:02x} ")).collect())
            .collect())
    };
    Ok(lines([read(&inputs[0])?, read(&inputs[1])?], |index| start as usize + index * ROW as usize, 0))
}

/// `hidden` characters are left out at the start of each long line.
fn lines(both: [Vec<String>; 2], number: impl Fn(usize) -> usize, hidden: usize) -> Drawing {
    let [old, new] = both.each_ref().map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
    let [before, after] =
        [&old, &new].map(|lines| lines.iter().map(|line| line.as_bytes()).collect::<Vec<_>>());
    let mut lines = Vec::new();
    for operation in crate::patch::hunks(&before, &after).iter().flatten() {
        let mut changes: Vec<_> = operation.iter_changes(&old, &new).collect();
        // Each line then stands by what it became.
        changes.sort_by_key(|change| match change.old_index() {
            Some(index) => index - operation.old_range().start,
            None => change.new_index().unwrap_or(0) - operation.new_range().start,
        });
        lines.extend(changes.into_iter().map(|change| {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            let skip = if change.value().len() > WIDTH { hidden } else { 0 };
            let text =
                (skip > 0).then_some('…').into_iter().chain(change.value().chars().skip(skip).take(WIDTH));
            let number = number(change.old_index().or(change.new_index()).unwrap_or(0));
            Line { sign, number, text: text.collect() }
        }));
    }
    lines.truncate(SHOWN);
    Drawing::Lines { lines }
}
