//! Loads, stores and copies: where a value becomes a variable's, and is disturbed if errflow asks for that.

use crate::abi::{self, Disturbance, Kind, NodeId, Op, Sign, Sink};
use crate::layout::Entry;
use crate::memory::{self, Moved};
use crate::shadow::Shadow;
use crate::state::State;

type Change = fn(&mut State, &Disturbance, Kind, Sign, u64) -> u64;

impl State {
    #[inline]
    pub fn entry_at(&mut self, address: usize) -> Entry {
        self.layouts.entries[self.memory.entry(address) as usize]
    }

    /// The disturbance with this number, if it applies here.
    #[inline]
    pub fn disturbance(&mut self, number: u32) -> Option<&'static Disturbance> {
        let order = self.disturbances().get((number as usize).wrapping_sub(1))?;
        (self.request().region.0 == 0 || self.thread().is_inside()).then_some(order)
    }

    /// What becomes of a value that is assigned.
    #[inline]
    pub fn nudged(&mut self, order: &Disturbance, kind: Kind, sign: Sign, value: u64) -> u64 {
        let (seed, count) = (self.request().seed, &mut self.file().header.disturbed);
        let new = match () {
            () if order.bits != 0 && kind.is_real() => {
                abi::shorten(f64::from_bits(value), order.bits as u32).to_bits()
            }
            () if order.error != 0.0 => kind.nudge(sign, value, order.error * abi::direction(seed, *count)),
            () => return value,
        };
        *count += 1;
        new
    }

    /// What becomes of an integer that is read.
    #[inline]
    pub fn flipped(&mut self, order: &Disturbance, kind: Kind, sign: Sign, value: u64) -> u64 {
        if order.flips == 0.0 || kind.is_real() {
            return value;
        }
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let random = abi::scramble(self.random);
        if ((random >> 11) as f64) >= order.flips * (1u64 << 53) as f64 {
            return value;
        }
        self.file().header.disturbed += 1;
        value ^ 1 << if sign == Sign::Boolean { 0 } else { random % u64::from(kind.bits()) }
    }

    #[inline]
    fn change(&mut self, address: usize, kind: Kind, entry: Entry, change: Change) {
        if let Some(order) = self.disturbance(self.orders[entry.place as usize]) {
            let old = memory::read(address, kind);
            let new = change(self, order, kind, entry.sign, old);
            if new != old {
                memory::write(address, kind, new);
            }
        }
    }

    /// The value at `address` becomes that of the variable at `entry`.
    #[inline]
    fn assign(&mut self, address: usize, kind: Kind, entry: Entry, shadow: Shadow) -> Shadow {
        if entry.place == 0 {
            return shadow;
        }
        self.change(address, kind, entry, Self::nudged);
        if !self.records {
            return shadow;
        }
        let used = &mut self.file().places[entry.place as usize];
        used.count += 1;
        // One reason is enough, and labels stay few without the counters.
        let is_settled = used.sinks[..Sink::Step as usize].iter().any(|&site| site != 0);
        let named = if is_settled { 0 } else { self.labels.of(entry.place) };
        let (label, mut node) = (self.labels.union(shadow.label(), named), shadow.node());
        if node != 0 || kind.is_real() {
            node = self.push(Op::Assign, [kind; 2], entry.place, [node, 0], memory::read(address, kind));
            self.note_last(entry.place, node);
        }
        Shadow::new(label, node)
    }

    pub fn note_last(&mut self, place: u32, node: u32) {
        let file = self.file();
        if file.nodes[node as usize].is_symbolic != 0 {
            file.places[place as usize].last = NodeId(node);
        }
    }

    /// Whether an integer of `size` bytes there is really several smaller values.
    #[inline]
    fn is_packed(&mut self, address: usize, kind: Kind, size: usize, entry: Entry) -> bool {
        if size != kind.size() || kind.is_real() || size == entry.kind.size() {
            return size != kind.size();
        }
        let held = if entry.place == 0 { self.memory.kind_at(address) } else { entry.kind };
        held != Kind::None && held.size() < size
    }

    /// Comes before the program's load.
    #[inline]
    pub fn load(&mut self, address: usize, kind: Kind, size: usize) -> Shadow {
        let entry = self.entry_at(address);
        self.note_read_in_child(entry.place);
        if !self.records && self.orders[entry.place as usize] == 0 {
            return Shadow::default();
        }
        if self.is_packed(address, kind, size, entry) {
            return if self.records { Shadow::bundle(address, size) } else { Shadow::default() };
        }
        if entry.kind != kind && self.records && self.memory.is_part(address, kind) {
            self.escape(1);
        }
        let shadow = self.take(address, address, kind, entry);
        self.memory.cell(address, kind).set(address, kind, shadow);
        shadow
    }

    /// The shadow that `source` has for the value that is now at `address`. A value that the variable
    /// got unseen, from an initialiser or a library, counts as assigned now.
    #[inline]
    fn take(&mut self, source: usize, address: usize, kind: Kind, entry: Entry) -> Shadow {
        let cell = *self.memory.cell(source, kind);
        let shadow = match cell.holds(address, kind) {
            false => self.assign(address, kind, entry, Shadow::default()),
            true if cell.kind().is_real() == kind.is_real() || !self.records => cell.shadow,
            true => {
                self.reach(cell.shadow.label(), Sink::Step, 1);
                let operand = (cell.shadow, 0);
                self.operate(Op::Reinterpret, [kind, cell.kind()], 0, &[operand], memory::read(address, kind))
            }
        };
        if self.records {
            self.file().places[entry.place as usize].reads += 1;
        }
        self.change(address, kind, entry, Self::flipped);
        shadow
    }

    /// Comes after the program's store.
    #[inline]
    pub fn store(&mut self, address: usize, kind: Kind, size: usize, shadow: Shadow) {
        let entry = self.entry_at(address);
        if !self.records && self.orders[entry.place as usize] == 0 {
            return;
        }
        match shadow.as_bundle() {
            Some((source, _)) => self.copy(address, source, size),
            None if size != kind.size() || entry.place != 0 && self.is_packed(address, kind, size, entry) => {
                self.memory.reset(address, size, None);
                if shadow.node() != 0 {
                    self.escape(1);
                }
            }
            None => {
                let shadow = self.assign(address, kind, entry, shadow);
                self.memory.cell(address, kind).set(address, kind, shadow);
            }
        }
    }

    /// The kind of the value that starts at an address, as far as it is known.
    pub fn kind_at(&mut self, address: usize) -> Kind {
        Some(self.entry_at(address).kind)
            .filter(|&kind| kind != Kind::None)
            .unwrap_or_else(|| self.memory.kind_at(address))
    }

    /// Comes after the program's copy.
    pub fn copy(&mut self, to: usize, from: usize, length: usize) {
        if !self.records && self.disturbances().is_empty() {
            return;
        }
        let (mut offset, mut count) = (0, 0);
        while offset < length {
            let (source, address) = (from + offset, to + offset);
            let kind = Some(self.kind_at(source))
                .filter(|&kind| kind != Kind::None)
                .unwrap_or_else(|| self.entry_at(address).kind);
            if kind.is_number() && offset + kind.size() <= length {
                let entry = self.entry_at(source);
                self.note_read_in_child(entry.place);
                self.moved[count] = Moved { address, shadow: self.take(source, address, kind, entry), kind };
                count += 1;
            }
            offset += kind.size();
        }
        self.memory.reset(to, length, None);
        self.put_down(count);
    }

    /// Stores the first `count` of the values that are on their way.
    pub fn put_down(&mut self, count: usize) {
        for index in 0..count {
            let Moved { address, shadow, kind } = self.moved[index];
            self.store(address, kind, kind.size(), shadow);
        }
    }

    /// Arithmetic on a bundle keeps its fields' labels, and loses their nodes.
    #[inline]
    pub fn unbundle(&mut self, shadow: Shadow, site: u32) -> Shadow {
        let Some((start, size)) = shadow.as_bundle() else { return shadow };
        let mut label = 0;
        for address in start..start + size {
            let (kind, place) = (self.memory.kind_at(address), self.entry_at(address).place);
            let shadow =
                if kind == Kind::None { Shadow::default() } else { self.memory.cell(address, kind).shadow };
            let named = if place == 0 { 0 } else { self.labels.of(place) };
            label = [shadow.label(), named].into_iter().fold(label, |all, one| self.labels.union(all, one));
            if shadow.node() != 0 {
                self.escape(site.max(1));
            }
        }
        Shadow::new(label, 0)
    }
}
