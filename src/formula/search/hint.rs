//! A quick search for one rewritten expression, where only an operation's operands are known.

use super::drawing::{Drawing, Zone};
use super::samples::{Judge, Sample};
use super::{Input, Problem};
use crate::formula::algebra::rewriting::Rewriter;
use crate::formula::numeric::native::{evaluate, evaluate_noisy};
use crate::formula::{Expr, Mpfr, Precision};

const MOST_NODES: usize = 700;
const LARGEST_FORMULA: u32 = 40;
const GUESSES: usize = 600;
const WITNESSES: usize = 12;

/// A form without branches that is accurate where `part` goes wrong with about these operands.
///
/// The variables' values are guessed so as to fit the operands, so the form is no proven repair.
pub fn hint(
    mpfr: Mpfr,
    formula: &Expr,
    part: &Expr,
    operands: [f64; 2],
    precision: Precision,
) -> Option<Expr> {
    let count = formula.variables().into_iter().max().filter(|_| formula.size() <= LARGEST_FORMULA)? + 1;
    let (inputs, observed) = (&vec![Input::Real; count], &[vec![1.0; count]]);
    let problem = Problem { formula, precision, inputs, observed, tolerance: 1.0, seed: 0 };
    let judge = Judge::new(mpfr, &problem);
    let is_wrong = |point: &Vec<f64>| {
        let noisy = evaluate_noisy(part, point, precision);
        let operands = part.operands().iter().map(|operand| evaluate(operand, point, precision));
        operands.clone().all(f64::is_finite) && (noisy.noise > 1e3 || !noisy.value.is_normal())
    };
    // The compiler may have fused the operation, or swapped its operands or their signs.
    let size = operands.iter().map(|operand| operand.abs()).fold(0.0, f64::max).log2();
    let distance = |point: &Vec<f64>| {
        let own = part
            .operands()
            .iter()
            .map(|operand| evaluate(operand, point, precision).abs())
            .fold(0.0, f64::max);
        let extremity = point.iter().map(|value| value.abs().log2().abs()).sum::<f64>() / 8.0;
        extremity + if size.is_finite() { (own.log2() - size).abs() } else { 0.0 }
    };
    let mut guesses: Vec<_> =
        Drawing::new(&problem).draw(Zone::Far, GUESSES).into_iter().filter(is_wrong).collect();
    guesses.sort_by(|one, other| distance(one).total_cmp(&distance(other)));
    let samples =
        guesses.into_iter().take(5 * WITNESSES).filter_map(|point| judge.sample_at(Zone::Home, point));
    let samples: Vec<_> =
        samples.filter(|sample| sample.error > 8.0 && sample.bits.is_some()).take(WITNESSES).collect();
    let forms =
        Rewriter::new(mpfr, precision, MOST_NODES).forms(formula, &samples.first()?.point, samples[0].bits?);
    // The variables may have errors of their own, so a form that is right only for exact ones is no help.
    let is_cured = |form: &Expr, sample: &Sample| {
        let nudged = |index: usize| {
            let mut point = sample.point.clone();
            point[index] *= 1.0 + precision.epsilon();
            evaluate(form, &point, precision)
        };
        (0..count).all(|index| judge.error(sample, nudged(index)) <= 2.0 * judge.goal)
    };
    let is_accurate = |form: &Expr| {
        let cured = samples.iter().filter(|sample| is_cured(form, sample));
        form.size() <= 2 * formula.size() + 8 && 4 * cured.count() >= 3 * samples.len()
    };
    forms.into_iter().filter(is_accurate).min_by_key(|form| form.size() + form.time() / 4)
}
