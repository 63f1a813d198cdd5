//! Names each block of the heap after a pointer to it, and notes what each pointer points to.

use crate::abi::{Kind, Origin};
use crate::blocks::Block;
use crate::memory::{self, Moved, Owner};
use crate::state::State;
use core::num::NonZeroUsize;

/// How many pointers are followed from a block that gets a new name.
const MOST_HOPS: u32 = 2;
/// How many bytes a library may keep in an object's block, such as a list's links or a shared pointer's counts.
const MOST_OVERHEAD: usize = 64;
/// Each block starts at a multiple of this.
const ALIGNMENT: usize = 16;

impl State {
    /// `earlier` is the block that this one replaces, for `realloc`.
    pub fn allocate(&mut self, start: usize, size: usize, earlier: usize) {
        if start == 0 {
            return;
        }
        let unnamed = Block { start, depth: u32::MAX, is_local: true, ..Block::default() };
        let old = self.heap.find(earlier).map_or(unnamed, |block| *block);
        let kept = if start == earlier { old.allocated.min(size) } else { 0 };
        let phase = (kept % old.owner.stride.max(1) as usize) as u32;
        self.memory.reset(start + kept, size - kept, Some(Owner { phase, ..old.owner }));
        if start != earlier {
            self.copy(start, earlier, old.allocated.min(size));
            self.free(earlier);
        }
        *self.heap.slot(start) = Block { start, size, allocated: size, is_piece: false, single: None, ..old };
    }

    /// Names an object after its class, if it is alone in a block that has no name yet.
    pub fn construct(&mut self, start: usize, owner: Owner) {
        let size = owner.stride as usize;
        let mut starts =
            (0..=MOST_OVERHEAD).step_by(ALIGNMENT).map(|it| (start & !(ALIGNMENT - 1)).wrapping_sub(it));
        let found = starts.find_map(|at| self.heap.find(at).copied()).filter(|block| {
            let is_inside = start + size <= block.start + block.size;
            is_inside && block.size <= size + MOST_OVERHEAD && block.owner.first_entry == 0
        });
        if let Some(block) = found {
            *self.heap.slot(block.start) = Block { owner, single: NonZeroUsize::new(start), ..block };
            self.memory.reset(start, size, Some(owner));
        }
    }

    /// Whether a block's one object would lose its fields under this owner, which is then only its base or its header.
    fn would_hide(&self, block: &Block, owner: Owner) -> bool {
        let Some(offset) = block.single.map(|start| start.get() - block.start) else { return false };
        let kind = |of: Owner, at: usize| {
            self.layouts.entries[of.first_entry as usize + at % of.stride as usize].kind
        };
        let differs =
            |at| kind(block.owner, at).is_number() && kind(block.owner, at) != kind(owner, offset + at);
        owner.stride < block.owner.stride || (0..block.owner.stride as usize).any(differs)
    }

    /// Comes as a function returns `start`. If it has cut that from an arena, the piece is a block to be named.
    pub fn cut(&mut self, start: usize) {
        let cutting = core::mem::take(&mut self.thread().cutting);
        let Some(size) = cutting.size_at(start) else { return };
        let old = self.heap.find(start).copied().unwrap_or_default();
        let owner = Owner { first_entry: self.memory.entry(start), ..Owner::default() };
        // A cursor may merely go through an array's rows, and those keep their name if they hold data.
        let is_local = !cutting.is_typed() || old.is_piece;
        *self.heap.slot(start) =
            Block { start, size, owner, depth: u32::MAX, is_local, is_piece: true, single: None, ..old };
    }

    pub fn free(&mut self, start: usize) {
        if let Some(block) = self.heap.find(start) {
            block.start = 0;
            let size = block.allocated;
            self.memory.reset(start, size, Some(Owner::default()));
        }
    }

    /// Comes after the store of a pointer. A caller's name for a block wins over its allocator's.
    /// `hops` counts the blocks through which the pointer was reached.
    pub fn point(&mut self, address: usize, hops: u32) {
        let (entry, target) = (self.entry_at(address), memory::read(address, Kind::Pointer) as usize);
        if self.records && entry.place != 0 {
            self.file().places[entry.place as usize].count += 1;
        }
        let depth = self.thread().depth;
        // Nothing frees a piece, so it lasts until its memory gets another owner.
        if let Some(&mut block) =
            self.heap.find(target).filter(|block| entry.pointee != 0 && depth < block.depth)
            && (!block.is_piece || self.memory.entry(target) == block.owner.first_entry)
        {
            let is_filled = block.owner.first_entry != 0 && self.memory.kind_at(target) != Kind::None;
            // A global or a caller's pointer is a good name already.
            let owner = self.layouts.owner(entry.unit, entry.pointee);
            if (!is_filled || block.is_local || hops > 0) && !self.would_hide(&block, owner) {
                let is_local = self.thread().has_local(address);
                let single = NonZeroUsize::new(target).filter(|_| block.size == owner.stride as usize);
                *self.heap.slot(target) = Block { owner, depth, is_local, single, ..block };
                self.rename(block, owner, hops);
            }
        }
        if self.records && entry.place != 0 && target != 0 {
            for offset in (0..usize::from(entry.reach)).step_by(4) {
                self.link(Origin::Pointer, entry.place.into(), target.wrapping_add(offset));
            }
        }
    }

    /// The values in the block count as read from its old owner and assigned to its new one,
    /// and the blocks that it points to follow it.
    fn rename(&mut self, Block { start, size, owner: earlier, .. }: Block, owner: Owner, hops: u32) {
        let (mut address, mut count, is_named) = (start, 0, earlier.first_entry != 0);
        while is_named && self.records && address < start + size {
            let Some(kind) = self.memory.is_open(address).then(|| self.memory.kind_at(address)) else {
                address = (address + 1).next_multiple_of(memory::PAGE);
                continue;
            };
            if kind.is_number()
                && address + kind.size() <= start + size
                && self.memory.cell(address, kind).holds(address, kind)
            {
                self.moved[count] = Moved { address, shadow: self.memory.cell(address, kind).shadow, kind };
                count += 1;
                let place = self.entry_at(address).place;
                self.file().places[place as usize].reads += 1;
            }
            address += kind.size();
        }
        self.memory.reset(start, size, Some(owner));
        self.put_down(count);
        let layout = &self.layouts.entries[owner.first_entry as usize..][..owner.stride as usize];
        if is_named && hops < MOST_HOPS && layout.iter().any(|entry| entry.pointee != 0) {
            for address in (start..start + size / 8 * 8).step_by(8) {
                let is_block = |state: &mut Self| {
                    state.heap.find(memory::read(address, Kind::Pointer) as usize).is_some()
                };
                if is_block(self) && self.entry_at(address).kind == Kind::Pointer {
                    self.point(address, hops + 1);
                }
            }
        }
    }
}
