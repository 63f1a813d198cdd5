//! Finds the numbers that a call prints or writes, and how many of their digits it shows.
//!
//! The entry points here trust the program to pass buffers, formats and streams that the call could use.

use crate::abi::{Address, NOT_FLOAT, Operands, Precision, Site, SitePointer, StreamLibrary};
use crate::format::{self, Class, Shown};
use crate::number::Number;
use crate::shadow;
use crate::sinks::output;
use crate::varargs::List;
use core::ffi::CStr;

/// Arguments of `vprintf` beyond this many are not checked.
const MOST_ARGUMENTS: usize = 128;

/// This is one argument of a call to `printf`.
#[derive(Clone, Copy)]
enum Argument {
    Number(Number),
    Integer(i32),
    Unknown,
}

fn check(site: &Site, format: impl Fn(usize) -> u8, argument: impl Fn(usize) -> Argument) {
    format::parse(format, |used| {
        if let (Class::Double | Class::LongDouble, Argument::Number(value)) =
            (used.class, argument(used.index))
        {
            let shown = used.shown(|index| match argument(index) {
                Argument::Integer(digits) => Some(digits),
                _ => None,
            });
            output(site, value, shown, used.index, b"");
        }
    });
}

/// # Safety
/// `list` must hold the arguments that `format` asks for.
unsafe fn check_list(site: &Site, format: impl Fn(usize) -> u8 + Copy, mut list: List) {
    let mut classes = [None; MOST_ARGUMENTS];
    format::parse(format, |used| {
        if let Some(class) = classes.get_mut(used.index) {
            *class = Some(used.class);
        }
    });
    let mut places = [None; MOST_ARGUMENTS];
    for (place, class) in places.iter_mut().zip(classes.into_iter().map_while(|class| class)) {
        *place = Some((list.next(class), class));
    }
    check(site, format, |index| {
        // SAFETY: the caller vouches that an argument of this class is there.
        let number = |address, precision| unsafe { shadow::read(address, precision, site.mode) };
        let found = match places.get(index).copied().flatten() {
            // SAFETY: as above.
            Some((address, Class::Word)) => return Argument::Integer(unsafe { *(address as *const i32) }),
            Some((address, Class::Double)) => number(address, Precision::Double),
            Some((address, Class::LongDouble)) => number(address, Precision::Extended),
            None => None,
        };
        found.map_or(Argument::Unknown, Argument::Number)
    });
}

/// Reads a narrow or wide format, which may be null. The parser stops at the terminator.
unsafe fn characters(format: Address, wide: u32) -> impl Fn(usize) -> u8 + Copy {
    // SAFETY: see the top of this file.
    move |index| unsafe {
        match wide {
            _ if format.is_null() => 0,
            0 => *format.add(index),
            _ => (*format.cast::<u32>().add(index)).min(0xff) as u8,
        }
    }
}

pub unsafe fn print(site: SitePointer, format: Address, wide: u32, arguments: Operands, count: u32) {
    // SAFETY: see the top of this file.
    let (site, format, arguments) =
        unsafe { (&*site, characters(format, wide), core::slice::from_raw_parts(arguments, count as usize)) };
    check(site, format, |index| match arguments.get(index) {
        Some(integer) if integer.precision == NOT_FLOAT => Argument::Integer(integer.high as i32),
        operand => operand
            .and_then(|operand| Number::from_operand(operand, site.mode))
            .map_or(Argument::Unknown, Argument::Number),
    });
}

pub unsafe fn print_list(site: SitePointer, format: Address, wide: u32, list: Address) {
    // SAFETY: see the top of this file.
    unsafe { check_list(&*site, characters(format, wide), *list.cast::<List>()) };
}

pub unsafe fn print_stream(site: SitePointer, stream: Address, library: u32, value: Operands) {
    const FIXED: u32 = 0x4;
    const SCIENTIFIC: u32 = 0x100;
    let (digits_at, flags_at) = if library == StreamLibrary::Gnu as u32 { (8, 24) } else { (16, 8) };
    // SAFETY: see the top of this file. The vtable says where the virtual `ios_base` lies.
    unsafe {
        let base = stream.offset(*(*stream.cast::<*const isize>()).sub(3));
        let digits = u32::try_from(*base.add(digits_at).cast::<i64>()).unwrap_or(6);
        let shown = match *base.add(flags_at).cast::<u32>() & (FIXED | SCIENTIFIC) {
            0 => Shown::Digits(digits),
            FIXED => Shown::Decimals(digits),
            SCIENTIFIC => Shown::Digits(digits.saturating_add(1)),
            _ => Shown::All,
        };
        if let Some(value) = Number::from_operand(&*value, (*site).mode) {
            output(&*site, value, shown, 0, b"");
        }
    }
}

pub unsafe fn write(site: SitePointer, address: Address, length: u64, name: Address) {
    // SAFETY: see the top of this file.
    unsafe {
        let name = if name.is_null() { b"" } else { CStr::from_ptr(name.cast()).to_bytes() };
        shadow::scan(address as usize, length as usize, (*site).mode, |offset, value| {
            let index = offset / value.precision.bytes().next_power_of_two();
            output(&*site, value, Shown::All, index, name);
        });
    }
}
