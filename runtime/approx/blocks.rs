//! The table of the program's blocks on the heap.

use crate::memory::Owner;
use core::num::NonZeroUsize;

const BLOCKS: usize = 65521;

/// One allocation, or a piece that an arena has cut from one, with the variable that it is named after.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Block {
    pub start: usize,
    pub size: usize,
    /// What `free` releases, which for an arena's first piece is all of the arena.
    pub allocated: usize,
    pub is_piece: bool,
    pub owner: Owner,
    /// Where its object starts, if it holds just one. The owner describes that object.
    pub single: Option<NonZeroUsize>,
    /// The depth of the call that named it.
    pub depth: u32,
    /// Whether that name is a local variable's, and so ends with the call.
    pub is_local: bool,
}

/// The blocks that the program has allocated. One that a later block pushes out of this table keeps its
/// name, but cannot get another.
#[repr(C)]
pub struct Heap([Block; BLOCKS]);

impl Heap {
    pub fn slot(&mut self, start: usize) -> &mut Block {
        &mut self.0[start / 16 % BLOCKS]
    }

    pub fn find(&mut self, start: usize) -> Option<&mut Block> {
        Some(self.slot(start)).filter(|block| start != 0 && block.start == start)
    }
}
