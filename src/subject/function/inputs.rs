//! The one rule for which of a function's parameters are inputs. This file is pure.
//!
//! Numbers and arrays of `const` are inputs. Memory that the function can write may be one too, and so may
//! the arrays' length. Of the readings that this leaves, the first that suits the ranges holds.

use super::parameters::{Passing, input_name, length_parameter};
use super::range::{InputRange, one_for_each};
use crate::syntax::signature::Parameter;

/// Whether each input needs a range, which is where the analyses differ.
#[derive(Clone, Copy, PartialEq)]
pub enum Ranges {
    /// Their number then tells how many of the [`writable`] parameters are arrays to fill.
    Required,
    /// Their number then tells nothing of that, so all that can be written is filled. A reference is one number.
    Optional,
}

/// One way to take a signature. Parameters are known by their positions.
pub struct Reading {
    pub inputs: Vec<usize>,
    /// The arrays' length, if there are arrays. It is among the inputs only if there is a range for it.
    pub counter: Option<usize>,
    /// How many of the [`writable`] parameters are inputs.
    pub filled: usize,
}

/// The parameters through which a function can give results that are not integers.
pub fn writable(parameters: &[Parameter]) -> Vec<usize> {
    let is_writable = |parameter: &Parameter| {
        Passing::of(parameter) == Some(Passing::Writable) && !parameter.value.is_integer()
    };
    (0..parameters.len()).filter(|&index| is_writable(&parameters[index])).collect()
}

impl Reading {
    /// The reading that suits the ranges, or else the likeliest. `None` if none has an input.
    pub fn choose(parameters: &[Parameter], ranges: &[InputRange], rule: Ranges) -> Option<Self> {
        let (writable, length, all) =
            (writable(parameters), length_parameter(parameters), 0..parameters.len());
        let is = |passing, index: usize| Passing::of(&parameters[index]) == Some(passing);
        let (mut readings, fills_all) = (Vec::new(), rule == Ranges::Optional);
        for filled in if fills_all { writable.len() } else { 0 }..=writable.len() {
            let is_array = |index: usize| match rule {
                Ranges::Required => is(Passing::Readable, index) || writable[..filled].contains(&index),
                Ranges::Optional => parameters[index].value.is_pointer(),
            };
            let counter = length.filter(|_| all.clone().any(is_array));
            for implied in [None, counter] {
                let is_input = |&index: &usize| {
                    implied != Some(index) && (fills_all || is_array(index) || is(Passing::Value, index))
                };
                readings.push(Self { inputs: all.clone().filter(is_input).collect(), counter, filled });
            }
        }
        // With a length at hand and no other reals, the first pointer is more likely an array than not.
        let is_real = |index: usize| is(Passing::Value, index) && !parameters[index].value.is_integer();
        if length.is_some() && !all.clone().any(|index| is(Passing::Readable, index) || is_real(index)) {
            readings.sort_by_key(|reading| reading.filled == 0);
        }
        readings.retain(|reading| !reading.inputs.is_empty());
        let unnamed = ranges.iter().filter(|range| range.name.is_none()).count();
        let suits = |reading: &Self| {
            let names = reading.names(parameters);
            let open =
                names.iter().filter(|&name| ranges.iter().all(|range| range.name.as_ref() != Some(name)));
            let asks_for_length = reading.counter.is_some_and(|counter| reading.inputs.contains(&counter));
            match rule {
                Ranges::Required => one_for_each(ranges, &names).is_some(),
                Ranges::Optional => !asks_for_length || open.count() <= unnamed,
            }
        };
        let chosen = readings.iter().position(suits).unwrap_or(0);
        readings.into_iter().nth(chosen)
    }

    /// What `--range` calls each input.
    pub fn names(&self, parameters: &[Parameter]) -> Vec<String> {
        self.inputs.iter().map(|&index| input_name(parameters, index)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::function::parameters::tests::signature;

    fn inputs(code: &str, ranges: &[&str], rule: Ranges) -> String {
        let ranges: Vec<_> = ranges.iter().map(|text| text.parse().unwrap()).collect();
        let parameters = signature(code).parameters;
        Reading::choose(&parameters, &ranges, rule).unwrap().names(&parameters).join(" ")
    }

    #[test]
    fn the_length_is_an_input_only_with_a_range_of_its_own() {
        for rule in [Ranges::Required, Ranges::Optional] {
            assert_eq!(inputs("double f(int n, const double *a);", &["1"], rule), "a");
            assert_eq!(inputs("double f(int n, const double *a);", &["1", "2"], rule), "n a");
        }
    }

    #[test]
    fn writable_memory_needs_a_range_to_be_an_input_unless_ranges_are_optional() {
        let code = "void f(double x, double *y);";
        assert_eq!(inputs(code, &["1"], Ranges::Required), "x");
        assert_eq!(inputs(code, &["1", "2"], Ranges::Required), "x y");
        assert_eq!(inputs(code, &["1"], Ranges::Optional), "x y");
    }
}
