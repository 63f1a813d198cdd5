//! Compares two texts line against line and token against token, in bounded memory.

mod charset;
mod cursor;
mod digits;
mod number;
pub mod numbers;
mod source;
mod tally;
mod token;

pub use charset::Charset;

use super::bytes::{self, common_prefix};
use super::comparison::{Difference, Place};
use super::{Comparator, Comparison, Method, Options, format::Format, input::Input};
use crate::failure::Result;
use cursor::{Cursor, Gap};
use source::Source;
use tally::Tally;
use token::Token;

pub(super) const METHOD: Method = Method {
    accepts: |inputs, _| matches!(Input::formats(inputs), [Format::Text(_), Format::Text(_)]),
    compare: |inputs, options| Ok(compare(inputs, options)?),
    draw: None,
};

/// If a file that starts as text goes on as binary data, every byte counts.
fn compare(inputs @ [reference, candidate]: &[Input; 2], options: &Options) -> Result<Comparison> {
    let open = |input| Source::open(input, &options.ignore).map(Cursor::new);
    let (mut cursors, mut tally) = ([open(reference)?, open(candidate)?], Tally::default());
    loop {
        skip_identical_lines(&mut cursors)?;
        let forms = [cursors[0].source.form, cursors[1].source.form];
        if forms.iter().any(|form| form.has_binary) && options.read_as != Some(Comparator::Text) {
            return Ok(bytes::compare(inputs)?.remark("there is binary data among the text"));
        }
        if cursors.iter().all(|cursor| cursor.rest().is_empty()) {
            return Ok(tally.conclude(cursors.map(|cursor| cursor.line - 1), forms));
        }
        let agree = compare_line(&mut cursors, options, &mut tally)?;
        tally.differing_lines += u64::from(!agree);
        cursors.iter_mut().try_for_each(Cursor::skip_rest_of_line)?;
    }
}

fn skip_identical_lines(cursors: &mut [Cursor; 2]) -> Result<()> {
    let mut length = 0;
    loop {
        cursors.iter_mut().try_for_each(|cursor| cursor.skip_lines(length))?;
        let [reference, candidate] = [cursors[0].rest(), cursors[1].rest()];
        match memchr::memrchr(b'\n', &reference[..common_prefix(reference, candidate)]) {
            Some(end) => length = end + 1,
            None => return Ok(()),
        }
    }
}

/// Stops at the end of the line, or where the two no longer have the same shape.
fn compare_line(cursors: &mut [Cursor; 2], options: &Options, tally: &mut Tally) -> Result<bool> {
    let (mut agree, mut follows_number, mut commas_are_in_doubt) = (true, false, false);
    loop {
        let gaps = [cursors[0].skip_blanks()?, cursors[1].skip_blanks()?];
        let tokens @ [reference, candidate] = &next_tokens(cursors, options.decimal_comma);
        let numbers = reference.number.as_ref().zip(candidate.number.as_ref());
        let gaps_fit =
            gaps[0] == gaps[1] || (numbers.is_some() || follows_number) && gaps[0].pads_like(gaps[1]);
        let are_alike = reference.text == candidate.text;
        let is_recoded = !are_alike && numbers.is_none() && reference.is_same_character(candidate);
        let tokens_fit = numbers.is_some() || is_recoded || are_alike;
        let values_agree = match numbers {
            Some((a, b)) if !are_alike => tally.add_numbers(a, b, options),
            _ => tokens_fit,
        };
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
            return Ok(agree);
        }
        follows_number = numbers.is_some();
        let measures = [reference.measure(), candidate.measure()];
        cursors[0].advance(measures[0]);
        cursors[1].advance(measures[1]);
    }
}

fn gap_difference(after: &Cursor, gaps: [Gap; 2]) -> Difference {
    let place = Place::Character { line: after.line, column: after.column - gaps[0].width() };
    Difference::new(Some(place), gaps.map(Gap::describe))
}

fn token_difference([reference, candidate]: &[Cursor; 2], tokens: &[Token; 2]) -> Difference {
    let place = Place::Character { line: reference.line, column: reference.column };
    Difference::new(Some(place), [reference.quote(&tokens[0]), candidate.quote(&tokens[1])])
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
