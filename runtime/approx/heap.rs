//! Names each block of the heap after a pointer to it, and notes which pointers share a `double`.

use crate::abi::Kind;
use crate::blocks::Block;
use crate::memory::{self, Owner};
use crate::state::State;

impl State {
    /// `earlier` is the block that this one replaces, for `realloc`.
    pub fn allocate(&mut self, start: usize, size: usize, earlier: usize) {
        if start == 0 {
            return;
        }
        let unnamed = Block { start, size: 0, owner: Owner::default(), depth: u32::MAX };
        let old = self.heap.find(earlier).map_or(unnamed, |block| *block);
        let kept = if start == earlier { old.size.min(size) } else { 0 };
        let phase = (kept % old.owner.stride.max(1) as usize) as u32;
        self.memory.reset(start + kept, size - kept, Some(Owner { phase, ..old.owner }));
        if start != earlier {
            self.copy(start, earlier, old.size.min(size));
            self.free(earlier);
        }
        *self.heap.slot(start) = Block { start, size, ..old };
    }

    pub fn free(&mut self, start: usize) {
        if let Some(block) = self.heap.find(start) {
            block.start = 0;
            let size = block.size;
            self.memory.reset(start, size, Some(Owner::default()));
        }
    }

    /// Comes after the store of a pointer. A caller's name for a block wins over its allocator's.
    pub fn point(&mut self, address: usize) {
        let (entry, target) = (self.entry_at(address), memory::read(address, Kind::Pointer) as usize);
        if self.records && entry.place != 0 {
            self.file().places[entry.place as usize].count += 1;
        }
        if entry.pointee == 0 || target == 0 {
            return;
        }
        let (owner, depth) = (self.layouts.owner(entry.unit, entry.pointee), self.thread().depth);
        if let Some(block) = self.heap.find(target).filter(|block| depth < block.depth) {
            let (size, is_named) = (block.size, block.owner.first_entry != 0);
            // Once it holds values, they would lose their shadows.
            if !is_named || self.memory.kind_at(target) == Kind::None {
                *self.heap.slot(target) = Block { start: target, size, owner, depth };
                self.memory.reset(target, size, Some(owner));
            }
        }
        let first = self.layouts.entries[owner.first_entry as usize];
        if self.records && first.kind == Kind::F64 {
            let other = self.entry_at(target);
            if other.kind == Kind::F64 {
                self.unite([first.place, other.place]);
            }
        }
    }

    fn unite(&mut self, places: [u32; 2]) {
        let uses = &mut self.file().places;
        let [one, other] = places.map(|mut place| {
            while uses[place as usize].alias != 0 {
                place = uses[place as usize].alias;
            }
            place
        });
        if one != other {
            uses[one.max(other) as usize].alias = one.min(other);
        }
    }
}
