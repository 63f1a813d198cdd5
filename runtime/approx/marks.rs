//! The program's inputs and outputs.

use crate::abi::{self, Kind, Mark, NodeId, Op, Role, Sign};
use crate::memory;
use crate::shadow::Shadow;
use crate::state::State;

impl State {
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
