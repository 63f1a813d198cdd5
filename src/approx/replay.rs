//! Computes a tape again with some values changed, which is much cheaper than a run. This file is pure.

use super::abi::{Node, Op};
use super::table::Table;

/// Why a replay stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Departure {
    /// This decision, address or division goes otherwise.
    Turn(usize),
    /// Code that cannot be followed has other arguments.
    Unknown,
}

/// Fills `values`, one for each node. `change` gets each input and assignment with the value that it would have.
///
/// Without a table, the replay keeps to the tape's path whatever its decisions come to.
pub fn replay(
    nodes: &[Node],
    table: Option<&Table>,
    values: &mut Vec<u64>,
    mut change: impl FnMut(&Node, u64) -> u64,
) -> Result<(), Departure> {
    values.resize(nodes.len(), 0);
    for (index, node) in nodes.iter().enumerate().skip(1) {
        let (a, b) = (values[node.a as usize], values[node.b as usize]);
        let is_same = a == nodes[node.a as usize].value && b == nodes[node.b as usize].value;
        let value = match (node.op(), table) {
            (Op::Input | Op::Assign, _) => change(node, if is_same { node.value } else { a }),
            _ if is_same => node.value,
            (Op::Decision, Some(table))
                if table.site(node.site).way(a) == table.site(node.site).way(node.value) =>
            {
                a
            }
            (Op::Decision | Op::Pin, Some(_)) => return Err(Departure::Turn(index)),
            (Op::Argument | Op::Foreign, Some(_)) => return Err(Departure::Unknown),
            (_, Some(_)) => node.apply(a, b).ok_or(Departure::Turn(index))?,
            (_, None) => node.apply(a, b).unwrap_or(node.value),
        };
        values[index] = value;
    }
    Ok(())
}
