//! What the output would be with some `double`s as `float`s, by the tape alone. This file is pure.

use crate::approx::abi::{Kind, Node, Op, PlaceKey};
use crate::approx::recording::lab::Recording;
use std::collections::HashSet;

/// What the tape predicts for a set of `float`s.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    pub error: f64,
    /// Whether a branch would go otherwise, so that the error is a guess.
    pub turns: bool,
}

/// The nodes' values with some places lowered, and whether a branch would turn.
struct Replayed {
    values: Vec<u64>,
    turns: bool,
}

/// As in C, arithmetic is in `float` unless it has a `double` in it.
fn replay(nodes: &[Node], is_lowered: &[bool]) -> Replayed {
    let (mut values, mut is_narrow, mut turns) = (vec![0; nodes.len()], vec![true; nodes.len()], false);
    for (index, node) in nodes.iter().enumerate().skip(1) {
        let Node { a, b, .. } = *node;
        let is_same = values[a] == nodes[a].value && values[b] == nodes[b].value;
        let unchanged = if node.op() == Op::Input { values[a] } else { node.value };
        let value = if is_same { node.value } else { node.apply(values[a], values[b]).unwrap_or(unchanged) };
        is_narrow[index] = match node.op() {
            Op::Assign => is_lowered[node.site as usize],
            Op::Input | Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Neg => {
                a.0 != 0 && is_narrow[a] && is_narrow[b]
            }
            // These take the type of what they meet, and the result of that is rounded.
            Op::Convert | Op::UnsignedConvert => true,
            _ => false,
        };
        let is_conversion = matches!(node.op(), Op::Convert | Op::UnsignedConvert);
        let is_rounded = is_narrow[index] && node.kind() == Kind::F64 && !is_conversion;
        values[index] = if is_rounded { Kind::F32.real(f64::from_bits(value)) } else { value };
        turns |= matches!(node.op(), Op::Decision | Op::Pin) && !is_same;
    }
    Replayed { values, turns }
}

/// Gives the worst estimate over the data sets. `keys` are those of the places that are lowered.
pub fn estimate(recordings: &[&Recording], keys: &HashSet<PlaceKey>) -> Estimate {
    recordings.iter().fold(Estimate::default(), |worst, Recording { tape, outputs, .. }| {
        let is_lowered: Vec<_> = tape.table.places.iter().map(|place| keys.contains(&place.key)).collect();
        let Replayed { values, turns } = replay(tape.nodes(), &is_lowered);
        Estimate { error: worst.error.max(outputs.error_in(&values)), turns: worst.turns || turns }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::approx::fixtures::Sketch;

    #[test]
    fn a_sum_is_rounded_to_float_only_if_both_its_operands_are_floats() {
        let mut sketch = Sketch::new(1.0, 2f64.powi(-30));
        let (x, y) = (sketch.assign(0, Sketch::X), sketch.assign(1, Sketch::Y));
        let sum = sketch.compute(Op::Add, x, y);
        let sums = [[true, false], [true, true]]
            .map(|lowered| f64::from_bits(replay(&sketch.nodes, &lowered).values[sum]));
        assert_eq!(sums, [1.0 + 2f64.powi(-30), 1.0]);
    }
}
