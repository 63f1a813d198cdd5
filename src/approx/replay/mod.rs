//! Computes a tape again with some assignments changed, which is much cheaper than a run. This file is pure.

pub mod gain;
pub mod lanes;
pub mod operation;

use super::abi::{Node, Op};
use super::recording::table::Table;

/// Why a replay stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Departure {
    /// This decision, address or division goes otherwise.
    Turn(usize),
    /// Code that cannot be followed has other arguments.
    Unknown,
}

/// The value of the node at `index`, for other operands than it had.
#[inline(always)]
pub fn step(node: &Node, index: usize, table: &Table, a: u64, b: u64) -> Result<u64, Departure> {
    match node.op() {
        Op::Decision if table.site(node.site).way(a) == table.site(node.site).way(node.value) => Ok(a),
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
    for (index, node) in nodes.iter().enumerate().skip(1) {
        let (a, b) = (values[node.a as usize], values[node.b as usize]);
        let is_same = a == nodes[node.a as usize].value && b == nodes[node.b as usize].value;
        let value = if is_same { node.value } else { step(node, index, table, a, b)? };
        values[index] = if node.op() == Op::Assign { change(node, value) } else { value };
    }
    Ok(values)
}
