//! The shadow of the program's memory: whose each byte is, and what is known of the value in it.

use crate::abi::Kind;
use crate::shadow::Shadow;

pub const PAGE: usize = 4096;
const WORD: usize = 4;

/// The shadow of one value in memory, with a check that it is still about that value.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Cell {
    pub shadow: Shadow,
    /// The kind and a hash of the value. A mismatch means that other code wrote there.
    check: u32,
    /// The entry of a word's first byte. Those of the next three follow it.
    entry: u32,
}

/// The entries of an array of objects, from some byte of it on.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Owner {
    pub first_entry: u32,
    pub stride: u32,
    pub phase: u32,
}

/// Cells are made when a page is first used, so a large array that is never touched costs nothing.
#[repr(C)]
struct Page {
    /// Where its cells start: one for each word, and one for each byte for the values under a word.
    words: usize,
    bytes: usize,
    owner: Owner,
}

/// The shadow of the program's memory.
#[repr(C)]
pub struct Memory {
    used: usize,
    pages: [Page; (1 << 47) / PAGE],
    cells: [Cell; 1 << 34],
}

/// A value on its way through a copy, whose two ends may overlap.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Moved {
    pub address: usize,
    pub shadow: Shadow,
    pub kind: Kind,
}

impl Owner {
    fn after(self, bytes: usize) -> Self {
        Self { phase: ((self.phase as usize + bytes) % self.stride.max(1) as usize) as u32, ..self }
    }
}

impl Cell {
    fn hash(address: usize, kind: Kind) -> u32 {
        (bits(address, kind).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32 & !15
    }

    /// The kind that was last stored.
    pub fn kind(self) -> Kind {
        Kind::of(self.check as u8 & 15)
    }

    /// Whether it is about the bits that are now at `address`.
    #[inline]
    pub fn holds(self, address: usize, kind: Kind) -> bool {
        self.check & 15 != 0
            && self.kind().size() == kind.size()
            && self.check & !15 == Self::hash(address, kind)
    }

    #[inline]
    pub fn set(&mut self, address: usize, kind: Kind, shadow: Shadow) {
        (self.shadow, self.check) = (shadow, Self::hash(address, kind) | kind as u32);
    }
}

impl Memory {
    fn page(&mut self, address: usize) -> &mut Page {
        &mut self.pages[address / PAGE % ((1 << 47) / PAGE)]
    }

    fn allocate(&mut self, count: usize) -> usize {
        self.used += count;
        self.used - count + 1
    }

    #[cold]
    fn open(&mut self, address: usize) {
        let (words, owner) = (self.allocate(PAGE / WORD), self.page(address).owner);
        self.page(address).words = words;
        if owner.first_entry != 0 {
            self.fill(words, PAGE / WORD, owner);
        }
    }

    /// A word moves the phase on by its size, less whole elements.
    #[inline]
    fn fill(&mut self, first: usize, count: usize, mut owner: Owner) {
        let advance = [0, 0, 0, 1, 0].get(owner.stride as usize).copied().unwrap_or(WORD as u32);
        for cell in &mut self.cells[first..][..count] {
            *cell = Cell { entry: owner.first_entry + owner.phase, ..Cell::default() };
            owner.phase += advance;
            owner.phase -= if owner.phase >= owner.stride { owner.stride } else { 0 };
        }
    }

    #[inline]
    fn word(&mut self, address: usize) -> usize {
        if self.page(address).words == 0 {
            self.open(address);
        }
        self.page(address).words + address % PAGE / WORD
    }

    /// Whether anything on this page has been looked at.
    pub fn is_open(&mut self, address: usize) -> bool {
        self.page(address).words != 0
    }

    /// 0 if the byte is no variable's.
    #[inline]
    pub fn entry(&mut self, address: usize) -> u32 {
        let entry = self.cells[self.word(address)].entry;
        if entry == 0 { 0 } else { entry + (address % WORD) as u32 }
    }

    #[inline]
    pub fn cell(&mut self, address: usize, kind: Kind) -> &mut Cell {
        let word = self.word(address);
        if kind.size() >= WORD {
            return &mut self.cells[word];
        }
        self.cells[word].check = 0;
        if self.page(address).bytes == 0 {
            self.page(address).bytes = self.allocate(PAGE);
        }
        &mut self.cells[self.page(address).bytes + address % PAGE]
    }

    /// The kind of the last value that was stored at just this address.
    pub fn kind_at(&mut self, address: usize) -> Kind {
        let (word, bytes) = (self.cells[self.word(address)].kind(), self.page(address).bytes);
        match word {
            _ if word != Kind::None && address.is_multiple_of(WORD) => word,
            _ if bytes == 0 => Kind::None,
            _ => self.cells[bytes + address % PAGE].kind(),
        }
    }

    /// Whether these are only some bytes of a value that is on the tape.
    pub fn is_part(&mut self, address: usize, kind: Kind) -> bool {
        [8, 4].into_iter().filter(|&size| size > kind.size()).any(|size| {
            let cell = self.cells[self.word(address / size * size)];
            cell.shadow.node() != 0
                && cell.kind().size() == size
                && cell.holds(address / size * size, cell.kind())
        })
    }

    /// Forgets the values in a range. With an owner, the range also becomes that variable's.
    #[inline]
    pub fn reset(&mut self, start: usize, length: usize, owner: Option<Owner>) {
        // Most are single variables on the stack, twice for each call.
        match owner {
            Some(owner)
                if (1..=8).contains(&length) && start.is_multiple_of(8) && self.page(start).bytes == 0 =>
            {
                let word = self.word(start);
                self.fill(word, length.div_ceil(WORD), owner);
            }
            _ => self.reset_pages(start, length, owner),
        }
    }

    fn reset_pages(&mut self, start: usize, length: usize, owner: Option<Owner>) {
        let (mut at, end) = (start, start.saturating_add(length).min(1 << 47));
        while at < end {
            let (stop, first) = (end.min((at / PAGE + 1) * PAGE), at.next_multiple_of(WORD));
            let (owner, count) = (owner.map(|owner| owner.after(first - start)), stop.saturating_sub(first));
            let &mut Page { words, bytes, owner: earlier } = self.page(at);
            match owner {
                Some(owner) if words == 0 && owner.first_entry == 0 && earlier.first_entry == 0 => {}
                Some(owner) if words == 0 && count == PAGE => self.page(at).owner = owner,
                Some(owner) if count > 0 => {
                    let word = self.word(first);
                    self.fill(word, count.div_ceil(WORD), owner);
                }
                None if words != 0 => {
                    let cells = &mut self.cells[words + at % PAGE / WORD..=words + (stop - 1) % PAGE / WORD];
                    cells.iter_mut().for_each(|cell| cell.check = 0);
                }
                _ => {}
            }
            if bytes != 0 {
                self.cells[bytes + at % PAGE..][..stop - at].fill(Cell::default());
            }
            at = stop;
        }
    }
}

/// Up to eight bytes of the program's memory.
#[inline]
fn bits(address: usize, kind: Kind) -> u64 {
    // SAFETY: the program reads or writes this very value, so a bad address crashes as it would have.
    unsafe {
        match kind.size() {
            1 => (address as *const u8).read().into(),
            2 => (address as *const u16).read_unaligned().into(),
            4 => (address as *const u32).read_unaligned().into(),
            _ => (address as *const u64).read_unaligned(),
        }
    }
}

#[inline]
pub fn read(address: usize, kind: Kind) -> u64 {
    let mut value = bits(address, kind);
    match kind {
        Kind::F32 => f64::from(f32::from_bits(value as u32)).to_bits(),
        Kind::F80 => {
            // SAFETY: as for `bits`. The x87 stack is empty between calls, and is left so.
            unsafe {
                core::arch::asm!("fld tbyte ptr [{}]", "fstp qword ptr [{}]", in(reg) address, in(reg) &mut value)
            };
            value
        }
        _ => kind.wrap(value),
    }
}

pub fn write(address: usize, kind: Kind, value: u64) {
    let bits = if kind == Kind::F32 { (f64::from_bits(value) as f32).to_bits().into() } else { value };
    // SAFETY: as for `read`. The instrumenter has made each variable writable, and the low bytes come first.
    unsafe {
        match kind {
            Kind::F80 => {
                core::arch::asm!("fld qword ptr [{}]", "fstp tbyte ptr [{}]", in(reg) &bits, in(reg) address)
            }
            _ => core::ptr::copy_nonoverlapping((&raw const bits).cast(), address as *mut u8, kind.size()),
        }
    }
}
