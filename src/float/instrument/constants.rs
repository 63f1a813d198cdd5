//! Constants that were rounded to `float` and are then used in a computation of wider numbers.
//!
//! Clang has widened such a constant by the time we see it, so its bits must give it away: they fill a
//! `float` and no more, and are what a much simpler number rounds to. That number is its precise value.

use super::emitter::Emitter;
use super::number::precision;
use super::operation::Operation;
use super::prepare::is_fence;
use crate::float::abi::{Precision, Rule};
use crate::llvm::{Value, effects::is_multiply_add};
use std::f64::consts::{E, LN_2, LN_10, PI, SQRT_2};

/// A constant with fewer significant bits, such as 0.375 or 32767/32768, is likely to be meant as it is.
const FEWEST_BITS: u32 = 17;

/// Whether a number fills a `float` and no more, and is not whole.
fn looks_rounded(constant: f64) -> bool {
    let single = constant as f32;
    let bits = f32::MANTISSA_DIGITS.saturating_sub(single.to_bits().trailing_zeros());
    f64::from(single) == constant && single.is_normal() && constant.fract() != 0.0 && bits >= FEWEST_BITS
}

/// The values of the decimal and hexadecimal literals in a source.
fn literals(source: &str) -> impl Iterator<Item = f64> {
    let mut previous = ' ';
    let ends_literal = move |next: char| {
        let is_exponent_sign = "eEpP".contains(std::mem::replace(&mut previous, next)) && "+-".contains(next);
        !(next.is_ascii_alphanumeric() || "._".contains(next) || is_exponent_sign)
    };
    source
        .split(ends_literal)
        .filter(|word| word.starts_with(|first: char| first.is_ascii_digit() || first == '.'))
        .filter_map(|word| {
            let word = word.to_ascii_lowercase();
            let digits = word.trim_end_matches(['f', 'l']);
            Some(match digits.strip_prefix("0x") {
                Some(hexadecimal) => {
                    let (digits, exponent) = hexadecimal.split_once('p')?;
                    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
                    let significand = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
                    significand as f64
                        * 2f64.powi(exponent.parse::<i32>().ok()?.saturating_sub(4 * fraction.len() as i32))
                }
                None => digits.parse().ok()?,
            })
        })
}

/// The number that a positive constant stands for, given the literals of its source.
fn intended(constant: f64, literals: &[f64]) -> Option<f64> {
    // Whoever spells out a `double`, or all the bits of a `float`, means just that.
    if literals.contains(&constant) {
        return None;
    }
    // There are a few thousand of these, among the 2^23 floats of each binade.
    let ratios = (1..=12)
        .flat_map(|top| (1..=12).chain([60, 180, 360]).map(move |bottom| f64::from(top) / f64::from(bottom)));
    let factors = [1.0, PI, E, SQRT_2, LN_2, LN_10, 3f64.sqrt(), PI.sqrt(), (2.0 * PI).sqrt()];
    let named =
        ratios.flat_map(|ratio| factors.map(|factor| ratio * factor)).flat_map(|value| [value, 1.0 / value]);
    let written = literals.iter().copied();
    let short = format!("{constant:.4e}").parse().ok();
    let reciprocal = Some((1.0 / constant).round()).filter(|&whole| whole <= 1e5).map(|whole| 1.0 / whole);
    let mut candidates = named.chain(written).chain(short).chain(reciprocal);
    candidates.find(|&value| f64::from(value as f32) == constant && value != constant)
}

/// The value of a constant, also if it is still to be widened or negated.
fn value_of(operand: Value) -> Option<f64> {
    match Operation::of(operand) {
        Some(Operation::Widen) => value_of(operand.operand(0)),
        Some(Operation::Negate) => value_of(operand.operand(0)).map(|value| -value),
        _ if is_fence(operand) => value_of(operand.operand(0)),
        _ => operand.as_real(),
    }
}

/// Whether an instruction is arithmetic on `double`s or wider numbers, whose result does not go straight to a `float`.
fn computes_wide(z: Value) -> bool {
    use Operation::*;
    let computes = matches!(Operation::of(z), Some(Add | Subtract | Multiply | Divide))
        || z.callee_name().is_some_and(|name| is_multiply_add(&name));
    let is_narrowed =
        |user: Value| Operation::of(user) == Some(Narrow) && precision(user.ty()) == Some(Precision::Single);
    computes && precision(z.ty()) > Some(Precision::Single) && !z.users().into_iter().all(is_narrowed)
}

/// A rounded constant is such an operand, with its precise value less its own.
pub struct Rounded {
    pub operand: Value,
    pub error: Value,
}

/// Finds those that `z` computes with. `instructions` are the program's own in its function.
pub fn rounded(z: Value, instructions: &[Value]) -> Vec<Rounded> {
    let suspect = |operand: Value| Some((operand, value_of(operand).filter(|&value| looks_rounded(value))?));
    let operands = if precision(z.ty()).is_some() { z.operands() } else { Vec::new() };
    let constants: Vec<_> = operands.into_iter().filter_map(suspect).collect();
    if constants.is_empty() || !computes_wide(z) {
        return Vec::new();
    }
    let sources = z.locations().filter_map(|location| std::fs::read(location.file).ok());
    let literals: Vec<_> =
        sources.flat_map(|source| literals(&String::from_utf8_lossy(&source)).collect::<Vec<_>>()).collect();
    let others: Vec<_> =
        instructions.iter().copied().flat_map(Value::operands).filter_map(Value::as_real).collect();
    let confirm = |(operand, constant): (Value, f64)| {
        let error = intended(constant.abs(), &literals)?.copysign(constant) - constant;
        // The leading part of a constant that is split in two has the rest nearby.
        let is_split = others.iter().any(|other| (other.abs() / error.abs() - 1.0).abs() < 0.01);
        (!is_split).then(|| Rounded { operand, error: operand.ty().real(error) })
    };
    constants.into_iter().filter_map(confirm).collect()
}

impl Emitter<'_> {
    /// Gives a shadow to each rounded constant of `z`. Returns them, since the shadows are for `z` alone.
    pub fn lend_constants(&mut self, z: Value, instructions: &[Value]) -> Vec<Value> {
        let lend = |Rounded { operand, error }| {
            let number = self.with_error(operand, error);
            let none = self.zero_like(number);
            self.shadows.insert(operand, self.traced(Rule::Add, "constant", number, none, none).parts());
            operand
        };
        rounded(z, instructions).into_iter().map(lend).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meaning(constant: f64, source: &str) -> Option<f64> {
        looks_rounded(constant).then(|| intended(constant, &literals(source).collect::<Vec<_>>()))?
    }

    #[test]
    fn a_rounded_constant_stands_for_the_simple_number_that_gives_it() {
        for value in [0.1, 9.81, 1.0 / 3.0, PI / 180.0, 180.0 / PI, 1.0 / 255.0, 6.674e-11] {
            let found = meaning(f64::from(value as f32), "").unwrap();
            assert!((found / value - 1.0).abs() < 1e-15, "{value}");
        }
        assert_eq!(meaning(f64::from(1.234_567_9_f32), "x*1.23456789f+y"), Some(1.234_567_89));
    }

    #[test]
    fn a_constant_that_is_meant_as_it_is_has_no_error() {
        for value in [
            0.5,
            0.375,
            0.1,
            16_777_215.0,
            32767.0 / 32768.0,
            f64::from(f32::EPSILON),
            f64::from(1.234_567_9_f32),
        ] {
            assert_eq!(meaning(value, ""), None, "{value}");
        }
        assert_eq!(meaning(f64::from(LN_2 as f32), "hi = 0x1.62e43p-1;"), None);
        assert_eq!(meaning(f64::from(0.1f32), "a-1.00000001490116119384765625e-1"), None);
    }
}
