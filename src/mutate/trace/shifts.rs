//! The distances by which a mutant has moved variables and blocks of memory. A moved address is no
//! difference, since it leads to the same data. No I/O.

use crate::mutate::abi::Event;
use std::collections::{BTreeMap, HashSet};

/// No program has anything at a lower address.
const LOWEST: u64 = 0x40_0000;
/// An address belongs to the nearest block that starts at most this far below it.
const LARGEST_BLOCK: u64 = 1 << 16;

/// What is known of where a mutant keeps the things that the original has elsewhere.
#[derive(Default)]
pub struct Shifts {
    distances: HashSet<u64>,
    /// The original's address of each block, by the mutant's.
    blocks: BTreeMap<u64, u64>,
}

impl Shifts {
    /// Takes note that two addresses are those of one thing.
    pub fn learn(&mut self, original: u64, mutant: u64) {
        if original.min(mutant) >= LOWEST && original.max(mutant) >> 47 == 0 {
            self.distances.extend((original != mutant).then(|| mutant.wrapping_sub(original)));
            self.blocks.insert(mutant, original);
        }
    }

    pub fn any(&self) -> bool {
        !self.distances.is_empty()
    }

    pub fn are_same(&self, original: u64, mutant: u64) -> bool {
        original == mutant
            || original.min(mutant) >= LOWEST && self.distances.contains(&mutant.wrapping_sub(original))
    }

    /// Gives the mutant's event with the original's values for the addresses that have only moved.
    pub fn align(&self, original: &Event, mutant: &Event) -> Event {
        let value = |at: usize| if self.are_same(original.values[at], mutant.values[at]) { original } else { mutant }.values[at];
        Event { values: std::array::from_fn(value), ..*mutant }
    }

    /// Gives the original's address for one of the mutant's.
    pub fn original(&self, address: u64) -> u64 {
        let block = self.blocks.range(address.saturating_sub(LARGEST_BLOCK)..=address).next_back();
        block.map_or(address, |(start, original)| original + (address - start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_address_at_a_known_distance_is_the_same() {
        let mut shifts = Shifts::default();
        shifts.learn(LOWEST, LOWEST + 32);
        assert!(
            shifts.are_same(LOWEST + 5, LOWEST + 37)
                && !shifts.are_same(LOWEST, LOWEST + 1)
                && !shifts.are_same(0, 32)
        );
        assert_eq!([LOWEST + 37, 7].map(|address| shifts.original(address)), [LOWEST + 5, 7]);
    }
}
