//! Numbers of any precision. MPFR is loaded when first needed, since every shim is a start of errflow.

use super::condition::Magnitude;
use crate::failure::{Failure, Result};
use crate::formula::Op;
use crate::formula::expr::Rational;
use crate::toolchain::{Clang, package_help};
use num_traits::ToPrimitive;
use std::ffi::{CString, c_char, c_int, c_long, c_void};
use std::{fmt, mem, ptr::null_mut, sync::LazyLock};

const FILE_NAME: &str = "libmpfr.so.6";
const NEAREST: c_int = 0;
/// The exponents of zero, NaN and infinity are below this.
const SPECIAL: c_long = c_long::MIN + 4;

/// MPFR's `__mpfr_struct`.
#[repr(C)]
struct Raw {
    precision: c_long,
    sign: c_int,
    exponent: c_long,
    limbs: *mut c_void,
}

type Unary = unsafe extern "C" fn(*mut Raw, *const Raw, c_int) -> c_int;
type Binary = unsafe extern "C" fn(*mut Raw, *const Raw, *const Raw, c_int) -> c_int;
type Ternary = unsafe extern "C" fn(*mut Raw, *const Raw, *const Raw, *const Raw, c_int) -> c_int;

enum Function {
    Unary(Unary),
    Binary(Binary),
    Ternary(Ternary),
}

struct Functions {
    init: unsafe extern "C" fn(*mut Raw, c_long),
    clear: unsafe extern "C" fn(*mut Raw),
    set_double: unsafe extern "C" fn(*mut Raw, f64, c_int) -> c_int,
    set_text: unsafe extern "C" fn(*mut Raw, *const c_char, c_int, c_int) -> c_int,
    get_double: unsafe extern "C" fn(*const Raw, c_int) -> f64,
    get_scaled: unsafe extern "C" fn(*mut c_long, *const Raw, c_int) -> f64,
    /// In the order of [`Op::ALL`].
    operations: Vec<Function>,
}

/// The loaded library.
#[derive(Clone, Copy)]
pub struct Mpfr(&'static Functions);

/// A number of MPFR's.
pub struct Big {
    raw: Raw,
    mpfr: Mpfr,
    /// Whether the step that made it had to round.
    pub is_rounded: bool,
}

fn symbol(op: Op) -> String {
    let name = match op {
        Op::Add => "add",
        Op::Sub => "sub",
        Op::Mul => "mul",
        Op::Div => "div",
        Op::Neg => "neg",
        Op::Fabs | Op::Fmin | Op::Fmax => &op.name()[1..],
        _ => op.name(),
    };
    format!("mpfr_{name}")
}

fn bind() -> std::result::Result<Functions, libloading::Error> {
    // SAFETY: MPFR runs no code as it is loaded, each type is that of mpfr.h, and the library is never unloaded.
    unsafe {
        let library = mem::ManuallyDrop::new(libloading::Library::new(Clang::library(FILE_NAME))?);
        let operation = |&op: &Op| {
            Ok(match op.arity() {
                1 => Function::Unary(*library.get(&*symbol(op))?),
                2 => Function::Binary(*library.get(&*symbol(op))?),
                _ => Function::Ternary(*library.get(&*symbol(op))?),
            })
        };
        Ok(Functions {
            init: *library.get("mpfr_init2")?,
            clear: *library.get("mpfr_clear")?,
            set_double: *library.get("mpfr_set_d")?,
            set_text: *library.get("mpfr_set_str")?,
            get_double: *library.get("mpfr_get_d")?,
            get_scaled: *library.get("mpfr_get_d_2exp")?,
            operations: Op::ALL
                .iter()
                .map(operation)
                .collect::<std::result::Result<_, libloading::Error>>()?,
        })
    }
}

impl Mpfr {
    pub fn load() -> Result<Self> {
        static LOADED: LazyLock<Option<Functions>> = LazyLock::new(|| bind().ok());
        LOADED.as_ref().map(Self).ok_or_else(|| {
            Failure::subject(format!("cannot load {FILE_NAME}")).help(package_help("libmpfr6", "mpfr"))
        })
    }

    fn nan(self, bits: u32) -> Big {
        let mut raw = Raw { precision: 0, sign: 0, exponent: 0, limbs: null_mut() };
        // SAFETY: this initialises the number, whose limbs are on the heap, so that it may move.
        unsafe { (self.0.init)(&mut raw, bits.max(2).into()) };
        Big { raw, mpfr: self, is_rounded: false }
    }

    pub fn real(self, value: f64) -> Big {
        let mut big = self.nan(f64::MANTISSA_DIGITS);
        // SAFETY: the number is initialised.
        unsafe { (self.0.set_double)(&mut big.raw, value, NEAREST) };
        big
    }

    pub fn rational(self, value: &Rational, bits: u32) -> Big {
        let [numerator, denominator] = [value.numer(), value.denom()].map(|integer| {
            if let Some(small) = integer.to_i32() {
                return self.real(small.into());
            }
            let mut big = self.nan(integer.bits() as u32);
            let digits = CString::new(integer.to_str_radix(16)).unwrap_or_default();
            // SAFETY: the number is initialised, and the text ends with a zero.
            unsafe { (self.0.set_text)(&mut big.raw, digits.as_ptr(), 16, NEAREST) };
            big
        });
        self.apply(Op::Div, &[&numerator, &denominator], bits)
    }

    /// The result is NaN for an angle so large that reducing it would take long.
    pub fn apply(self, op: Op, operands: &[&Big], bits: u32) -> Big {
        let mut big = self.nan(bits);
        if matches!(op, Op::Sin | Op::Cos | Op::Tan) && operands[0].raw.exponent > 5000 {
            return big;
        }
        let operand = |index: usize| &raw const operands[index].raw;
        // SAFETY: all the numbers are initialised, and the result is none of the operands.
        let direction = unsafe {
            match self.0.operations[op as usize] {
                Function::Unary(call) => call(&mut big.raw, operand(0), NEAREST),
                Function::Binary(call) => call(&mut big.raw, operand(0), operand(1), NEAREST),
                Function::Ternary(call) => call(&mut big.raw, operand(0), operand(1), operand(2), NEAREST),
            }
        };
        big.is_rounded = direction != 0;
        big
    }
}

impl Big {
    /// Whether it is neither zero, nor infinite, nor NaN.
    pub fn is_regular(&self) -> bool {
        self.raw.exponent > SPECIAL
    }

    pub fn to_f64(&self) -> f64 {
        // SAFETY: the number is initialised.
        unsafe { (self.mpfr.0.get_double)(&self.raw, NEAREST) }
    }

    pub fn is_finite(&self) -> bool {
        self.is_regular() || self.to_f64() == 0.0
    }

    pub fn is_positive(&self) -> bool {
        self.is_regular() && self.raw.sign > 0
    }

    pub fn magnitude(&self) -> Magnitude {
        let mut exponent = 0;
        // SAFETY: the number is initialised.
        let fraction = unsafe { (self.mpfr.0.get_scaled)(&mut exponent, &self.raw, NEAREST) };
        let scale = if self.is_regular() { exponent as f64 } else { 0.0 };
        Magnitude { value: self.to_f64(), log: fraction.abs().log2() + scale }
    }

    /// Whether both are finite, and share so many leading bits.
    pub fn agrees_with(&self, other: &Self, bits: u32) -> bool {
        let gap = self.mpfr.apply(Op::Sub, &[self, other], 2);
        match gap.is_regular() {
            true => self.is_regular() && gap.raw.exponent < self.raw.exponent - c_long::from(bits),
            false => gap.is_finite(),
        }
    }
}

impl fmt::Debug for Big {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.magnitude().fmt(formatter)
    }
}

impl Drop for Big {
    fn drop(&mut self) {
        // SAFETY: the number is initialised, and nothing else has its limbs.
        unsafe { (self.mpfr.0.clear)(&mut self.raw) };
    }
}
