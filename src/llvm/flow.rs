//! The order of a function's blocks, and its loops.

use super::{Block, Value};
use std::collections::{HashMap, HashSet};

/// The reachable blocks, each before those that it dominates.
pub fn order(function: Value) -> Vec<Block> {
    let mut seen = HashSet::from([function.entry()]);
    let mut path = vec![(function.entry(), function.entry().successors())];
    let mut finished = Vec::new();
    while let Some((block, successors)) = path.last_mut() {
        match successors.pop() {
            Some(next) if seen.insert(next) => path.push((next, next.successors())),
            Some(_) => {}
            None => {
                finished.push(*block);
                path.pop();
            }
        }
    }
    finished.reverse();
    finished
}

/// The blocks of each loop, given the function's [`order`].
pub fn loops(order: &[Block]) -> Vec<HashSet<Block>> {
    let rank: HashMap<Block, usize> = order.iter().copied().zip(0..).collect();
    let mut predecessors = vec![Vec::new(); order.len()];
    for (from, block) in order.iter().enumerate() {
        block.successors().iter().for_each(|to| predecessors[rank[to]].push(from));
    }
    let body = |header: usize| {
        let later = |block: usize| predecessors[block].iter().copied().filter(move |&from| from >= header);
        let mut pending: Vec<usize> = later(header).collect();
        let mut body = HashSet::from([order[header]]);
        pending.first()?;
        while let Some(block) = pending.pop() {
            if body.insert(order[block]) {
                pending.extend(later(block));
            }
        }
        Some(body)
    };
    (0..order.len()).filter_map(body).collect()
}

/// The smallest of the [`loops`] that holds a block.
pub fn innermost(loops: &[HashSet<Block>], block: Block) -> Option<&HashSet<Block>> {
    loops.iter().filter(|body| body.contains(&block)).min_by_key(|body| body.len())
}

/// Whether one of the [`loops`] holds another.
pub fn has_inner(loops: &[HashSet<Block>], body: &HashSet<Block>) -> bool {
    loops.iter().any(|inner| inner.len() < body.len() && inner.is_subset(body))
}

/// Dominance says which blocks must run before which.
pub struct Dominance {
    rank: HashMap<Block, usize>,
    /// By rank, each block's nearest dominator.
    parent: Vec<usize>,
}

impl Dominance {
    pub fn new(order: &[Block]) -> Self {
        const UNKNOWN: usize = usize::MAX;
        let rank: HashMap<Block, usize> = order.iter().copied().zip(0..).collect();
        let mut parent = vec![UNKNOWN; order.len()];
        parent[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (from, block) in order.iter().enumerate() {
                for to in block.successors().iter().map(|to| rank[to]) {
                    let (mut a, mut b) = (from, if parent[to] == UNKNOWN { from } else { parent[to] });
                    while a != b {
                        if a > b { a = parent[a] } else { b = parent[b] }
                    }
                    changed |= std::mem::replace(&mut parent[to], a) != a;
                }
            }
        }
        Self { rank, parent }
    }

    pub fn holds(&self, earlier: Block, later: Block) -> bool {
        let (Some(&earlier), Some(&(mut at))) = (self.rank.get(&earlier), self.rank.get(&later)) else {
            return false;
        };
        while at > earlier {
            at = self.parent[at];
        }
        at == earlier
    }
}
