//! Every variable's gain, from sweeps back over the tape. This file is pure.
//!
//! The gain is the worst output's error over the variable's, if each assignment has an error of its own sign.
//! A sweep gives all derivatives of one sum of an output's numbers. With few numbers each gets its own sweep;
//! otherwise the sums have random signs, and their mean square estimates the same.

use crate::approx::abi::{Mark, Node, Op, direction};
use crate::approx::recording::outputs::Outputs;
use std::collections::BTreeMap;

/// How many nodes all the sweeps may visit, unless that leaves too few.
const WORK: usize = 20_000_000;
const SWEEPS: std::ops::RangeInclusive<usize> = 3..=64;
/// With more outputs than the work allows, neighbours share their sweeps, which can only raise a gain.
const FEWEST_SHARES: usize = 4;

/// Computes the gain of each place. A gain that is not finite is unknown.
pub fn gains(nodes: &[Node], outputs: &Outputs, places: usize, seed: u64) -> Vec<f64> {
    let mut by_output = BTreeMap::<u32, Vec<_>>::new();
    for (mark, &weight) in
        outputs.marks.iter().zip(&outputs.weights).filter(|(mark, weight)| mark.node.0 != 0 && **weight > 0.0)
    {
        by_output.entry(mark.name).or_default().push((mark, weight));
    }
    let (by_output, affordable) = (by_output.into_values().collect::<Vec<_>>(), WORK / nodes.len());
    let shares =
        by_output.chunks(by_output.len().div_ceil((affordable / SWEEPS.start()).max(FEWEST_SHARES)).max(1));
    let sweeps = (affordable / shares.len().max(1)).clamp(*SWEEPS.start(), *SWEEPS.end());
    shares.fold(vec![0.0; places], |worst, share| {
        let gains = gains_of(nodes, &share.concat(), places, sweeps, seed);
        worst
            .into_iter()
            .zip(gains)
            .map(|(worst, gain)| if gain > worst || gain.is_nan() { gain } else { worst })
            .collect()
    })
}

/// The gains for one output, whose numbers come with their weights.
fn gains_of(nodes: &[Node], ends: &[(&Mark, f64)], places: usize, sweeps: usize, seed: u64) -> Vec<f64> {
    let sweeps = sweeps.min(ends.len());
    let (mut squares, mut adjoints) = (vec![0.0; places], vec![0.0; nodes.len()]);
    for sweep in 0..sweeps {
        let signs = seed.wrapping_add(sweep as u64).wrapping_mul(2);
        for (index, (mark, weight)) in ends.iter().enumerate() {
            let share = match sweeps == ends.len() {
                true => f64::from(index == sweep),
                false => direction(signs, index as u64) / (sweeps as f64).sqrt(),
            };
            adjoints[mark.node.0 as usize] += *weight * share;
        }
        for (index, node) in nodes.iter().enumerate().rev() {
            let adjoint = std::mem::take(&mut adjoints[index]);
            if adjoint == 0.0 {
                continue;
            }
            if node.op() == Op::Assign && node.number() != 0.0 {
                squares[node.site as usize] += (adjoint * node.number()).powi(2);
            }
            let slopes = node.slopes(nodes[node.a].number(), nodes[node.b].number());
            for (operand, slope) in
                [node.a, node.b].into_iter().zip(slopes).filter(|&(_, slope)| slope != 0.0)
            {
                adjoints[operand.0 as usize] += adjoint * slope;
            }
        }
    }
    squares.into_iter().map(f64::sqrt).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::approx::abi::Role;
    use crate::approx::fixtures::{Sketch, mark};

    #[test]
    fn cancellation_gives_its_operand_a_large_gain() {
        let mut tape = Sketch::new(101.0, 100.0);
        let operand = tape.assign(1, Sketch::X);
        let difference = tape.compute(Op::Sub, operand, Sketch::Y);
        let node = tape.assign(2, difference);
        tape.assign(3, Sketch::Y);
        let outputs = Outputs::new(&[Mark { node, ..mark(Role::Output, 0, 1.0) }], &tape.nodes, false);
        assert_eq!(gains(&tape.nodes, &outputs, 4, 0), [0.0, 101.0, 1.0, 0.0]);
    }
}
