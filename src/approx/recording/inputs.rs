//! A run's marked inputs: their elements, their ranges, and the errors that they may carry. This file is pure.

use crate::approx::abi::{Kind, Mark, Role, Sign};
use crate::approx::options::Settings;
use crate::subject::Range;
use std::collections::BTreeMap;

/// One number of a marked input.
pub struct Element {
    pub group: usize,
    /// Its position within its group.
    pub index: usize,
    pub kind: Kind,
    pub sign: Sign,
    pub value: u64,
    /// The error that it carries, by its index among the sources.
    pub source: Option<usize>,
}

/// A group holds all the elements that are marked with one name.
pub struct Group {
    pub name: String,
    pub is_constant: bool,
    pub range: Option<Range>,
    pub count: usize,
    /// The largest magnitude, or 1 if all are zero.
    pub scale: f64,
}

/// All the inputs that a run marked, and the sources of error among them.
#[derive(Default)]
pub struct Inputs {
    /// In the order in which they were marked.
    pub elements: Vec<Element>,
    pub groups: Vec<Group>,
    /// The names of the errors.
    pub sources: Vec<String>,
}

/// The elements of a longer array share one error despite `--each`, or the analysis would take too long.
pub const MOST_SEPARATE_ERRORS: usize = 1024;

impl Element {
    pub fn number(&self, value: u64) -> f64 {
        self.kind.number(self.sign, value)
    }

    /// Its value `v` read as `v * (1 - error)`.
    pub fn with_error(&self, error: f64) -> u64 {
        self.kind.nearest(self.sign, self.number(self.value) * (1.0 - error))
    }
}

impl Inputs {
    pub fn new(marks: &[Mark], names: &[String], settings: &Settings) -> Self {
        let (mut inputs, mut groups, mut sources) = (Self::default(), BTreeMap::new(), BTreeMap::new());
        let marks = || marks.iter().filter(|mark| Role::of(mark.role) < Role::Output);
        for mark in marks() {
            let group = *groups.entry(mark.name).or_insert_with(|| {
                let name = names.get(mark.name as usize).filter(|name| !name.is_empty());
                let name = name.map_or("input", String::as_str);
                let (is_constant, range) = (Role::of(mark.role) == Role::Constant, settings.range_of(name));
                inputs.groups.push(Group { name: name.into(), is_constant, range, count: 0, scale: 0.0 });
                inputs.groups.len() - 1
            });
            let Group { count, scale, .. } = &mut inputs.groups[group];
            let (kind, sign, value) = (Kind::of(mark.kind), Sign::of(mark.sign), mark.value);
            inputs.elements.push(Element { group, index: *count, kind, sign, value, source: None });
            *count += 1;
            let size = kind.number(sign, value).abs();
            *scale = scale.max(if size.is_finite() { size } else { 0.0 });
        }
        inputs.groups.iter_mut().filter(|group| group.scale == 0.0).for_each(|group| group.scale = 1.0);
        for (ordinal, mark) in marks().enumerate() {
            let Element { group, index, .. } = inputs.elements[ordinal];
            let Group { name, count, is_constant, .. } = &inputs.groups[group];
            if Role::of(mark.role) != Role::Precise && !settings.precise.contains(name) {
                let is_separate =
                    settings.each.contains(name) && *count <= MOST_SEPARATE_ERRORS && !is_constant;
                let next = sources.len();
                let source = *sources.entry((group, is_separate.then_some(index))).or_insert(next);
                if source == next {
                    inputs.sources.push(if is_separate { inputs.name(ordinal) } else { name.clone() });
                }
                inputs.elements[ordinal].source = Some(source);
            }
        }
        inputs
    }

    pub fn name(&self, ordinal: usize) -> String {
        let element = &self.elements[ordinal];
        match &self.groups[element.group] {
            Group { name, count: 2.., is_constant: false, .. } => format!("{name}[{}]", element.index),
            Group { name, .. } => name.clone(),
        }
    }

    pub fn values(&self) -> Vec<u64> {
        self.elements.iter().map(|element| element.value).collect()
    }

    /// The values when one source has this error.
    pub fn with_error(&self, source: usize, error: f64) -> Vec<u64> {
        let value = |element: &Element| match element.source == Some(source) {
            true => element.with_error(error),
            false => element.value,
        };
        self.elements.iter().map(value).collect()
    }

    /// The numbers that a search for another path may give an element.
    pub fn bounds(&self, ordinal: usize) -> Range {
        let element = &self.elements[ordinal];
        let (low, high) = match element.kind {
            Kind::F32 => (f32::MIN.into(), f32::MAX.into()),
            Kind::F64 | Kind::F80 => (f64::MIN, f64::MAX),
            kind => (kind.range(element.sign).0 as f64, kind.range(element.sign).1 as f64),
        };
        let (group, first) = (&self.groups[element.group], element.number(element.value));
        let within =
            |range: Range| Range { low: range.low.clamp(low, high), high: range.high.clamp(low, high) };
        if group.is_constant {
            Range { low: first, high: first }
        } else {
            group.range.map_or(Range { low, high }, within)
        }
    }

    /// The value within its bounds that is nearest to a number.
    pub fn nearest(&self, ordinal: usize, number: f64) -> u64 {
        let (element, Range { low, high }) = (&self.elements[ordinal], self.bounds(ordinal));
        element.kind.nearest(element.sign, number.max(low).min(high))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::approx::fixtures::{mark, settings};

    /// The array `a` is 2, -8, and the precise `n` is 5.
    fn inputs(settings: &Settings) -> Inputs {
        let marks = [mark(Role::Input, 0, 2.0), mark(Role::Input, 0, -8.0), mark(Role::Precise, 1, 5.0)];
        Inputs::new(&marks, &["a".into(), "n".into()], settings)
    }

    #[test]
    fn an_array_shares_one_error_and_a_precise_input_has_none() {
        let inputs = inputs(&settings());
        assert_eq!(inputs.sources, ["a"]);
        assert_eq!(inputs.with_error(0, 0.5), [1.0, -4.0, 5.0].map(f64::to_bits));
        assert_eq!(inputs.groups[0].scale, 8.0);
    }

    #[test]
    fn each_gives_every_element_an_error() {
        assert_eq!(inputs(&Settings { each: vec!["a".into()], ..settings() }).sources, ["a[0]", "a[1]"]);
    }

    #[test]
    fn a_range_bounds_only_the_input_that_it_names() {
        let inputs = inputs(&Settings { ranges: vec!["a=0:3".parse().unwrap()], ..settings() });
        assert_eq!([0, 2].map(|ordinal| f64::from_bits(inputs.nearest(ordinal, 7.0))), [3.0, 7.0]);
    }
}
