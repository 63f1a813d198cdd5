//! Draws points: like the observed operands, around them, and from all of the type's range.

use super::{Input, Problem};
use crate::formula::numeric::native::evaluate_noisy;
use crate::formula::{Op, Piecewise, Term};
use fastrand::Rng;

const MOST_OBSERVED: usize = 120;
/// Near points lie up to so many binades beyond the observed ones.
const REACH: f64 = 16.0;

/// Where a point comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Zone {
    Observed,
    /// Within the ranges of the observed operands.
    Home,
    Near,
    Far,
    /// Some operand is a zero, an infinity, a NaN or another landmark.
    Special,
}

impl Zone {
    pub fn is_home(self) -> bool {
        matches!(self, Self::Observed | Self::Home)
    }
}

/// The least and the greatest absolute value that a variable had with one sign.
#[derive(Clone, Copy)]
struct Span {
    sign: f64,
    low: f64,
    high: f64,
    /// Whether the variable also was zero or had the other sign, and so can be any smaller.
    reaches_zero: bool,
}

/// A source of points for one problem.
pub struct Drawing<'a> {
    problem: &'a Problem<'a>,
    spans: Vec<Vec<Span>>,
    pub random: Rng,
}

impl<'a> Drawing<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Self {
        let spans = |index: usize| {
            let values =
                problem.observed.iter().map(move |point| point[index]).filter(|value| value.is_finite());
            let span = |sign: f64| {
                let sizes = values.clone().map(|value| value * sign).filter(|size| *size > 0.0);
                let reaches_zero = values.clone().any(|value| value * sign <= 0.0);
                Some(Span {
                    sign,
                    low: sizes.clone().reduce(f64::min)?,
                    high: sizes.reduce(f64::max)?,
                    reaches_zero,
                })
            };
            [1.0, -1.0].into_iter().filter_map(span).collect()
        };
        Self {
            problem,
            spans: (0..problem.inputs.len()).map(spans).collect(),
            random: Rng::with_seed(problem.seed),
        }
    }

    /// The observed points that are likely to be worst, and some others.
    pub fn observed(&mut self) -> Vec<Vec<f64>> {
        let Problem { formula, precision, observed, .. } = self.problem;
        let mut rated: Vec<_> = observed
            .iter()
            .map(|point| (evaluate_noisy(formula, point, *precision).noise.abs(), point))
            .collect();
        self.random.shuffle(&mut rated);
        let others = rated.split_off(rated.len().saturating_sub(MOST_OBSERVED * 3 / 4));
        // A NaN sorts above all, and stands for an overflow. Those must not crowd out the rest.
        rated.sort_by(|one, other| other.0.total_cmp(&one.0));
        let (lost, noisy): (Vec<_>, Vec<_>) = rated.into_iter().partition(|(noise, _)| !noise.is_finite());
        let worst = [lost, noisy].into_iter().flat_map(|points| points.into_iter().take(MOST_OBSERVED / 8));
        worst.chain(others).map(|(_, point)| point.clone()).collect()
    }

    fn any_observed(&mut self) -> Vec<f64> {
        self.problem.observed[self.random.usize(..self.problem.observed.len())].clone()
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        let share = self.random.f64();
        low * (1.0 - share) + high * share
    }

    /// A factor that may be very near 1.
    fn almost_one(&mut self) -> f64 {
        1.0 + self.between(-self.problem.precision.bits(), -1.0).exp2().copysign(self.random.f64() - 0.5)
    }

    /// Gives a point's low bits values of their own, which `exp2` of a large exponent would leave alike.
    fn power_of_two(&mut self, low: f64, high: f64) -> f64 {
        self.between(low, high).exp2() * (1.0 + self.random.f64() * 1e-12)
    }

    fn within_span(&mut self, index: usize, is_uniform: bool) -> f64 {
        let Some(Span { sign, low, high, reaches_zero }) = self.random.choice(self.spans[index].clone())
        else {
            return 0.0;
        };
        let least = if reaches_zero && self.random.bool() {
            (low * 1e-18).max(self.problem.precision.smallest())
        } else {
            low
        };
        sign * if is_uniform {
            self.between(low, high)
        } else {
            self.power_of_two(least.log2(), high.log2()).clamp(least, high)
        }
    }

    fn anywhere(&mut self, earlier: &[f64]) -> f64 {
        let precision = self.problem.precision;
        let size = match self.random.u8(..10) {
            0 if !earlier.is_empty() => earlier[self.random.usize(..earlier.len())] * self.almost_one(),
            1 => self.almost_one(),
            2..=4 => self.power_of_two(-4.0, 11.0),
            5 | 6 => self.power_of_two(-1.3 * precision.bits(), 1.3 * precision.bits()),
            _ => self.power_of_two(precision.smallest().log2(), precision.largest().log2()),
        };
        if self.random.u8(..3) == 0 { -size } else { size }
    }

    fn point(&mut self, zone: Zone) -> Vec<f64> {
        let (mut point, way) = (self.any_observed(), self.random.u8(..8));
        let common = match zone {
            Zone::Home => self.almost_one(),
            _ => self.power_of_two(-REACH, REACH),
        };
        for index in 0..point.len() {
            point[index] = match (zone, way) {
                // One factor for all keeps operands that cancel close to each other.
                (Zone::Home, 0) | (Zone::Near, 0 | 1) => point[index] * common,
                (Zone::Home, _) => self.within_span(index, way == 1),
                (Zone::Near, _) => self.within_span(index, false) * self.power_of_two(-REACH, REACH),
                (_, 0 | 1) if point.len() > 1 && self.random.bool() => point[index],
                _ => self.anywhere(&point[..index]),
            };
        }
        self.possible(point)
    }

    /// The nearest point that the variables' types allow.
    fn possible(&self, point: Vec<f64>) -> Vec<f64> {
        let Problem { precision, inputs, observed, .. } = self.problem;
        let value = |((value, input), first): ((f64, &Input), &f64)| match input {
            Input::Constant => *first,
            Input::Integer if value.abs() < 9e18 => precision.round(value.round() + 0.0),
            Input::Integer => *first,
            Input::Real => precision.round(value),
        };
        point.into_iter().zip(*inputs).zip(&observed[0]).map(value).collect()
    }

    pub fn draw(&mut self, zone: Zone, count: usize) -> Vec<Vec<f64>> {
        (0..count).map(|_| self.point(zone)).collect()
    }

    /// Each landmark in each variable, and each two of the chief ones in each two variables.
    pub fn special(&mut self) -> Vec<Vec<f64>> {
        let (count, precision) = (self.spans.len(), self.problem.precision);
        let (largest, smallest) = (precision.largest(), precision.smallest());
        let chief = [0.0, f64::INFINITY, f64::NEG_INFINITY];
        let others = [f64::NAN, -0.0, 1.0, -1.0, largest, -largest, smallest, -smallest];
        let mut changes = Vec::new();
        for index in 0..count {
            changes.extend(chief.iter().chain(&others).map(|&value| vec![(index, value)]));
            for (other, value) in
                (0..index).filter(|_| count <= 6).flat_map(|other| chief.map(|value| (other, value)))
            {
                changes.extend(chief.map(|own| vec![(index, own), (other, value)]));
            }
        }
        changes.extend(
            chief.iter().chain(&others).map(|&value| (0..count).map(|index| (index, value)).collect()),
        );
        // Each starts from the same point every time, so that what has passed once does not object later.
        let changed = |change: Vec<(usize, f64)>| {
            let mut point = self.problem.observed[0].clone();
            change.into_iter().for_each(|(index, value)| point[index] = value);
            self.possible(point)
        };
        changes.into_iter().map(changed).collect()
    }

    /// Points on both sides of each limit that a form puts on a variable, where it is likeliest to be wrong.
    pub fn around_limits(&mut self, form: &Piecewise) -> Vec<Vec<f64>> {
        let mut points = Vec::new();
        for test in form.tests() {
            let is_absolute = test.feature.op() == Some(Op::Fabs);
            let tested = if is_absolute { &test.feature.operands()[0] } else { &test.feature };
            let &Term::Variable(index) = tested.term() else { continue };
            for turn in 0..80 {
                let mut point = self.point(if turn % 2 == 0 { Zone::Home } else { Zone::Far });
                let factor = if turn < 40 { self.almost_one() } else { self.power_of_two(-4.0, 4.0) };
                let size =
                    if test.limit == 0.0 { self.problem.precision.smallest() * 16.0 } else { test.limit };
                point[index] = size
                    * factor
                    * if (is_absolute || test.limit == 0.0) && self.random.bool() { -1.0 } else { 1.0 };
                points.push(self.possible(point));
            }
        }
        points
    }
}
