//! The program's inputs and outputs.

use crate::abi::{self, Kind, Mark, NodeId, Op, Role, Sign};
use crate::memory;
use crate::shadow::Shadow;
use crate::state::State;

/// An object that `klee_make_symbolic` has marked.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Symbol {
    start: usize,
    /// Its first mark, and the one after its last.
    marks: [u32; 2],
}

impl State {
    /// Marks an input that has no value yet, and so gets one at random unless there is a witness.
    pub fn make_symbolic(&mut self, name: &[u8], start: usize, length: usize) {
        let mut address = start;
        while address < start + length {
            let (kind, random) =
                (self.kind_at(address), abi::scramble((self.inputs + address - start + 1) as u64));
            let number =
                if kind.is_real() { 0.5 + (random % 1536) as f64 / 1024.0 } else { (4 + random % 60) as f64 };
            if kind.is_number() && address + kind.size() <= start + length {
                memory::write(address, kind, kind.nearest(self.entry_at(address).sign, number));
            }
            address += kind.size();
        }
        // ApproxSymate has arrays named like `__arr32__x`.
        let prefix =
            name.strip_prefix(b"__arr").and_then(|rest| rest.windows(2).position(|pair| pair == b"__"));
        let (name, first) = (self.name(&name[prefix.map_or(0, |at| at + 7)..]), self.file().header.marks);
        self.mark_range(Role::Precise, name, start, length, Kind::None);
        self.symbols[self.symbol_count % self.symbols.len()] =
            Symbol { start, marks: [first, self.file().header.marks] };
        (self.symbol_count, self.file().header.has_symbols) = (self.symbol_count + 1, 1);
    }

    /// Lets the latest symbolic object at this address carry error.
    pub fn track_error(&mut self, start: usize) {
        let latest = (0..self.symbol_count).rev().take(self.symbols.len());
        let found =
            latest.map(|index| self.symbols[index % self.symbols.len()]).find(|symbol| symbol.start == start);
        let [first, end] = found.map_or([0; 2], |symbol| symbol.marks);
        self.file().marks[first as usize..end as usize]
            .iter_mut()
            .for_each(|mark| mark.role = Role::Input as u8);
    }

    /// The index of a name, which is kept if it is new.
    pub fn name(&mut self, name: &[u8]) -> u32 {
        let file = self.file();
        let (used, mut start, mut index) = (file.header.names as usize, 0, 0);
        while start < used {
            let length = file.names[start..].iter().position(|&byte| byte == 0).unwrap_or(0);
            if &file.names[start..][..length] == name {
                return index;
            }
            (start, index) = (start + length + 1, index + 1);
        }
        file.names[used..][..name.len()].copy_from_slice(name);
        file.header.names += name.len() as u32 + 1;
        index
    }

    pub fn mark(&mut self, role: Role, name: u32, (kind, sign): (Kind, Sign), node: u32, value: u64) {
        let file = self.file();
        let index = file.header.marks as usize;
        if index < abi::MOST_MARKS {
            let (role, kind, sign) = (role as u8, kind as u8, sign as u8);
            file.marks[index] = Mark { value, name, node: NodeId(node), role, kind, sign, padding: [0; 5] };
            file.header.marks += 1;
        } else {
            file.header.is_cut = 1;
        }
    }

    /// Marks each number in a range. `declared` is their kind, unless they are structs or bytes.
    pub fn mark_range(&mut self, role: Role, name: u32, start: usize, length: usize, declared: Kind) {
        let mut address = start;
        while address < start + length {
            let (entry, held) = (self.entry_at(address), self.kind_at(address));
            let kind = match (declared, held) {
                (Kind::None, Kind::None) if role == Role::Printed && entry.place == 0 => Kind::I8,
                (Kind::None, _) => held,
                _ => declared,
            };
            let usual = if kind == Kind::I8 { Sign::Unsigned } else { Sign::Signed };
            if kind.is_number() && address + kind.size() <= start + length {
                let sign = if entry.kind == kind { entry.sign } else { usual };
                self.mark_element(role, name, address, (kind, sign));
            }
            address += kind.size();
        }
    }

    fn mark_element(&mut self, role: Role, name: u32, address: usize, (kind, sign): (Kind, Sign)) {
        let (is_input, ordinal) = (role < Role::Output, self.inputs);
        if let Some(&value) =
            self.witness().get(ordinal).filter(|&&value| is_input && value != memory::read(address, kind))
        {
            memory::write(address, kind, value);
        }
        let loaded = self.load(address, kind, kind.size());
        let (mut shadow, value) = (self.unbundle(loaded, 0), memory::read(address, kind));
        self.inputs += usize::from(is_input);
        if is_input && self.records {
            let node = self.push(Op::Input, [kind; 2], ordinal as u32, [shadow.node(), 0], value);
            shadow = Shadow::new(shadow.label(), node);
            self.memory.cell(address, kind).set(address, kind, shadow);
            let place = self.entry_at(address).place;
            self.note_last(place, node);
        }
        if !is_input || self.records {
            self.mark(role, name, (kind, sign), shadow.node(), value);
        }
    }
}
