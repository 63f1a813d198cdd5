//! One call of a library, as its frame describes it.

use crate::abi::{Frame, Precision, SLOT_BYTES, Site, Verdict};
use crate::number::Number;
use crate::{shadow, sinks};

/// This is a call that is about to be made, or has just returned.
pub struct Call<'a> {
    pub site: &'a Site,
    pub is_after: bool,
    frame: usize,
}

/// Reads what a library's own data holds at an address.
pub fn peek<T: Copy>(address: usize) -> T {
    // SAFETY: every address here comes from a call's arguments, by the layout that the library documents.
    unsafe { (address as *const T).read_unaligned() }
}

pub fn poke<T>(address: usize, value: T) {
    // SAFETY: as in `peek`.
    unsafe { (address as *mut T).write_unaligned(value) }
}

pub fn bytes<'a>(address: usize, length: usize) -> &'a [u8] {
    // SAFETY: as in `peek`.
    if address == 0 { &[] } else { unsafe { core::slice::from_raw_parts(address as *const u8, length) } }
}

/// Reads a terminated string, which may be null.
pub fn text<'a>(address: usize) -> &'a [u8] {
    // SAFETY: as in `peek`.
    if address == 0 { &[] } else { unsafe { core::ffi::CStr::from_ptr(address as _).to_bytes() } }
}

/// Reads a number with its error, which is none unless instrumented code stored it.
pub fn number_at(site: &Site, address: usize, precision: Precision) -> Number {
    // SAFETY: as in `peek`.
    unsafe { shadow::read_any(address, precision, site.mode) }
}

/// Overwrites a `float` or a `double`.
pub fn set_number(address: usize, precision: Precision, value: f64) {
    match precision {
        Precision::Single => poke(address, value as f32),
        Precision::Double => poke(address, value),
        Precision::Extended => {}
    }
}

impl<'a> Call<'a> {
    /// # Safety
    /// `frame` must be filled, and outlive the call.
    pub unsafe fn new(site: &'a Site, frame: usize, is_after: bool) -> Self {
        Self { site, is_after, frame }
    }

    pub fn header(&self) -> Frame {
        peek(self.frame)
    }

    /// The hook's table says what this means for each function.
    pub fn detail(&self) -> usize {
        self.header().detail as usize
    }

    /// Keeps a word from before the call until after it.
    pub fn keep(&self, token: usize) {
        poke(self.frame, Frame { token: token as u64, ..self.header() });
    }

    pub fn kept(&self) -> usize {
        self.header().token as usize
    }

    /// Tells this call from all others that are under way.
    pub fn identity(&self) -> usize {
        self.frame
    }

    pub fn result(&self) -> usize {
        self.frame + size_of::<Frame>()
    }

    /// Gives the address of an argument's copy.
    pub fn slot(&self, index: usize) -> usize {
        self.result() + SLOT_BYTES * (1 + index)
    }

    /// Gives an argument that is a pointer or an integer, or 0 if there are not that many.
    pub fn word(&self, index: usize) -> usize {
        if index < self.header().count as usize { peek(self.slot(index)) } else { 0 }
    }

    /// The type of its first real, be that the result or an argument.
    pub fn precision(&self) -> Option<Precision> {
        Precision::from_code(self.header().precision)
    }

    /// Gives the position and the value of each argument that is a real.
    pub fn reals(&self) -> impl Iterator<Item = (usize, Number)> {
        let (header, precision) = (self.header(), self.precision());
        (0..u32::BITS as usize).filter(move |index| header.reals >> index & 1 == 1).filter_map(move |index| {
            let number = number_at(self.site, self.slot(index), precision?);
            let is_widened = header.widened >> index & 1 == 1;
            Some((
                index,
                Number { precision: if is_widened { Precision::Single } else { precision? }, ..number },
            ))
        })
    }

    /// Records that error is not followed through this call.
    pub fn be_blind(&self) {
        sinks::reach(self.site, Verdict::Blind);
    }
}
