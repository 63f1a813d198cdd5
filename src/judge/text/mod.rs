//! Compares two texts line against line and token against token, in bounded memory.

mod alignment;
mod charset;
mod columns;
mod complex;
mod cursor;
mod digits;
mod number;
pub mod numbers;
mod source;
mod tally;
mod token;
mod tolerance;
mod worst;

pub use charset::Charset;

use super::bytes::{self, common_prefix};
use super::comparison::{Difference, Place};
use super::{Comparator, Comparison, Method, Options, format::Format, input::Input};
use crate::failure::Result;
use alignment::{Aligner, Surplus};
use columns::Tolerances;
use cursor::{Cursor, Gap};
use number::Distance;
use source::Source;
use tally::Tally;
use token::Token;
use worst::Gravity;

pub(super) const METHOD: Method = Method {
    accepts: |inputs, _| matches!(Input::formats(inputs), [Format::Text(_), Format::Text(_)]),
    compare: |inputs, options| Ok(compare(inputs, options)?),
    draw: None,
};

/// If a file that starts as text goes on as binary data, every byte counts.
fn compare(inputs @ [reference, candidate]: &[Input; 2], options: &Options) -> Result<Comparison> {
    let open = |input| Source::open(input, &options.ignore).map(Cursor::new);
    let mut cursors = [open(reference)?, open(candidate)?];
    cursors.iter_mut().try_for_each(|cursor| cursor.skip_lines(0))?;
    let (tolerances, mut tally) = (Tolerances::new(options, cursors[0].rest()), Tally::default());
    let mut aligner = Aligner::default();
    loop {
        skip_identical_lines(&mut cursors)?;
        let forms = [cursors[0].source.form, cursors[1].source.form];
        if forms.iter().any(|form| form.has_binary) && options.read_as != Some(Comparator::Text) {
            return Ok(bytes::compare(inputs)?.remark("there is binary data among the text"));
        }
        let has_ended = [cursors[0].rest().is_empty(), cursors[1].rest().is_empty()];
        if has_ended == [true; 2] {
            let comparison = tally.conclude(cursors.map(|cursor| cursor.line - 1), forms);
            let note =
                |comparison: Comparison, name| comparison.remark(&format!("no column is named `{name}`"));
            return Ok(tolerances.unknown.iter().fold(comparison, note));
        }
        match compare_line(&mut cursors, &tolerances, &mut aligner, &mut tally)? {
            Line::Compared { agrees } => {
                tally.differing_lines += u64::from(!agrees);
                tally.inserted_lines += u64::from(has_ended[0]);
                tally.removed_lines += u64::from(has_ended[1]);
                cursors.iter_mut().try_for_each(Cursor::skip_rest_of_line)?;
            }
            Line::Unmatched(surplus) => skip_surplus(&mut cursors, surplus, &mut tally)?,
        }
    }
}

/// What came of comparing the two lines at the cursors.
enum Line {
    Compared {
        agrees: bool,
    },
    /// They do not correspond.
    Unmatched(Surplus),
}

#[cold]
fn skip_surplus(cursors: &mut [Cursor; 2], surplus: Surplus, tally: &mut Tally) -> Result<()> {
    cursors.iter_mut().for_each(Cursor::restart_line);
    let (side, lines, total) = match surplus {
        Surplus::Removed(lines) => (0, lines, &mut tally.removed_lines),
        Surplus::Inserted(lines) => (1, lines, &mut tally.inserted_lines),
    };
    *total += lines as u64;
    tally.differing_lines += lines as u64;
    tally.first.get_or_insert_with(|| {
        let mut quotes = ["nothing"; 2].map(String::from);
        quotes[side] = match cursors[side].rest() {
            [b'\n', ..] => "an empty line".into(),
            _ => cursors[side].quote(&Token { text: b"", number: None }),
        };
        Difference::new(Some(cursors[0].place()), quotes)
    });
    (0..lines).try_for_each(|_| cursors[side].skip_rest_of_line())
}

/// Whether nothing but white space is left once the patterns are ignored.
pub(super) fn is_blank(input: &Input, options: &Options) -> Result<bool> {
    let (mut source, mut text, mut has_more) = (Source::open(input, &options.ignore)?, Vec::new(), true);
    while has_more && text.trim_ascii().is_empty() {
        text.clear();
        has_more = source.read(&mut text)?;
    }
    Ok(text.trim_ascii().is_empty())
}

fn skip_identical_lines(cursors: &mut [Cursor; 2]) -> Result<()> {
    loop {
        let [reference, candidate] = [cursors[0].rest(), cursors[1].rest()];
        let Some(end) = memchr::memrchr(b'\n', &reference[..common_prefix(reference, candidate)]) else {
            return Ok(());
        };
        cursors.iter_mut().try_for_each(|cursor| cursor.skip_lines(end + 1))?;
    }
}

/// Stops at the end of the line, or where the two no longer have the same shape.
fn compare_line(
    cursors: &mut [Cursor; 2],
    tolerances: &Tolerances,
    aligner: &mut Aligner,
    tally: &mut Tally,
) -> Result<Line> {
    let (mut agree, mut follows_number, mut commas_are_in_doubt) = (true, false, false);
    let mut counter = tolerances.counter(cursors[0].rest());
    loop {
        let gaps = [cursors[0].skip_blanks()?, cursors[1].skip_blanks()?];
        let mut tokens = next_tokens(cursors, tolerances.commas_are_decimal);
        if follows_number && (tokens[0].number.is_none() || tokens[1].number.is_none()) {
            join_signs(cursors, &mut tokens);
        }
        let tokens @ [reference, candidate] = &tokens;
        let column =
            counter.as_mut().and_then(|counter| counter.pass(gaps[0].width() > 0, gaps[0].tabs, reference));
        let numbers = reference.number.as_ref().zip(candidate.number.as_ref());
        let gaps_fit =
            gaps[0] == gaps[1] || (numbers.is_some() || follows_number) && gaps[0].pads_like(gaps[1]);
        let are_alike = reference.text == candidate.text;
        let is_recoded = !are_alike && numbers.is_none() && reference.is_same_character(candidate);
        let tokens_fit = numbers.is_some() || is_recoded || are_alike;
        let (mut values_agree, mut unequal) = (tokens_fit, None);
        if let Some((a, b)) = numbers.filter(|_| !are_alike) {
            match (a.distance(b), tolerances.of(column)) {
                (None, _) => tally.saw_respelled_number = true,
                (Some(_), None) => tally.saw_ignored_number = true,
                (Some(mut distance), Some(tolerance)) => {
                    values_agree = tolerance.admits(distance, a, b);
                    if !values_agree && tolerance.is_relative() {
                        distance = within_complex(distance, &cursors[0], reference).unwrap_or(distance);
                        values_agree = tolerance.admits(distance, a, b);
                    }
                    unequal = Some((distance, tolerance.share_of(distance)));
                }
            }
        }
        if agree
            && !(gaps_fit && values_agree)
            && aligner.may_search(cursors[0].line)
            && let (Some(left), Some(right)) = (cursors[0].window(), cursors[1].window())
            && let Some(surplus) = aligner.search([left, right], tolerances)
        {
            return Ok(Line::Unmatched(surplus));
        }
        if let Some((distance, share)) = unequal {
            tally.add_numbers(distance, values_agree);
            let gravity = Gravity::new(!values_agree, share, distance);
            tally.worst.offer(gravity, cursors[0].place(), [reference.text, candidate.text]);
        }
        tally.saw_padding |= gaps[0] != gaps[1];
        tally.saw_recoded_character |= is_recoded;
        agree &= gaps_fit && values_agree;
        if tally.first.is_none() {
            commas_are_in_doubt |=
                reference.is_integer() && cursors.iter().all(|at| comma_token(at).is_some());
            if !agree {
                tally.first = Some(if values_agree {
                    gap_difference(&cursors[0], gaps)
                } else {
                    token_difference(cursors, tokens)
                });
                tally.commas_are_in_doubt = commas_are_in_doubt;
            }
        }
        if !tokens_fit || matches!(reference.text, b"" | b"\n") {
            return Ok(Line::Compared { agrees: agree });
        }
        follows_number = numbers.is_some();
        let measures = [reference.measure(), candidate.measure()];
        cursors[0].advance(measures[0]);
        cursors[1].advance(measures[1]);
    }
}

/// Makes numbers of a `+` and a `-` that face each other, if they are the signs of what follows.
#[inline]
fn join_signs<'a>(cursors: &'a [Cursor; 2], tokens: &mut [Token<'a>; 2]) {
    if let (Some(b'+'), Some(b'-')) | (Some(b'-'), Some(b'+')) =
        (tokens[0].text.first(), tokens[1].text.first())
        && let [Some(left), Some(right)] =
            cursors.each_ref().map(|cursor| complex::signed_part(cursor.rest()))
    {
        *tokens = [left, right];
    }
}

/// The distance of one part of a complex number, relative to the whole number's modulus.
#[cold]
fn within_complex(distance: Distance, cursor: &Cursor, part: &Token) -> Option<Distance> {
    let other = complex::other_part(cursor.behind(), part.text, &cursor.rest()[part.text.len()..])?;
    let modulus = other.nearest_double()?.hypot(part.number?.nearest_double()?);
    let relative = (distance.absolute / modulus).max(0f64.next_up());
    modulus.is_normal().then_some(Distance { relative, ..distance })
}

fn gap_difference(after: &Cursor, gaps: [Gap; 2]) -> Difference {
    let place = Place::Character { line: after.line, column: after.column - gaps[0].width() };
    Difference::new(Some(place), gaps.map(Gap::describe))
}

fn token_difference([reference, candidate]: &[Cursor; 2], tokens: &[Token; 2]) -> Difference {
    Difference::new(Some(reference.place()), [reference.quote(&tokens[0]), candidate.quote(&tokens[1])])
}

fn comma_token<'a>(cursor: &'a Cursor) -> Option<Token<'a>> {
    Token::with_decimal_comma(cursor.before, cursor.rest())
}

/// `1,5` may be two fields. Unless the user says so, it is one number only opposite a fraction.
fn next_tokens<'a>(cursors: &'a [Cursor; 2], commas_are_decimal: bool) -> [Token<'a>; 2] {
    let [left, right] = cursors;
    let mut tokens = [Token::first(left.before, left.rest()), Token::first(right.before, right.rest())];
    for (side, other) in [(0, 1), (1, 0)] {
        let (opposite, cursor) = (&tokens[other], &cursors[other]);
        let has_comma = cursors[side].rest().get(tokens[side].text.len()) == Some(&b',');
        let faces_fraction = || {
            opposite.number.is_some()
                && !opposite.is_integer()
                && !opposite.is_field(cursor.before, cursor.rest())
        };
        if has_comma
            && (commas_are_decimal || faces_fraction())
            && let Some(token) = comma_token(&cursors[side])
        {
            tokens[side] = token;
        }
    }
    tokens
}
