//! Passes shadows through calls, and knows which functions and blocks a thread is in.

use crate::abi::{Kind, MOST_ARGUMENTS, Op, Sink};
use crate::memory::Owner;
use crate::shadow::Shadow;
use crate::state::{REGION, State};

impl State {
    /// `frame` is 0 for a global.
    pub fn declare(&mut self, start: usize, size: usize, owner: Owner, frame: usize) {
        if frame != 0 {
            self.disown_the_dead();
            let thread = self.thread();
            // An array in a loop is declared again and again.
            if thread.alive == 0 || thread.variables[thread.alive - 1] != [start, size, frame] {
                thread.variables[thread.alive] = [start, size, frame];
                (thread.alive, thread.declared) = (thread.alive + 1, thread.alive + 1);
            }
        }
        self.memory.reset(start, size, Some(owner));
    }

    pub fn disown_the_dead(&mut self) {
        let thread = self.thread();
        for index in thread.alive..core::mem::replace(&mut thread.declared, thread.alive) {
            let [start, size, _] = self.thread().variables[index];
            self.memory.reset(start, size, Some(Owner::default()));
        }
    }

    /// Gives the depth before. Place 0 is a function of a system header, which takes its caller's depth.
    pub fn open(&mut self, place: u32) -> u32 {
        self.step();
        if self.records {
            self.file().places[place as usize].count += 1;
        }
        let (is_region, thread) = (self.orders[place as usize] == REGION, self.thread());
        let before = thread.depth;
        thread.depth += u32::from(place != 0);
        if is_region && thread.region == 0 {
            thread.region = thread.depth;
        }
        before
    }

    /// The result of a call, or of an instruction, that cannot be followed, from its `count` arguments.
    pub fn foreign(&mut self, site: u32, count: usize, kind: Kind, value: u64) -> Shadow {
        let (slots, mut label, mut has_nodes) = (self.thread().slots, 0, false);
        let mut arguments = [Shadow::default(); MOST_ARGUMENTS];
        for (argument, slot) in arguments.iter_mut().zip(&slots[..count]) {
            if slot.kind == Kind::Pointer {
                let held = if slot.value == 0 { Kind::None } else { self.entry_at(slot.value as usize).kind };
                if held.is_number() && held != Kind::I8 {
                    self.escape(site);
                }
                continue;
            }
            *argument = self.unbundle(slot.shadow, site);
            (label, has_nodes) =
                (self.labels.union(label, argument.label()), has_nodes || argument.node() != 0);
        }
        self.reach(label, Sink::Step, site);
        if !has_nodes {
            return Shadow::new(label, 0);
        }
        let mut chain = 0;
        for (&argument, slot) in
            arguments.iter().zip(&slots[..count]).filter(|(_, slot)| slot.kind.is_number())
        {
            let node = self.operand(argument, slot.kind, slot.value);
            chain = self.push(Op::Argument, [slot.kind; 2], site, [node, chain], slot.value);
        }
        if !kind.is_number() {
            self.escape(site);
        }
        Shadow::new(label, self.push(Op::Foreign, [kind; 2], site, [chain, 0], value))
    }
}
