//! The MPFR engine's arithmetic. Instrumented code keeps the digits itself, in registers and in
//! cells, so nothing here allocates or has state.
//!
//! The entry points trust the instrumenter to pass frames and slots as `abi.rs` lays them out.

#![cfg_attr(not(test), no_std)]

#[path = "../abi.rs"]
#[macro_use]
pub mod abi;
mod library;
mod quick;
mod slot;

use abi::{Address, Calculation, DEFAULT_BITS, Math, Precision};
use library::*;
use quick::Quick;
use slot::Slot;

with_mpfr_entry_points!(export);

fn precision(code: u32) -> Precision {
    Precision::from_code(code & 0xff).unwrap_or(Precision::Double)
}

#[inline(never)]
unsafe fn calculate(code: u32, bits: u32, frame: Address) {
    // SAFETY: see the top of this file. Each `Float` points into its own slot.
    unsafe {
        let slot = |index, code| Slot::new(frame, index, precision(code), bits);
        let (result, first) = (slot(0, code >> 8), slot(1, code >> 16));
        let (mut z, x, y) = (result.blank(), first.precise(), || slot(2, code >> 16).precise());
        match Calculation::from_code(code & 0xff) {
            Some(Calculation::Add) => mpfr_add(&mut z, &x, &y(), NEAREST),
            Some(Calculation::Subtract) => mpfr_sub(&mut z, &x, &y(), NEAREST),
            Some(Calculation::Multiply) => mpfr_mul(&mut z, &x, &y(), NEAREST),
            Some(Calculation::Divide) => mpfr_div(&mut z, &x, &y(), NEAREST),
            Some(Calculation::Copy) => mpfr_set4(&mut z, &x, NEAREST, x.sign),

            Some(Calculation::Absolute) => mpfr_set4(&mut z, &x, NEAREST, 1),
            Some(Calculation::Scale) => match (first.native(&mut 0), result.native(&mut 0)) {
                (from, to) if from.is_regular() && to.is_regular() => {
                    mpfr_mul_2si(&mut z, &x, to.exponent - from.exponent, NEAREST);
                    z.sign *= from.sign * to.sign;
                }
                _ => mpfr_set(&mut z, &result.native(&mut 0), NEAREST),
            },
            Some(Calculation::Function) | None => {
                if let Some(function) = Math::from_code((code & 0xff) - Calculation::Function as u32) {
                    evaluate(function, &mut z, &x, &y());
                }
            }
        }
        result.keep(&z);
    }
}

/// Any precision that `quick` can do lays a frame out as this one does.
const TWO_LIMBS: u32 = 128;

#[inline(always)]
unsafe fn attempt(calculation: Calculation, bits: u32, frame: Address) -> bool {
    // SAFETY: see the top of this file.
    let slot = |index| unsafe { Slot::new(frame, index, Precision::Double, TWO_LIMBS) };
    let (Some(x), Some(y)) = (slot(1).quick(), slot(2).quick()) else { return false };
    let result = match calculation {
        Calculation::Multiply => Some(x.times(y, bits)),
        _ => x.plus(Quick { negative: y.negative != (calculation == Calculation::Subtract), ..y }, bits),
    };
    result.map(|result| slot(0).keep_quick(result)).is_some()
}

/// For a sum, a difference or a product. The default precision has code of its own, since shifts by
/// a constant are quicker.
#[inline(always)]
unsafe fn calculate_quickly(calculation: Calculation, bits: u32, frame: Address) {
    #[inline(never)]
    unsafe extern "C" fn otherwise(calculation: Calculation, bits: u32, frame: Address) {
        const DOUBLES: u32 = (Precision::Double as u32) << 8 | (Precision::Double as u32) << 16;
        // SAFETY: see the top of this file.
        unsafe {
            if !(quick::BITS.contains(&bits) && attempt(calculation, bits, frame)) {
                calculate(calculation as u32 | DOUBLES, bits, frame);
            }
        }
    }
    // SAFETY: see the top of this file.
    unsafe {
        if !(bits == DEFAULT_BITS && attempt(calculation, DEFAULT_BITS, frame)) {
            otherwise(calculation, bits, frame);
        }
    }
}

unsafe fn add_doubles(subtracts: u32, bits: u32, frame: Address) {
    let calculation = if subtracts == 0 { Calculation::Add } else { Calculation::Subtract };
    // SAFETY: see the top of this file.
    unsafe { calculate_quickly(calculation, bits, frame) }
}

unsafe fn multiply_doubles(bits: u32, frame: Address) {
    // SAFETY: see the top of this file.
    unsafe { calculate_quickly(Calculation::Multiply, bits, frame) }
}

unsafe fn error_of(code: u32, bits: u32, slot: Address) -> f64 {
    #[inline(never)]
    unsafe extern "C" fn otherwise(code: u32, bits: u32, slot: Address) -> f64 {
        // SAFETY: see the top of this file.
        unsafe { Slot::new(slot, 0, precision(code), bits).error() }
    }
    // SAFETY: see the top of this file.
    unsafe {
        if code == Precision::Double as u32
            && quick::BITS.contains(&bits)
            && let Some(error) = Slot::new(slot, 0, Precision::Double, TWO_LIMBS).quick_error()
        {
            return error;
        }
        otherwise(code, bits, slot)
    }
}

/// Follows a copy of the planes, whose residuals show where the cells matter.
unsafe fn copy_cells(to: Address, from: Address, length: u64, bits: u32) {
    let [to, from] = [to, from].map(|address| abi::SHADOW_BASE + (address as u64 & abi::ADDRESS_MASK));
    let count = if length < abi::SLACK && to != from { length / 4 } else { 0 };
    for offset in (0..count).map(|index| 4 * if to < from { index } else { count - 1 - index }) {
        for precision in [Precision::Single, Precision::Double] {
            let cells = abi::cells(precision, bits);
            let cell = |address: u64| cells.at(address + offset);
            // SAFETY: all of shadow memory is mapped.
            unsafe {
                if ((to + offset) as *const u64).read_unaligned() != 0
                    && (from + offset) % (1 << cells.shift) == 0
                    && *cell(from) != 0
                {
                    cell(to).copy_from(cell(from), cells.bytes as usize / 8);
                }
            }
        }
    }
}

#[cfg(not(test))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}
