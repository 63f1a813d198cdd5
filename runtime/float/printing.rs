//! Finds the numbers that a call prints or writes, and how many of their digits it shows.
//!
//! The entry points here trust the program to pass buffers, formats and streams that the call could use.

use crate::abi::{Address, NOT_FLOAT, Notation, Operands, Precision, Site, SitePointer, StreamLibrary};
use crate::format::{self, Class, Shown, Use};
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

/// This is a stretch of memory, laid out as an `iovec`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Part {
    address: usize,
    length: usize,
}

/// The kernel refuses more parts than this.
const MOST_PARTS: u64 = 1024;

fn check(site: &Site, format: impl Fn(usize) -> u8, argument: impl Fn(usize) -> Argument) {
    format::parse(format, |used| check_use(site, used, &argument));
}

fn check_use(site: &Site, used: Use, argument: impl Fn(usize) -> Argument) {
    if let (Class::Double | Class::LongDouble, Argument::Number(value)) = (used.class, argument(used.index)) {
        let shown = used.shown(|index| match argument(index) {
            Argument::Integer(digits) => Some(digits),
            _ => None,
        });
        output(site, value, shown, used.index, b"");
    }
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

pub unsafe fn print_stream(site: SitePointer, stream: Address, library: u32, values: Operands, count: u32) {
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
        for index in 0..count as usize {
            if let Some(value) = Number::from_operand(&*values.add(index), (*site).mode) {
                output(&*site, value, shown, index, b"");
            }
        }
    }
}

unsafe fn parts<'a>(parts: Address, count: u64) -> &'a [Part] {
    if parts.is_null() || count > MOST_PARTS {
        return &[];
    }
    // SAFETY: see the top of this file.
    unsafe { core::slice::from_raw_parts(parts.cast(), count as usize) }
}

/// Checks a call that takes its arguments by reference. Their sizes and shadows tell which are numbers.
pub unsafe fn print_references(site: SitePointer, notation: u32, format_and_arguments: Address, count: u64) {
    // SAFETY: see the top of this file.
    let (site, [text, arguments @ ..]) = (unsafe { (&*site, parts(format_and_arguments, count)) }) else {
        return;
    };
    let format = |index| match index < text.length {
        // SAFETY: as above.
        true => unsafe { *(text.address as *const u8).add(index) },
        false => 0,
    };
    let argument = |index: usize| {
        let Some(&Part { address, length }) = arguments.get(index) else { return Argument::Unknown };
        let precision =
            Precision::ALL.iter().find(|precision| precision.bytes().next_power_of_two() == length);
        // SAFETY: the argument has as many bytes as are read.
        unsafe {
            match precision.and_then(|&precision| shadow::read(address, precision, site.mode)) {
                Some(number) => Argument::Number(number),
                None if matches!(length, 4 | 8) => {
                    Argument::Integer((address as *const i32).read_unaligned())
                }
                None => Argument::Unknown,
            }
        }
    };
    match Notation::from_code(notation) {
        Some(Notation::Braces) => format::parse_braces(format, |used| check_use(site, used, argument)),
        Some(Notation::Percent) => check(site, format, argument),
        Some(Notation::Unknown) | None => {
            for index in 0..arguments.len() {
                if let Argument::Number(value) = argument(index) {
                    output(site, value, Shown::All, index, b"");
                }
            }
        }
    }
}

/// Checks the numbers in a buffer that starts `before` bytes into what is written.
///
/// # Safety
/// The buffer must be readable.
pub unsafe fn check_bytes(site: &Site, address: usize, length: usize, before: usize, name: &[u8]) {
    let check = |offset: usize, value: Number| {
        let index = (before + offset) / value.precision.bytes().next_power_of_two();
        output(site, value, Shown::All, index, name);
    };
    // SAFETY: passed on to the caller.
    unsafe { shadow::scan(address, length, site.mode, check) };
}

pub unsafe fn write(site: SitePointer, address: Address, length: u64, name: Address) {
    // SAFETY: see the top of this file.
    unsafe {
        let name = if name.is_null() { b"" } else { CStr::from_ptr(name.cast()).to_bytes() };
        check_bytes(&*site, address as usize, length as usize, 0, name);
    }
}

pub unsafe fn write_parts(site: SitePointer, list: Address, count: u64) {
    let mut before = 0;
    // SAFETY: see the top of this file.
    unsafe {
        for part in parts(list, count) {
            check_bytes(&*site, part.address, part.length, before, b"");
            before = before.wrapping_add(part.length);
        }
    }
}

/// Marks what `readv` has filled as exact. A call that failed gives a negative `length`.
pub unsafe fn read_parts(list: Address, count: u64, length: u64) {
    let mut left = (length as i64).max(0) as usize;
    // SAFETY: see the top of this file.
    for part in unsafe { parts(list, if left > 0 { count } else { 0 }) } {
        shadow::clear(part.address, part.length.min(left));
        left = left.saturating_sub(part.length);
    }
}
