//! Notes each pair of a pointer or an instruction and a place that it has reached, once.

use crate::abi::{Link, MOST_LINKS, Origin, scramble};
use crate::state::State;

/// The table that finds a link is never more than half full.
pub const SLOTS: usize = 2 * MOST_LINKS;

impl State {
    pub fn link(&mut self, origin: Origin, from: u64, address: usize) {
        let link = Link { from, place: self.entry_at(address).place, origin: origin as u32 };
        let count = self.file().header.links;
        if link.place == 0 || count as usize >= MOST_LINKS {
            return;
        }
        let mut slot = scramble(from.rotate_left(32) ^ u64::from(link.place)) as usize % SLOTS;
        while let Some(known) = self.linked[slot].checked_sub(1) {
            if self.file().links[known as usize] == link {
                return;
            }
            slot = (slot + 1) % SLOTS;
        }
        self.linked[slot] = count + 1;
        self.file().links[count as usize] = link;
        self.file().header.links += 1;
    }
}
