//! What the runtime keeps for each thread.

use crate::abi::{Kind, MOST_ARGUMENTS};
use crate::arenas::Cutting;
use crate::shadow::Shadow;

/// An argument or a result on its way through a call. Uninstrumented code passes no shadow, so the
/// value is there to tell whether the shadow is still about it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Slot {
    pub shadow: Shadow,
    pub value: u64,
    pub kind: Kind,
}

/// What the runtime knows of one thread: its open regions, its call slots and its stack variables.
#[repr(C)]
pub struct Thread {
    /// Of open functions and blocks.
    pub depth: u32,
    /// The depth at which the request's region was opened, or 0.
    pub region: u32,
    /// The instrumented function that returned last.
    pub returned: usize,
    /// The arguments, and then the results.
    pub slots: [Slot; 2 * MOST_ARGUMENTS],
    pub cutting: Cutting,
    /// How many variables on the stack have an owner, and how many of those are still alive.
    pub declared: usize,
    pub alive: usize,
    /// Each one's start, its size and the top of its frame.
    pub variables: [[usize; 3]; 1 << 21],
}

impl Thread {
    pub fn is_inside(&self) -> bool {
        self.region != 0
    }

    /// Whether an address is in the frame of the innermost function that has variables.
    pub fn has_local(&self, address: usize) -> bool {
        let here = core::ptr::from_ref(core::hint::black_box(&address)) as usize;
        self.alive > 0 && (here..self.variables[self.alive - 1][2]).contains(&address)
    }

    /// Also closes what an exception or an early `return` left open.
    pub fn close_to(&mut self, depth: u32) {
        self.depth = depth;
        if self.region > depth {
            self.region = 0;
        }
    }

    /// The frames up to this one have ended. Their variables keep their shadows for now, since a small
    /// struct that is returned is read from there.
    pub fn end_frames(&mut self, top: usize) {
        while self.alive > 0 && self.variables[self.alive - 1][2] <= top {
            self.alive -= 1;
        }
    }

    pub fn take(&mut self, index: usize, value: u64) -> Shadow {
        let slot = &mut self.slots[index];
        if slot.value == value { core::mem::take(&mut slot.shadow) } else { Shadow::default() }
    }
}
