//! The functions that instrumented code calls; `abi.rs` declares them.
//!
//! All are unsafe for one reason: they trust the instrumenter to pass what the ABI says, and the
//! program to pass buffers, formats and streams that the call being watched could use.

use crate::abi::{
    Address, Check, LoopCode, Math, Operand, Operands, PackedProvenance, Precision, Purpose, Quad, Rounding,
    SitePointer, Verdict,
};
use crate::disturbance::{self, arm, enter_foreign, leave_foreign, marked_elements};
use crate::flags::exchange_flags;
use crate::hooks::{enter_test, format_real, hook};
use crate::mappings::{flush_mapping, mapped};
use crate::math::math_code;
use crate::number::Number;
use crate::printing::{print, print_list, print_references, print_stream, read_parts, write, write_parts};
use crate::process::{self, Process, process};
use crate::provenance::{Provenance, SiteNumber};
use crate::sorting::{after_sort, before_sort};
use crate::steps::{step, step_lanes};
use crate::system::{self, Lock};
use crate::varargs::{self, List};
use crate::{math, paper, shadow, sinks, tricks};

with_entry_points!(export);

#[unsafe(no_mangle)]
extern "C" fn __errflow_start(version: u32) {
    process::start(version);
}

#[unsafe(no_mangle)]
extern "C" fn __errflow_start_fma(version: u32) {
    static mut CHECKED: bool = false;
    // SAFETY: the loader runs constructors one at a time.
    if !unsafe { (&raw mut CHECKED).replace(true) } && !process::cpu_has_fma() {
        system::die(&[b"this program was built for a CPU with AVX2 and FMA; rebuild it here, or with ERRFLOW_CPU=baseline"]);
    }
    process::start(version);
}

fn clear(address: Address, length: u64) {
    shadow::clear(address as usize, length as usize);
}

fn allocated(address: Address, length: u64) {
    shadow::allocated(address as usize, length as usize);
}

/// The old size is unknown, so this copies too much; the check plane rejects the surplus.
fn reallocated(new: Address, old: Address, length: u64, planes: u32) {
    if old.is_null() {
        allocated(new, length);
    } else {
        copy(new, old, length, planes);
    }
}

fn copy(to: Address, from: Address, length: u64, planes: u32) {
    shadow::copy(to as usize, from as usize, length as usize, planes as usize);
}

unsafe fn receive_variadic(list: Address, thread: Address, first: u64, planes: u32) {
    // SAFETY: see the top of this file.
    unsafe { varargs::receive(*list.cast::<List>(), thread as usize, first as usize, planes as usize) };
}

fn lock_for(address: Address) -> &'static Lock {
    let locks = &process().atomics;
    &locks[address as usize / 8 % locks.len()]
}

fn lock(address: Address) {
    lock_for(address).acquire();
}

fn unlock(address: Address) {
    lock_for(address).release();
}

fn is_fresh(address: u64, count: u64, precision: u32) -> u32 {
    let (address, count) = (address as usize, count as usize);
    match Precision::from_code(precision) {
        Some(Precision::Single) => shadow::is_fresh::<u32>(address, count, Precision::Single.salt() as u32),
        Some(Precision::Double) => shadow::is_fresh::<u64>(address, count, Precision::Double.salt() as u64),
        _ => false,
    }
    .into()
}

fn math(function: u32, native: f64, x: f64, x_error: f64, y: f64, y_error: f64) -> f64 {
    let Process { tables, has_fma, .. } = process();
    Math::from_code(function).map_or(0.0, |function| {
        math::residual(tables, *has_fma, function, native, [x, x_error], [y, y_error])
    })
}

fn math_wide(function: u32, x: f64, y: f64) -> f64 {
    Math::from_code(function).map_or(f64::NAN, |function| math::in_double(function, x, y))
}

fn math_quad(function: u32, x: Quad, y: Quad) -> Quad {
    Math::from_code(function).map_or(x, |function| math::in_quad(function, x, y))
}

/// `parts` holds the result and two operands, each as its real and its imaginary part.
unsafe fn math_complex(function: u32, parts: Operands) {
    if let Some(function) = Math::from_code(function) {
        // SAFETY: see the top of this file.
        math::complex_residual(function, unsafe { &mut *parts.cast::<[Operand; 6]>() });
    }
}

unsafe fn number(site: SitePointer, operands: Operands, index: usize) -> Option<Number> {
    // SAFETY: see the top of this file.
    unsafe { Number::from_operand(&*operands.add(index), (*site).mode) }
}

unsafe fn shift(site: SitePointer, flags: u32, z: f64, x: f64, x_error: f64, y: f64, y_error: f64) -> u32 {
    // SAFETY: see the top of this file.
    tricks::shift(&process().log, &process().marks, unsafe { &*site }, flags, z, [[x, x_error], [y, y_error]])
        .into()
}

unsafe fn trick(site: SitePointer, constant: f64) -> u32 {
    // SAFETY: see the top of this file.
    tricks::list(&process().log, unsafe { &*site }, constant, SiteNumber::NONE).into()
}

unsafe fn inflation(site: SitePointer, result_and_operands: Operands) -> u32 {
    // SAFETY: see the top of this file.
    unsafe {
        match [0, 1, 2].map(|index| number(site, result_and_operands, index)) {
            [Some(z), Some(x), Some(y)] => {
                paper::watch(&process().log, &process().paper, &*site, [z, x, y]).into()
            }
            _ => 0,
        }
    }
}

fn begin_sample() {
    paper::begin_execution(&process().paper);
}

unsafe fn call_from(site: SitePointer) -> u32 {
    // SAFETY: see the top of this file.
    sinks::caller().replace(process().log.number(unsafe { &*site })).0
}

fn return_to(earlier: u32) {
    sinks::caller().set(SiteNumber(earlier));
}

unsafe fn birth(site: SitePointer, precise: f64, result_and_operands: Operands) {
    // SAFETY: see the top of this file.
    unsafe {
        if let [Some(z), Some(x), Some(y)] = [0, 1, 2].map(|index| number(site, result_and_operands, index)) {
            sinks::birth(&*site, precise, &z, &x, &y);
        }
    }
}

unsafe fn compare(site: SitePointer, relations: u32, purpose: u32, both: Operands) -> u32 {
    // SAFETY: see the top of this file.
    unsafe {
        match (number(site, both, 0), number(site, both, 1), Purpose::from_code(purpose)) {
            (Some(x), Some(y), Some(purpose)) => sinks::compare(&*site, relations, purpose, &x, &y).into(),
            _ => 0,
        }
    }
}

/// Gives what to add to the result. Adding a negative zero changes nothing.
unsafe fn convert(site: SitePointer, rounding: u32, value: Operands) -> f64 {
    // SAFETY: see the top of this file.
    let excess =
        || unsafe { sinks::convert(&*site, Rounding::from_code(rounding)?, &number(site, value, 0)?) };
    excess().unwrap_or(-0.0)
}

/// Makes a check on numbers that came in registers, each as its value and its error. Gives its answer as a real.
#[inline(always)]
unsafe fn in_loop<const N: usize>(
    check: Check,
    site: u64,
    code: LoopCode,
    numbers: [[f64; 2]; N],
    provenances: [[u64; 2]; N],
) -> f64 {
    let mut operands: [Operand; N] = core::array::from_fn(|index| {
        let ([high, error], [history, origin]) = (numbers[index], provenances[index]);
        let provenance = Provenance::unpack(PackedProvenance { history, origin }).words();
        Operand {
            high,
            low: 0.0,
            error,
            provenance,
            precision: code >> (16 + 2 * index) & 3,
            leading: [0; 2],
        }
    });
    let (site, operands) = (site as SitePointer, operands.as_mut_ptr());
    // SAFETY: see the top of this file.
    unsafe {
        match (check, &numbers[..]) {
            (Check::Quotient, &[_, [x, x_error], [y, y_error]]) => {
                birth(site, (x + x_error) / (y + y_error), operands)
            }
            (Check::Compare, [_, _, ..]) => {
                return compare(site, code & 0xff, code >> 8 & 0xff, operands).into();
            }
            (Check::Convert, _) => return convert(site, code & 0xff, operands),
            _ => {}
        }
    }
    0.0
}

#[allow(clippy::too_many_arguments)]
unsafe fn quotient_in_loop(
    site: u64,
    code: LoopCode,
    z: f64,
    z_error: f64,
    x: f64,
    x_error: f64,
    y: f64,
    y_error: f64,
) {
    // SAFETY: see the top of this file.
    unsafe { in_loop(Check::Quotient, site, code, [[z, z_error], [x, x_error], [y, y_error]], [[0; 2]; 3]) };
}

unsafe fn compare_in_loop(site: u64, code: LoopCode, x: f64, x_error: f64, y: f64, y_error: f64) -> u32 {
    // SAFETY: see the top of this file.
    unsafe { in_loop(Check::Compare, site, code, [[x, x_error], [y, y_error]], [[0; 2]; 2]) as u32 }
}

unsafe fn convert_in_loop(site: u64, code: LoopCode, x: f64, x_error: f64) -> f64 {
    // SAFETY: see the top of this file.
    unsafe { in_loop(Check::Convert, site, code, [[x, x_error]], [[0; 2]]) }
}

#[rustfmt::skip]
#[allow(clippy::too_many_arguments)]
unsafe fn traced_in_loop(
    site: u64, code: LoopCode, a: f64, a_error: f64, b: f64, b_error: f64, c: f64, c_error: f64,
    a_history: u64, a_origin: u64, b_history: u64, b_origin: u64, c_history: u64, c_origin: u64,
) -> f64 {
    let numbers = [[a, a_error], [b, b_error], [c, c_error]];
    let provenances = [[a_history, a_origin], [b_history, b_origin], [c_history, c_origin]];
    // SAFETY: see the top of this file.
    Check::from_code(code >> 24).map_or(0.0, |check| unsafe { in_loop(check, site, code, numbers, provenances) })
}

unsafe fn reach(site: SitePointer, verdict: u32) {
    // SAFETY: see the top of this file.
    Verdict::from_code(verdict).into_iter().for_each(|verdict| sinks::reach(unsafe { &*site }, verdict));
}

unsafe fn is_foreign(callee: Address) -> u32 {
    // SAFETY: see the top of this file.
    unsafe { disturbance::is_foreign(callee) }.into()
}

unsafe fn call_out(site: SitePointer, callee: Address) {
    // SAFETY: see the top of this file.
    unsafe {
        if disturbance::is_foreign(callee) && !math::is_followed(callee) {
            sinks::reach(&*site, Verdict::Blind);
        }
    }
}

unsafe fn read_byte(site: SitePointer, address: Address) {
    // SAFETY: see the top of this file.
    unsafe { sinks::read_byte(&*site, address as usize) }
}

/// An underflow may have changed nothing but a decision, after the last real output.
#[cfg(not(test))]
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        if process::has_started() {
            sinks::note_range();
        }
    }
    at_exit
};
