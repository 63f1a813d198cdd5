//! Counts how often each line reads a real. Tuning needs that where memory has no name, as in a list's
//! nodes, and where a long run's sample has missed a variable.

use super::function::Visitor;
use super::layout::place_at;
use super::{Mode, leaves, long};
use crate::approx::recording::table::{Nature, Place};
use crate::llvm::{Block, Opcode, Value};
use std::collections::{HashMap, HashSet};

/// The first load of a real on each line of each block, with the place that counts it.
pub fn places(order: &[Block]) -> HashMap<Value, Place> {
    let mut all = HashMap::new();
    for (index, block) in order.iter().enumerate() {
        let mut lines = HashSet::new();
        let loads = block.instructions().filter(|load| load.is(Opcode::LLVMLoad));
        for load in loads.filter(|load| leaves::kind_of(load.ty()).is_real()) {
            if let Some(at) = load.locations().next().filter(|at| lines.insert(at.line)) {
                all.insert(load, place_at(Nature::Line, index.to_string(), &at));
            }
        }
    }
    all
}

impl Visitor<'_, '_> {
    /// In a summary the line has a counter of its own, so its first executions count in any call.
    pub fn count_line(&mut self, load: Value, place: Place) {
        self.builder().go_before(load);
        let own = matches!(self.unit.mode, Mode::Summarising).then(|| long::Counter::new(self.unit));
        let own = own.map(|counter| counter.step(self.unit, None));
        let (outer, place) = (std::mem::replace(&mut self.unit.guard, own), self.place(place));
        self.unit.hook("count", &[place]);
        self.unit.guard = outer;
    }
}
