//! Computes a tape again for many sets of inputs at once, each in a lane of its own. This file is pure.
//!
//! Only what the inputs reach and something needs is computed, and a value is held only until its last use.

use super::{Departure, step};
use crate::approx::abi::{Kind, Node, NodeId, Op};
use crate::approx::recording::table::Table;

/// How many values may be held at once, in all lanes.
const MOST_VALUES: usize = 32 << 20;
const MOST_LANES: usize = 64;

const IS_NEEDED: u8 = 1;
/// The node is the last to use its first operand, or its second.
const ENDS: [u8; 2] = [2, 4];

/// A plan for replaying one tape, which knows the nodes that are needed and for how long.
pub struct Lanes<'a> {
    nodes: &'a [Node],
    table: &'a Table,
    wanted: &'a [NodeId],
    flags: Vec<u8>,
    /// The most values that one lane holds at once.
    peak: usize,
}

/// Whether a replay can leave the recorded path at this node.
fn is_checked(node: &Node) -> bool {
    let is_division = matches!(node.op(), Op::Div | Op::Rem | Op::UnsignedDiv | Op::UnsignedRem);
    matches!(node.op(), Op::Decision | Op::Pin | Op::Argument) || is_division && !node.kind().is_real()
}

fn operands(node: &Node) -> [usize; 2] {
    if node.op() == Op::Input { [0; 2] } else { [node.a.0 as usize, node.b.0 as usize] }
}

impl<'a> Lanes<'a> {
    /// `wanted` are the nodes whose values a replay gives.
    pub fn new(nodes: &'a [Node], table: &'a Table, wanted: &'a [NodeId]) -> Self {
        let (mut flags, mut live, mut peak) = (vec![0; nodes.len()], wanted.len(), 0);
        wanted.iter().for_each(|&index| flags[index.0 as usize] = IS_NEEDED);
        for (index, node) in nodes.iter().enumerate().rev().filter(|(_, node)| node.is_symbolic != 0) {
            let is_held = flags[index] & IS_NEEDED != 0;
            if is_held || is_checked(node) {
                for (operand, ends) in operands(node).into_iter().zip(ENDS) {
                    if nodes[operand].is_symbolic != 0 && flags[operand] & IS_NEEDED == 0 {
                        flags[operand] |= IS_NEEDED;
                        flags[index] |= ends;
                        live += 1;
                    }
                }
                (peak, live) = (peak.max(live + 1), live - usize::from(is_held));
            }
        }
        Self { nodes, table, wanted, flags, peak }
    }

    /// How many lanes one replay should have at most.
    pub fn width(&self) -> usize {
        (MOST_VALUES / self.peak.max(1)).clamp(1, MOST_LANES)
    }

    /// For each lane, the wanted values. `input` gives an input's value in a lane.
    pub fn replay(
        &self,
        width: usize,
        input: impl Fn(&Node, usize) -> u64,
    ) -> Vec<Result<Vec<u64>, Departure>> {
        let (nodes, mut departures) = (self.nodes, vec![None; width]);
        let (mut values, mut free, mut slots) = (Vec::new(), Vec::new(), vec![0u32; nodes.len()]);
        let [mut a, mut b, mut result] = [(); 3].map(|()| vec![0; width]);
        for (index, (node, &flags)) in nodes.iter().zip(&self.flags).enumerate() {
            if node.is_symbolic == 0 || flags & IS_NEEDED == 0 && !is_checked(node) {
                continue;
            }
            if node.op() == Op::Assign && flags & ENDS[0] != 0 {
                slots[index] = slots[node.a];
                continue;
            }
            for ((operand, lanes), ends) in operands(node).into_iter().zip([&mut a, &mut b]).zip(ENDS) {
                match nodes[operand].is_symbolic {
                    0 => lanes.fill(nodes[operand].value),
                    _ => lanes.copy_from_slice(&values[slots[operand] as usize * width..][..width]),
                }
                free.extend((flags & ends != 0).then(|| slots[operand]));
            }
            match node.op() {
                Op::Input => result.iter_mut().zip(0..).for_each(|(value, lane)| *value = input(node, lane)),
                _ => self.compute(NodeId(index as u32), [&a, &b], &mut result, &mut departures),
            }
            if is_checked(node) && departures.iter().all(Option::is_some) {
                break;
            }
            if flags & IS_NEEDED != 0 {
                slots[index] = free.pop().unwrap_or((values.len() / width) as u32);
                let start = slots[index] as usize * width;
                values.resize(values.len().max(start + width), 0);
                values[start..][..width].copy_from_slice(&result);
            }
        }
        let value = |index: NodeId, lane: usize| match nodes[index] {
            Node { is_symbolic: 0, value, .. } => value,
            _ => values[slots[index] as usize * width + lane],
        };
        let lane = |(departure, lane): (Option<Departure>, usize)| {
            departure.map_or_else(|| Ok(self.wanted.iter().map(|&index| value(index, lane)).collect()), Err)
        };
        departures.into_iter().zip(0..).map(lane).collect()
    }

    fn compute(&self, id: NodeId, [a, b]: [&[u64]; 2], result: &mut [u64], left: &mut [Option<Departure>]) {
        let node = &self.nodes[id];
        let first = [node.a, node.b].map(|operand| self.nodes[operand].value);
        // The program's own value stands where nothing has changed, since it may have been rounded otherwise.
        macro_rules! arithmetic {
            ($operator:tt) => {
                for ((value, &x), &y) in result.iter_mut().zip(a).zip(b) {
                    let computed = (f64::from_bits(x) $operator f64::from_bits(y)).to_bits();
                    *value = if (x ^ first[0]) | (y ^ first[1]) == 0 { node.value } else { computed };
                }
            };
        }
        match (node.op(), node.kind()) {
            (Op::Assign, _) => result.copy_from_slice(a),
            (Op::Add, Kind::F64) => arithmetic!(+),
            (Op::Sub, Kind::F64) => arithmetic!(-),
            (Op::Mul, Kind::F64) => arithmetic!(*),
            (Op::Div, Kind::F64) => arithmetic!(/),
            _ => {
                for (lane, (value, departure)) in result.iter_mut().zip(left).enumerate() {
                    let is_same = departure.is_some() || [a[lane], b[lane]] == first;
                    let stepped =
                        if is_same { Ok(node.value) } else { step(node, id, self.table, a[lane], b[lane]) };
                    *value = stepped.map_err(|reason| *departure = Some(reason)).unwrap_or(node.value);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::approx::fixtures::Sketch;

    #[test]
    fn a_lane_that_leaves_the_path_does_not_stop_the_others() {
        let mut tape = Sketch::new(1.0, 4.0);
        let variable = tape.assign(1, Sketch::X);
        let branch = tape.branch(Op::Less, variable, Sketch::Y);
        let product = tape.compute(Op::Mul, variable, Sketch::Y);
        let wanted = [tape.compute(Op::Add, product, variable)];
        let input = |node: &Node, lane: usize| {
            if node.site == 0 { [1.0, 5.0, 3.0f64][lane].to_bits() } else { node.value }
        };
        let lanes = Lanes::new(&tape.nodes, &tape.table, &wanted).replay(3, input);
        let gives = |number: f64| Ok(vec![number.to_bits()]);
        assert_eq!(lanes, [gives(5.0), Err(Departure::Turn(branch)), gives(15.0)]);
    }
}
