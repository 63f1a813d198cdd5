//! Passes shadows through calls, and knows which functions and blocks a thread is in.

use crate::abi::{Kind, MOST_ARGUMENTS, Op, Sink};
use crate::memory::Owner;
use crate::state::{REGION, State};
use crate::tape::Shadow;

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
    region: u32,
    /// The instrumented function that returned last.
    pub returned: usize,
    /// The arguments, and then the results.
    pub slots: [Slot; 2 * MOST_ARGUMENTS],
    /// How many variables on the stack have an owner, and how many of those are still alive.
    declared: usize,
    alive: usize,
    /// Each one's start, its size and the top of its frame.
    variables: [[usize; 3]; 1 << 21],
}

impl Thread {
    pub fn is_inside(&self) -> bool {
        self.region != 0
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
