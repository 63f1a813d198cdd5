//! What a disturbed build needs from the runtime. Its code multiplies each inexact result by one of two
//! factors, which are both 1 until its site is armed here.
//!
//! The entry points trust the instrumenter to pass what the ABI says.

use crate::abi::{self, Address, Bias, Precision, SitePointer, slot};
use crate::format::Shown;
use crate::process::{self, process};
use crate::{shadow, sinks, system};
use core::cell::Cell;
use core::ffi::CStr;

/// The bits of 1 + epsilon and of 1 - epsilon, for each precision.
const FACTORS: [[u128; 2]; 3] = [
    [0x3f80_0001, 0x3f7f_fffe],
    [0x3ff0_0000_0000_0001, 0x3fef_ffff_ffff_fffe],
    [0x3fff_8000_0000_0000_0001, 0x3ffe_ffff_ffff_ffff_fffe],
];

/// The rounding mode's place in the control word, and two of its values.
const ROUNDING: u32 = 3 << 13;
const DOWNWARD: u32 = 1 << 13;
const UPWARD: u32 = 2 << 13;

/// Fills in a site's two factors, 16 bytes apart, if this run disturbs it. Gives the run's odd multiplier,
/// by which the code hashes operands.
pub unsafe fn arm(site: SitePointer, precision: u32, is_for_underflow: u32, factors: Address) -> u32 {
    process::start(abi::VERSION);
    // SAFETY: see the top of this file.
    let (site, log) = (unsafe { &*site }, &process().log);
    let mut numbers = system::numbers_in(abi::DISTURB_VARIABLE);
    let Some(seed) = numbers.next() else {
        // An undisturbed run tells errflow which sites there are.
        if log.wants_values() {
            log.number(site);
        }
        return 1;
    };
    let bias = numbers.next().and_then(|code| Bias::from_code(code as u32));
    let sites = numbers.next().unwrap_or(0)..=numbers.next().unwrap_or(u64::MAX);
    let spares = |place| place == site.place || place == abi::SPARE_UNDERFLOW && is_for_underflow != 0;
    if sites.contains(&site.id) && !system::numbers_in(abi::SPARE_VARIABLE).any(spares) {
        let [up, down] = FACTORS[precision as usize % FACTORS.len()];
        let pair = match bias {
            Some(Bias::AwayFromZero) => [up, up],
            Some(Bias::TowardZero) => [down, down],
            // Foreign code gets only the first.
            _ if seed % 2 == 0 => [up, down],
            _ => [down, up],
        };
        // SAFETY: see the top of this file.
        unsafe { factors.cast_mut().cast::<[u128; 2]>().write(pair) };
    }
    let mixed = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32 | 1
}

/// Whether errflow did not compile a function.
///
/// # Safety
/// `callee` must be null, or a function's address.
pub unsafe fn is_foreign(callee: Address) -> bool {
    let (address, length) = (callee as usize, abi::PREFIX.len());
    let starts_a_mapping = || {
        let page_before = address / system::PAGE * system::PAGE - system::PAGE;
        // SAFETY: this advice changes nothing.
        !unsafe { system::advise(page_before, system::PAGE, system::Advice::Normal) }
    };
    // SAFETY: the bytes before a function are code too, unless nothing is mapped there.
    address >= system::PAGE
        && (address % system::PAGE < length && starts_a_mapping()
            || unsafe { callee.sub(length).cast::<[u8; 16]>().read() } != abi::PREFIX)
}

fn replaced_word() -> &'static Cell<u32> {
    // SAFETY: the slot holds nothing else.
    unsafe { shadow::of_this_thread(slot::CONTROL_WORD) }
}

fn set_rounding(from: u32) {
    let word = system::control_word() & !ROUNDING | from & ROUNDING;
    // SAFETY: only the rounding mode changes, and the runtime computes nothing before it returns.
    unsafe { core::arch::asm!("ldmxcsr [{}]", in(reg) &raw const word, options(nostack, readonly)) };
}

/// Foreign code has no factors, so it rounds upward or downward as the site's first factor says.
pub unsafe fn enter_foreign(callee: Address, factor: f64) {
    // SAFETY: see the top of this file.
    if factor != 1.0 && unsafe { is_foreign(callee) } && replaced_word().get() == 0 {
        // The exception masks keep a control word from being zero.
        replaced_word().set(system::control_word() | 1);
        set_rounding(if factor > 1.0 { UPWARD } else { DOWNWARD });
    }
}

pub fn leave_foreign() {
    match replaced_word().replace(0) {
        0 => {}
        word => set_rounding(word),
    }
}

/// Stands for `errflow_output` where no check plane tells the numbers. `ty` is as `errflow.h` computes it.
pub unsafe fn marked_elements(site: SitePointer, address: Address, length: u64, name: Address, ty: u32) {
    const REAL: u32 = 8;
    const COMPLEX: u32 = 9;
    let size = match ty & 0xff {
        REAL => ty >> 8,
        COMPLEX => ty >> 9,
        _ => 0,
    } as usize;
    // SAFETY: see the top of this file.
    let (site, name) = unsafe { (&*site, if name.is_null() { c"" } else { CStr::from_ptr(name.cast()) }) };
    for index in 0..(length as usize).checked_div(size).unwrap_or(0) {
        let precision = Precision::from_code(size.ilog2().saturating_sub(2)).unwrap_or(Precision::Extended);
        // SAFETY: the program has marked these bytes.
        let value = unsafe { shadow::read_any(address as usize + index * size, precision, site.mode) };
        sinks::output(site, value, Shown::All, index, name.to_bytes());
    }
}
