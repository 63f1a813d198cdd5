//! Computes a tape again with some assignments changed, which is much cheaper than a run. This file is pure.

pub mod gain;
pub mod lanes;
pub mod operation;

use super::abi::{Node, NodeId, Op};
use super::recording::table::{SiteId, Table};

/// Why a replay stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Departure {
    /// This decision, address or division goes otherwise.
    Turn(NodeId),
    /// Code that cannot be followed has other arguments.
    Unknown,
}

pub fn numbered(nodes: &[Node]) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> {
    nodes.iter().enumerate().map(|(index, node)| (NodeId(index as u32), node))
}

/// The value of the node at `index`, for other operands than it had.
#[inline(always)]
pub fn step(node: &Node, index: NodeId, table: &Table, a: u64, b: u64) -> Result<u64, Departure> {
    match node.op() {
        Op::Decision if table.site(SiteId(node.site)).way(a) == table.way_of(node).index => Ok(a),
        Op::Decision | Op::Pin => Err(Departure::Turn(index)),
        Op::Argument | Op::Foreign => Err(Departure::Unknown),
        Op::Input => Ok(a),
        _ => node.apply(a, b).ok_or(Departure::Turn(index)),
    }
}

/// Computes a new value for each node. `change` gets each assignment with the value that it would have.
pub fn replay(
    nodes: &[Node],
    table: &Table,
    mut change: impl FnMut(&Node, u64) -> u64,
) -> Result<Vec<u64>, Departure> {
    let mut values = vec![0; nodes.len()];
    for (index, node) in numbered(nodes).skip(1) {
        let (a, b) = (values[node.a], values[node.b]);
        let is_same = a == nodes[node.a].value && b == nodes[node.b].value;
        let value = if is_same { node.value } else { step(node, index, table, a, b)? };
        values[index.0 as usize] = if node.op() == Op::Assign { change(node, value) } else { value };
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::approx::fixtures::Sketch;

    #[test]
    fn a_change_spreads_until_it_turns_a_branch() {
        let mut tape = Sketch::new(1.0, 4.0);
        let variable = tape.assign(1, Sketch::X);
        let product = tape.compute(Op::Mul, variable, Sketch::Y);
        let branch = tape.branch(Op::Less, variable, Sketch::Y);
        let with = |number: f64| {
            replay(&tape.nodes, &tape.table, |_, _| number.to_bits())
                .map(|values| f64::from_bits(values[product]))
        };
        assert_eq!(with(3.0), Ok(12.0));
        assert_eq!(with(5.0), Err(Departure::Turn(branch)));
    }
}
