//! Shadow memory, for the jobs that are too large or too rare to do inline.

use crate::abi::{self, CHECK_PLANE, Mode, PROVENANCE_PLANE, Precision, RESIDUAL_PLANE};
use crate::number::{Number, decode, encode, from_leading};
use crate::provenance::Provenance;
use crate::system::{self, Advice, PAGE};
use core::ops::BitXor;

const HUGE_PAGE: usize = 2 << 20;
/// From here on, dropping pages is cheaper than reading them.
const LARGE: usize = 64 * PAGE;

/// Every address has a shadow, and all of shadow memory is mapped and belongs to the runtime.
/// That is what makes each access in this file sound, whatever address the program hands over.
pub fn locate(address: usize, plane: usize) -> *mut u8 {
    (abi::SHADOW_BASE + (address as u64 & abi::ADDRESS_MASK) + plane as u64 * abi::PLANE_STRIDE) as *mut u8
}

/// One of the slots that lie in the shadow of this thread's control block.
///
/// # Safety
/// The slot must hold a `T`, for which all zeros is a value.
pub unsafe fn of_this_thread<T>(slot: u64) -> &'static core::cell::Cell<T> {
    // SAFETY: no other thread uses the shadow of this one's control block.
    unsafe { &*locate(thread() + slot as usize, RESIDUAL_PLANE).cast() }
}

/// Gives the address of this thread's control block.
pub fn thread() -> usize {
    let thread: usize;
    // SAFETY: a control block starts with its own address.
    unsafe { core::arch::asm!("mov {}, fs:0", out(reg) thread, options(nostack, pure, readonly)) };
    thread
}

/// Failed calls give lengths such as -1.
pub fn is_plausible(address: usize, length: usize) -> bool {
    address != 0 && length < abi::SLACK as usize
}

pub fn is_exact(address: usize, length: usize) -> bool {
    // SAFETY: see `locate`.
    let residuals = unsafe { core::slice::from_raw_parts(locate(address, RESIDUAL_PLANE), length) };
    residuals.iter().fold(0, |all, byte| all | byte) == 0
}

/// Whether each of `count` numbers, whose bits fill a `T`, is exact or is the one that its shadow was stored with.
/// The program need not have them all, and they count as stale if they cannot be read.
pub fn is_fresh<T>(address: usize, count: usize, salt: T) -> bool
where
    T: Copy + Default + PartialEq + BitXor<Output = T>,
{
    let (length, first_page) = (count.saturating_mul(size_of::<T>()), address / PAGE * PAGE);
    // SAFETY: this advice changes no contents.
    let is_readable = || unsafe { system::advise(first_page, address - first_page + length, Advice::Read) };
    // SAFETY: see `locate`, and the program's own memory is readable.
    let at = |start: *const u8, index| unsafe { start.cast::<T>().add(index).read_unaligned() };
    let [residuals, checks] = [RESIDUAL_PLANE, CHECK_PLANE].map(|plane| locate(address, plane));
    let holds = |index| {
        (at(residuals, index) == T::default()) | (at(checks, index) ^ salt == at(address as *const u8, index))
    };
    is_plausible(address, length) && is_readable() && (0..count).fold(true, |all, index| all & holds(index))
}

/// Marks memory as exact, without dirtying shadow pages that say so already.
pub fn clear(address: usize, length: usize) {
    if !is_plausible(address, length) {
        return;
    }
    let start = locate(address, RESIDUAL_PLANE) as usize;
    if length >= LARGE {
        let head = start.next_multiple_of(PAGE) - start;
        let pages = (length - head) / PAGE * PAGE;
        // SAFETY: see `locate`.
        if unsafe { system::advise(start + head, pages, Advice::Zero) } {
            clear(address, head);
            clear(address + head + pages, length - head - pages);
            return;
        }
    }
    for offset in (0..length).step_by(PAGE) {
        let length = PAGE.min(length - offset);
        if !is_exact(address + offset, length) {
            // SAFETY: see `locate`.
            unsafe { locate(address + offset, RESIDUAL_PLANE).write_bytes(0, length) };
        }
    }
}

/// Clears a new block. A large one gets huge pages, which spare most of the shadow's page faults.
pub fn allocated(address: usize, length: usize) {
    clear(address, length);
    if is_plausible(address, length) && length >= HUGE_PAGE / 2 {
        for plane in [RESIDUAL_PLANE, CHECK_PLANE] {
            let start = locate(address, plane) as usize;
            let first = start / HUGE_PAGE * HUGE_PAGE;
            let pages = (start + length).next_multiple_of(HUGE_PAGE) - first;
            // SAFETY: this advice changes no contents.
            unsafe { system::advise(first, pages, Advice::HugePages) };
        }
    }
}

/// Like `memmove` on each plane. Stretches without error, such as text, dirty no shadow pages.
pub fn copy(to: usize, from: usize, length: usize, planes: usize) {
    if to == from || !is_plausible(to, length) {
        return;
    }
    let pieces = length.div_ceil(PAGE);
    for piece in 0..pieces {
        let offset = PAGE * if to < from { piece } else { pieces - 1 - piece };
        let size = PAGE.min(length - offset);
        // A number may straddle two pieces, so the neighbouring bytes count too.
        let margin = offset.min(16);
        let around = margin + (size + 16).min(length - offset);
        // A NaN has a provenance, but need not have a residual.
        if planes <= PROVENANCE_PLANE && is_exact(from + offset - margin, around) {
            clear(to + offset, size);
            continue;
        }
        for plane in 0..planes {
            // SAFETY: see `locate`.
            unsafe { locate(to + offset, plane).copy_from(locate(from + offset, plane), size) };
        }
    }
}

/// Copies the MPFR engine's cells, for stretches that do not overlap and whose planes have been copied.
pub fn copy_cells(to: usize, from: usize, length: usize, bits: u32) {
    for precision in [Precision::Single, Precision::Double] {
        let cells = abi::cells(precision, bits);
        for offset in (0..length).step_by(precision.bytes()).filter(|offset| !is_exact(to + offset, 8)) {
            let cell = |address: usize| cells.at(locate(address + offset, RESIDUAL_PLANE) as u64);
            // SAFETY: see `locate`.
            unsafe { cell(to).copy_from(cell(from), cells.bytes as usize / 8) };
        }
    }
}

/// Copies all that a build in this mode keeps of a stretch of memory.
pub fn copy_as(mode: Mode, to: usize, from: usize, length: usize) {
    copy(to, from, length, mode.planes());
    if mode.bits != 0 && to != from && is_plausible(to, length) {
        copy_cells(to, from, length, mode.bits.into());
    }
}

/// # Safety
/// `length` bytes, at most 16, must be readable.
pub unsafe fn read_bits(pointer: *const u8, length: usize) -> u128 {
    let mut bytes = [0; 16];
    // SAFETY: passed on to the caller.
    unsafe { bytes.as_mut_ptr().copy_from_nonoverlapping(pointer, length) };
    u128::from_le_bytes(bytes)
}

#[inline(always)]
fn word(address: usize, plane: usize, length: usize) -> u128 {
    // SAFETY: see `locate`.
    unsafe { read_bits(locate(address, plane), length) }
}

/// The bits of the number that instrumented code last stored here, if it had this precision.
#[inline(always)]
pub fn expected_bits(address: usize, precision: Precision) -> u128 {
    word(address, CHECK_PLANE, precision.bytes()) ^ precision.salt()
}

/// The number at `address`, if instrumented code stored it and nothing has changed it since.
///
/// # Safety
/// A number of this precision must be readable there.
#[inline(always)]
pub unsafe fn read(address: usize, precision: Precision, mode: Mode) -> Option<Number> {
    // SAFETY: passed on to the caller.
    unsafe { read_in_order(address, precision, mode, false) }
}

/// The same, but any other number is taken to be exact. A `long double` beyond the range of `double` is infinite.
///
/// # Safety
/// As for [`read`].
pub unsafe fn read_any(address: usize, precision: Precision, mode: Mode) -> Number {
    // SAFETY: passed on to the caller.
    let (known, bits) =
        unsafe { (read(address, precision, mode), read_bits(address as *const u8, precision.bytes())) };
    known.unwrap_or_else(|| {
        let (high, low) = decode(bits, precision).unwrap_or((f64::INFINITY, 0.0));
        let provenance = (mode.traced != 0).then(Provenance::default);
        Number { high, low, error: 0.0, precision, provenance, bits: mode.bits.into(), exact: None }
    })
}

/// Gives the number at `address` the error and the provenance of `number`.
///
/// # Safety
/// As for [`read`].
pub unsafe fn write(address: usize, number: &Number, mode: Mode) {
    let precision = number.precision;
    let words = number.provenance.unwrap_or_default().planes(precision);
    // SAFETY: passed on to the caller.
    let check = unsafe { read_bits(address as *const u8, precision.bytes()) } ^ precision.salt();
    let planes = [encode(number.error, precision), check].into_iter().chain(words.map(u128::from));
    for (plane, bits) in planes.enumerate().take(mode.planes()) {
        // SAFETY: see `locate`.
        unsafe { locate(address, plane).copy_from(bits.to_le_bytes().as_ptr(), precision.bytes()) };
    }
}

/// Is as [`read`], for a number whose bytes may have been reversed, and with them those of its shadow.
#[inline(always)]
unsafe fn read_in_order(
    address: usize,
    precision: Precision,
    mode: Mode,
    is_swapped: bool,
) -> Option<Number> {
    let ordered =
        |bits: u128| if is_swapped { bits.swap_bytes() >> (128 - 8 * precision.bytes()) } else { bits };
    let plane = |plane: usize| ordered(word(address, plane, precision.bytes()));
    // SAFETY: passed on to the caller.
    let bits = ordered(unsafe { read_bits(address as *const u8, precision.bytes()) });
    if bits != plane(CHECK_PLANE) ^ precision.salt() {
        return None;
    }
    let (high, low) = decode(bits, precision)?;
    let (error, _) = decode(plane(RESIDUAL_PLANE), precision)?;
    let word = |index| plane(PROVENANCE_PLANE + index) as u64;
    Some(Number {
        high,
        low,
        error,
        precision,
        provenance: (mode.traced != 0).then(|| Provenance::from_planes(precision, word)),
        bits: mode.bits.into(),
        exact: precise_in_cell(address, precision, mode, bits as u64),
    })
}

fn precise_in_cell(address: usize, precision: Precision, mode: Mode, native: u64) -> Option<f64> {
    let limbs = usize::from(mode.bits.div_ceil(64));
    let cell = abi::cells(precision, mode.bits.into()).at(locate(address, RESIDUAL_PLANE) as u64);
    let check =
        native ^ (word(address, RESIDUAL_PLANE, precision.bytes()) as u64).wrapping_mul(abi::CELL_FACTOR);
    // SAFETY: see `locate`.
    unsafe { (limbs > 0 && *cell == check).then(|| from_leading([*cell.add(1), *cell.add(1 + limbs)]))? }
}

/// Calls `visit` with the offset of each number in a buffer of unknown layout.
///
/// # Safety
/// The buffer must be readable.
pub unsafe fn scan(address: usize, length: usize, mode: Mode, mut visit: impl FnMut(usize, Number)) {
    let mut offset = 0;
    while is_plausible(address, length) && offset + 4 <= length {
        let at = address + offset;
        if word(at, CHECK_PLANE, 16) == 0 {
            offset += 12;
            continue;
        }
        let attempt = |precision: Precision, is_swapped| {
            (offset + precision.bytes() <= length).then_some(())?;
            // SAFETY: the number lies within the buffer.
            unsafe { read_in_order(at, precision, mode, is_swapped) }
        };
        let found = attempt(Precision::Double, false)
            .or_else(|| attempt(Precision::Single, false))
            .or_else(|| attempt(Precision::Extended, false))
            .or_else(|| attempt(Precision::Double, true))
            .or_else(|| attempt(Precision::Single, true));
        if let Some(number) = found {
            visit(offset, number);
        }
        offset += found.map_or(1, |number| number.precision.bytes());
    }
}
