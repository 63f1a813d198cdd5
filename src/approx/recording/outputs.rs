//! A run's numeric results, and how far other results are from them. This file is pure.
//!
//! The error is relative, by the 2-norm of each output, and the worst output counts.

use crate::approx::abi::{Kind, Mark, Node, Op, Role, Sign, scramble};
use std::collections::HashMap;

/// A printed column that is this much smaller than the rest is rounding noise, such as a residual.
const NOISE: f64 = 1e-9;
const OTHER_LENGTH: &str = "gave an output of another length";

/// The numbers that a run gave as its results, against which other runs are measured.
pub struct Outputs {
    pub marks: Vec<Mark>,
    /// What each one's error is multiplied by.
    pub weights: Vec<f64>,
    pub is_marked: bool,
    printed: Printed,
}

/// How many numbers and texts a run prints, and a hash of the texts.
#[derive(Default)]
struct Printed {
    count: usize,
    text: u64,
}

pub fn number(mark: &Mark, value: u64) -> f64 {
    Kind::of(mark.kind).number(Sign::of(mark.sign), value)
}

/// The squares of very large or small numbers would not fit, and so those take the slow way.
fn norm(numbers: impl Iterator<Item = f64> + Clone) -> f64 {
    let squares: f64 = numbers.clone().map(|number| number * number).sum();
    if squares.is_normal() { squares.sqrt() } else { numbers.filter(|&x| x != 0.0).fold(0.0, f64::hypot) }
}

fn select(marks: &[Mark], is_marked: bool) -> impl Iterator<Item = &Mark> + Clone {
    marks.iter().filter(move |mark| {
        if is_marked { Role::of(mark.role) == Role::Output } else { Role::of(mark.role) > Role::Output }
    })
}

fn printed(marks: &[Mark]) -> Printed {
    let text = |mark: &Mark| if Role::of(mark.role) == Role::Text { mark.name.into() } else { 1 };
    let add = |all: Printed, mark| Printed { count: all.count + 1, text: scramble(all.text ^ text(mark)) };
    select(marks, false).fold(Printed::default(), add)
}

impl Outputs {
    /// The marked outputs or, without any, all that is printed. With `skips_inputs`, an element that is
    /// still the input does not count.
    pub fn new(marks: &[Mark], nodes: &[Node], skips_inputs: bool) -> Self {
        let (is_marked, printed) = (select(marks, true).next().is_some(), printed(marks));
        let marks: Vec<_> = select(marks, is_marked).copied().collect();
        let counts = |mark: &Mark| {
            Role::of(mark.role) != Role::Text && !(skips_inputs && nodes[mark.node].op() == Op::Input)
        };
        let mut norms: HashMap<u32, f64> = HashMap::new();
        let stretches =
            || marks.chunk_by(|one, other| one.name == other.name && counts(one) == counts(other));
        for stretch in stretches().filter(|stretch| counts(&stretch[0])) {
            let numbers = stretch.iter().map(|mark| number(mark, mark.value));
            let total = norms.entry(stretch[0].name).or_default();
            *total = total.hypot(norm(numbers.filter(|number| number.is_finite())));
        }
        let largest = norms.values().copied().reduce(f64::max).filter(|&norm| norm > 0.0).unwrap_or(1.0);
        let least = if is_marked { 0.0 } else { NOISE * largest };
        let weight = |mark: &Mark| match norms.get(&mark.name) {
            Some(&norm) if counts(mark) => (1.0 / if norm > least { norm } else { largest }).min(f64::MAX),
            _ => 0.0,
        };
        let weights = stretches().flat_map(|stretch| std::iter::repeat_n(weight(&stretch[0]), stretch.len()));
        Self { weights: weights.collect(), marks, is_marked, printed }
    }

    pub fn is_empty(&self) -> bool {
        self.marks.is_empty() || self.is_marked && self.weights.iter().all(|&weight| weight == 0.0)
    }

    fn error(&self, numbers: impl Iterator<Item = f64>) -> f64 {
        let part = |((mark, weight), other): ((&Mark, &f64), f64)| match number(mark, mark.value) {
            right if *weight == 0.0 || right == other || right.is_nan() && other.is_nan() => 0.0,
            right if right.is_finite() && other.is_finite() => (right - other) * weight,
            _ => f64::INFINITY,
        };
        let parts: Vec<_> = self.marks.iter().zip(&self.weights).zip(numbers).map(part).collect();
        let (mut norms, mut rest) = (HashMap::<u32, f64>::new(), &parts[..]);
        for stretch in self.marks.chunk_by(|one, other| one.name == other.name) {
            let total = norms.entry(stretch[0].name).or_default();
            *total = total.hypot(norm(rest.split_off(..stretch.len()).unwrap_or_default().iter().copied()));
        }
        norms.into_values().fold(0.0, f64::max)
    }

    /// The largest real among them, or 0.
    pub fn largest(&self) -> f64 {
        let reals = self.marks.iter().filter(|mark| Kind::of(mark.kind).is_real());
        reals.map(|mark| number(mark, mark.value).abs()).filter(|size| size.is_finite()).fold(0.0, f64::max)
    }

    /// Each number that another run has changed, after the right one. Fails if there are more or fewer.
    pub fn changes(&self, marks: &[Mark]) -> Result<Vec<[f64; 2]>, &'static str> {
        let others = select(marks, self.is_marked);
        if others.clone().count() != self.marks.len() {
            return Err(OTHER_LENGTH);
        }
        let pairs = self
            .marks
            .iter()
            .zip(others)
            .map(|(right, other)| [right, other].map(|mark| number(mark, mark.value)));
        let is_changed = |([right, other], weight): &([f64; 2], &f64)| {
            **weight != 0.0 && right != other && !(right.is_nan() && other.is_nan())
        };
        Ok(pairs.zip(&self.weights).filter(is_changed).map(|(pair, _)| pair).collect())
    }

    /// The error of a replay in which the nodes got these values.
    pub fn error_in(&self, values: &[u64]) -> f64 {
        let value = |mark: &Mark| if mark.node.0 == 0 { mark.value } else { values[mark.node] };
        self.error(self.marks.iter().map(|mark| number(mark, value(mark))))
    }

    /// The error of another run, from its marks. Fails if its output has another length or other text.
    pub fn error_of(&self, marks: &[Mark]) -> Result<f64, &'static str> {
        let others = || select(marks, self.is_marked);
        let Printed { count, text } = printed(marks);
        match () {
            () if others().count() != self.marks.len() || count != self.printed.count => Err(OTHER_LENGTH),
            () if text != self.printed.text => Err("printed other text"),
            () => Ok(self.error(others().map(|mark| number(mark, mark.value)))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::approx::fixtures::mark;

    fn error(right: &[Mark], other: &[Mark]) -> Result<f64, &'static str> {
        Outputs::new(right, &[], false).error_of(other)
    }

    fn array(numbers: [f64; 2]) -> [Mark; 2] {
        numbers.map(|number| mark(Role::Output, 0, number))
    }

    #[test]
    fn the_error_is_relative_to_the_norm_at_any_scale() {
        for scale in [1.0, 1e200, 1e-200] {
            let found = error(&array([3.0 * scale, 4.0 * scale]), &array([3.0 * scale, 5.0 * scale]));
            assert!((found.unwrap() - 0.2).abs() < 1e-12);
        }
    }

    #[test]
    fn other_outputs_do_not_dilute_the_worst() {
        let all = |first: f64| {
            [0, 1, 2, 3].map(|name| mark(Role::Output, name, if name == 0 { first } else { 7.0 }))
        };
        assert_eq!(error(&all(2.0), &all(3.0)), Ok(0.5));
    }

    #[test]
    fn only_a_new_nan_is_an_error() {
        let broken = array([1.0, f64::NAN]);
        assert_eq!(error(&broken, &broken), Ok(0.0));
        assert_eq!(error(&array([1.0, 2.0]), &broken), Ok(f64::INFINITY));
    }

    #[test]
    fn another_length_or_other_text_cannot_be_measured() {
        let right = array([1.0, 2.0]);
        assert!(error(&right, &right[..1]).is_err());
        assert!(error(&[mark(Role::Text, 7, 0.0)], &[mark(Role::Text, 8, 0.0)]).is_err());
    }
}
