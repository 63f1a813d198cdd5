//! What Rust's standard library does with reals in the code that comes compiled.

use super::call::number_at;
use crate::abi::{Address, Precision, SitePointer};
use crate::format::Shown;
use crate::process::process;
use crate::{shadow, sinks};
use core::fmt::Formatter;

/// Checks a real that is about to be formatted. `index` is its place among the reals of one macro.
///
/// # Safety
/// `value` and `formatter` must be the arguments of a real's `fmt`.
pub unsafe fn format_real(
    site: SitePointer,
    value: Address,
    formatter: Address,
    precision: u32,
    has_exponent: u32,
    index: u32,
) {
    // SAFETY: passed on to the caller. The compilers that errflow takes all lay a formatter out alike.
    let (site, digits) = unsafe { (&*site, (*formatter.cast::<Formatter>()).precision()) };
    let shown = match digits.map(|digits| digits as u32) {
        None => Shown::All,
        Some(digits) if has_exponent != 0 => Shown::Digits(digits + 1),
        Some(digits) => Shown::Decimals(digits),
    };
    if let Some(precision) = Precision::from_code(precision) {
        sinks::output(site, number_at(site, value as usize, precision), shown, index as usize, b"");
    }
}

unsafe extern "C" {
    fn reallocarray(block: usize, count: usize, size: usize) -> usize;
    fn malloc_usable_size(block: usize) -> usize;
}

/// Stands in for `realloc` in a Rust program, since a `Vec` grows in code without shadows.
#[unsafe(no_mangle)]
unsafe extern "C" fn __errflow_realloc(old: usize, size: usize) -> usize {
    // SAFETY: the caller passes what `realloc` takes.
    let (length, new) = unsafe { (malloc_usable_size(old).min(size), reallocarray(old, 1, size)) };
    if crate::process::has_started() && old != 0 {
        shadow::copy_as(process().log.mode(), new, old, length);
    }
    new
}
