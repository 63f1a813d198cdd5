//! Loads, stores and copies: where a value becomes a variable's, and is disturbed if errflow asks for that.

use crate::abi::{self, Disturbance, Kind, NodeId, Op, Sink};
use crate::layout::Entry;
use crate::memory::{self, Moved};
use crate::shadow::Shadow;
use crate::state::State;

impl State {
    #[inline]
    pub fn entry_at(&mut self, address: usize) -> Entry {
        self.layouts.entries[self.memory.entry(address) as usize]
    }

    #[inline]
    fn disturbance(&mut self, place: u32) -> Option<&'static Disturbance> {
        let order = self.disturbances().get((self.orders[place as usize] as usize).wrapping_sub(1))?;
        (self.request().region.0 == 0 || self.thread().is_inside()).then_some(order)
    }

    fn change(&mut self, address: usize, kind: Kind, change: impl FnOnce(u64, u64) -> u64) {
        let (old, header) = (memory::read(address, kind), &mut self.file().header);
        let new = change(old, header.disturbed);
        header.disturbed += 1;
        if new != old {
            memory::write(address, kind, new);
        }
    }

    /// The value at `address` becomes that of the variable at `entry`.
    #[inline]
    fn assign(&mut self, address: usize, kind: Kind, entry: Entry, shadow: Shadow) -> Shadow {
        if entry.place == 0 {
            return shadow;
        }
        if let Some(&Disturbance { error, bits, .. }) = self.disturbance(entry.place) {
            let seed = self.request().seed;
            if bits != 0 && kind.is_real() {
                self.change(address, kind, |old, _| abi::shorten(f64::from_bits(old), bits as u32).to_bits());
            } else if error != 0.0 {
                self.change(address, kind, |old, count| {
                    kind.nudge(entry.sign, old, error * abi::direction(seed, count))
                });
            }
        }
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
            self.file().places[entry.place as usize].is_read = 1;
        }
        if let Some(order) =
            self.disturbance(entry.place).filter(|order| order.flips > 0.0 && !kind.is_real())
        {
            self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
            let random = abi::scramble(self.random);
            if ((random >> 11) as f64) < order.flips * (1u64 << 53) as f64 {
                let bit = if entry.sign == abi::Sign::Boolean { 0 } else { random % u64::from(kind.bits()) };
                self.change(address, kind, |old, _| old ^ 1 << bit);
            }
        }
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
                self.moved[count] = Moved { address, shadow: self.take(source, address, kind, entry), kind };
                count += 1;
            }
            offset += kind.size();
        }
        self.memory.reset(to, length, None);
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
