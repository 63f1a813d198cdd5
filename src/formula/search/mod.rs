//! The search for an accurate form: it draws samples, gathers candidates where the best so far is wrong,
//! joins them into regimes, and tries the result on fresh samples until none of those objects.

mod candidates;
mod cuts;
mod drawing;
mod hint;
mod regimes;
mod samples;

pub use hint::hint;

use super::numeric::native::evaluate;
use super::{Expr, Mpfr, Piecewise, Precision};
use candidates::Candidates;
use drawing::{Drawing, Zone};
use samples::{Judge, Sample};

/// How many points of each zone choose the form, and how many more try it in each trial.
const TRAINING: [(Zone, usize); 3] = [(Zone::Home, 240), (Zone::Near, 80), (Zone::Far, 200)];
const FRESH: [(Zone, usize); 3] = [(Zone::Home, 700), (Zone::Near, 300), (Zone::Far, 1000)];
const MOST_TRIALS: usize = 8;
/// So many of a trial's objections join the samples.
const MOST_OBJECTIONS: usize = 40;
/// A formula that is wrong by fewer bits at all the run's operands is not the source of an error.
const HARMLESS: f64 = 2.5;

/// What is known of one variable besides its values.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Input {
    #[default]
    Real,
    /// It is converted from an integer type.
    Integer,
    /// It has a name, but only one value.
    Constant,
}

/// A formula, and the operands that it really had.
pub struct Problem<'a> {
    pub formula: &'a Expr,
    pub precision: Precision,
    pub inputs: &'a [Input],
    /// Each has a value for each input.
    pub observed: &'a [Vec<f64>],
    /// The relative error that the result should stay below.
    pub tolerance: f64,
    pub seed: u64,
}

/// A form that is more accurate on the observed operands, and was nowhere notably worse.
pub struct Improvement {
    pub form: Piecewise,
    /// The fresh points on which it was tried last.
    pub tried: Vec<Vec<f64>>,
    /// How many of the first of those are like the observed ones.
    pub typical: usize,
    /// Its fewest correct digits at the observed operands.
    pub digits: u32,
    pub has_series: bool,
}

/// Why the search gave nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Miss {
    /// The formula is accurate, given its operands.
    Accurate,
    NoBetterForm,
    /// What is better on the observed operands is worse on others, and no branch parts them.
    WorseElsewhere,
}

pub fn improve(mpfr: Mpfr, problem: &Problem) -> Result<Improvement, Miss> {
    let (judge, mut drawing) = (Judge::new(mpfr, problem), Drawing::new(problem));
    let mut samples = judge.sample(Zone::Observed, drawing.observed());
    if samples.iter().all(|sample| sample.error < HARMLESS) {
        return Err(Miss::Accurate);
    }
    for (zone, count) in TRAINING {
        samples.extend(judge.sample(zone, drawing.draw(zone, count)));
    }
    samples.extend(judge.sample(Zone::Special, drawing.special()));
    let mut candidates = Candidates::new(&judge);
    candidates.gather(&samples, 10);

    let mut passed = None;
    for trial in 0..MOST_TRIALS {
        let form = regimes::choose(&judge, &candidates, &samples).ok_or(Miss::WorseElsewhere)?;
        if !is_better(&judge, &form, &samples) {
            return passed.ok_or(Miss::NoBetterForm);
        }
        let mut fresh = Vec::from(FRESH.map(|(zone, count)| (zone, drawing.draw(zone, count))));
        fresh.extend([(Zone::Special, drawing.special()), (Zone::Far, drawing.around_limits(&form))]);
        let (worse, inaccurate) = objections(&judge, &form, &fresh);
        if worse.is_empty() {
            let (typical, tried) =
                (fresh[0].1.len(), fresh.into_iter().flat_map(|(_, points)| points).collect());
            let has_series = form.forms().into_iter().any(|piece| candidates.series.contains(piece));
            passed = Some(Improvement {
                digits: digits(&judge, &form, &samples),
                form,
                tried,
                typical,
                has_series,
            });
            // What stays inaccurate after a second look has no better form.
            if inaccurate.is_empty() || trial >= 2 {
                break;
            }
        }
        // A few of the inaccurate ones are enough to move a limit, and more would distort the weights.
        samples.extend(
            worse.into_iter().take(MOST_OBJECTIONS).chain(inaccurate.into_iter().take(MOST_OBJECTIONS / 4)),
        );
        candidates.gather(&samples, 2);
    }
    passed.ok_or(Miss::WorseElsewhere)
}

fn digits(judge: &Judge, form: &Piecewise, samples: &[Sample]) -> u32 {
    let observed = samples.iter().filter(|sample| sample.zone == Zone::Observed && sample.bits.is_some());
    let errors = observed.map(|sample| judge.error(sample, form.evaluate(&sample.point, judge.precision)));
    let relative = (errors.fold(0.0, f64::max).exp2() - 1.0).max(0.25) * judge.precision.epsilon();
    -relative.log10() as u32
}

/// Whether a form takes away a good part of the error at the observed operands.
fn is_better(judge: &Judge, form: &Piecewise, samples: &[Sample]) -> bool {
    let wrong = samples.iter().filter(|sample| sample.zone == Zone::Observed && sample.error >= HARMLESS);
    let gain =
        |sample: &Sample| sample.error - judge.error(sample, form.evaluate(&sample.point, judge.precision));
    let gains: Vec<_> = wrong.map(gain).collect();
    gains.iter().any(|&gain| gain > 2.0) && gains.iter().sum::<f64>() > 0.0
}

/// The fresh points at which a form is notably worse than the original, and those at home where it misses the goal.
fn objections(
    judge: &Judge,
    form: &Piecewise,
    fresh: &[(Zone, Vec<Vec<f64>>)],
) -> (Vec<Sample>, Vec<Sample>) {
    let (mut worse, mut inaccurate) = (Vec::new(), Vec::new());
    for (zone, points) in fresh {
        for point in points {
            let [old, new] =
                [evaluate(judge.formula, point, judge.precision), form.evaluate(point, judge.precision)];
            // The oracle is slow for extreme operands, and not needed where nothing has changed.
            if *zone != Zone::Home && judge.precision.wrong_bits(new, old) < 1.5 {
                continue;
            }
            let Some(sample) = judge.sample_at(*zone, point.clone()) else { continue };
            match judge.error_of(&sample, new, |input| form.form_at(point, judge.precision).contains(input)) {
                error if error > sample.tolerated => worse.push(sample),
                error if error > judge.goal && *zone == Zone::Home => inaccurate.push(sample),
                _ => {}
            }
        }
    }
    (worse, inaccurate)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::numeric::oracle::exact;
    use crate::formula::text::template;

    fn search(formula: &Expr, precision: Precision, observed: &[&[f64]]) -> Result<Piecewise, Miss> {
        let observed: Vec<Vec<_>> =
            observed.iter().map(|point| point.iter().map(|&it| precision.round(it)).collect()).collect();
        let inputs = &vec![Input::Real; observed[0].len()];
        let problem = Problem { formula, precision, inputs, observed: &observed, tolerance: 1e-4, seed: 0 };
        improve(Mpfr::load().unwrap(), &problem).map(|found| found.form)
    }

    #[test]
    fn cancellation_overflow_and_underflow_are_cured_beyond_the_observed_operands() {
        let cases: [(&str, Precision, &[f64], &[f64]); 4] = [
            ("a - sqrt(a * a - 3)", Precision::Double, &[1e9], &[3e10]),
            ("tanh(a) - a", Precision::Single, &[1e-3], &[0.015625]),
            ("exp(a) / (exp(a) + exp(b))", Precision::Double, &[800.0, 801.0], &[1203.0, 1200.0]),
            ("a * b / c", Precision::Double, &[1e-200, 1e-200, 1e-250], &[3e-201, 1e-199, 7e-250]),
        ];
        for (text, precision, seen, unseen) in cases {
            let formula = template(text);
            let form = search(&formula, precision, &[seen]).unwrap();
            let truth = exact(Mpfr::load().unwrap(), &formula, unseen).unwrap().value;
            assert!(precision.wrong_bits(form.evaluate(unseen, precision), truth) < 4.0, "{text}");
        }
    }

    #[test]
    fn what_the_original_gets_right_stays_right() {
        let form = search(&template("hypot(a, 2) - a"), Precision::Double, &[&[1e12]]).unwrap();
        let at = |x| form.evaluate(&[x], Precision::Double);
        assert_eq!([0.0, -1e12, -1e300, f64::NEG_INFINITY].map(at), [2.0, 2e12, 2e300, f64::INFINITY]);
        assert!(at(f64::NAN).is_nan());
    }

    #[test]
    fn a_formula_that_only_exposes_earlier_error_is_left_alone() {
        assert_eq!(
            search(&template("a - b"), Precision::Double, &[&[1.0, 1.0 - 1e-12]]),
            Err(Miss::Accurate)
        );
    }
}
