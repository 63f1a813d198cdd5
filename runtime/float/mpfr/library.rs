//! MPFR 4, which is linked dynamically.

use crate::abi::Math;
use core::ffi::c_int;

pub const NEAREST: c_int = 0;
pub const ZERO: i64 = i64::MIN + 1;
pub const NAN: i64 = i64::MIN + 2;
pub const INFINITY: i64 = i64::MIN + 3;
/// Reducing a larger argument would take MPFR minutes, and no native type holds one.
const LARGEST_EXPONENT: i64 = 1 << 15;

/// This is MPFR's `mpfr_t`: the limbs, as a fraction in [0.5, 1), times 2 to the exponent.
#[repr(C)]
pub struct Float {
    pub precision: i64,
    pub sign: c_int,
    pub exponent: i64,
    pub limbs: *mut u64,
}

impl Float {
    pub fn is_regular(&self) -> bool {
        self.exponent > INFINITY
    }
}

#[cfg_attr(test, link(name = "libmpfr.so.6", modifiers = "+verbatim"))]
unsafe extern "C" {
    pub fn mpfr_add(z: &mut Float, x: &Float, y: &Float, rounding: c_int);
    pub fn mpfr_sub(z: &mut Float, x: &Float, y: &Float, rounding: c_int);
    pub fn mpfr_mul(z: &mut Float, x: &Float, y: &Float, rounding: c_int);
    pub fn mpfr_div(z: &mut Float, x: &Float, y: &Float, rounding: c_int);
    pub fn mpfr_set(z: &mut Float, x: &Float, rounding: c_int);
    pub fn mpfr_set4(z: &mut Float, x: &Float, rounding: c_int, sign: c_int);
    pub fn mpfr_mul_2si(z: &mut Float, x: &Float, power: i64, rounding: c_int);
    pub fn mpfr_get_d(x: &Float, rounding: c_int) -> f64;
    fn mpfr_get_si(x: &Float, rounding: c_int) -> i64;
    fn __errno_location() -> *mut c_int;
}

/// Calls the MPFR function that stands for one of libm's.
macro_rules! call {
    ($name:tt, $($argument:expr => $type:ty),*) => {{
        unsafe extern "C" {
            #[link_name = call!(@symbol $name)]
            fn function($(_: $type,)* rounding: c_int);
        }
        function($($argument,)* NEAREST)
    }};
    (@symbol "tgamma") => { "mpfr_gamma" };
    (@symbol "fdim") => { "mpfr_dim" };
    (@symbol $name:tt) => { concat!("mpfr_", $name) };
}

macro_rules! define_evaluate {
    (
        one: $($one:ident $one_name:tt),*;
        two: $($two:ident $two_name:tt),*;
        order: $($order:ident $order_name:tt),*;
        sign: $($sign:ident $sign_name:tt),*;
        $($complex:tt)*
    ) => {
        /// # Safety
        /// Each `Float` must point to as many limbs as its precision needs.
        pub unsafe fn evaluate(function: Math, z: &mut Float, x: &Float, y: &Float) {
            let is_periodic = matches!(function, Math::Sin | Math::Cos | Math::Tan) || (Math::Tgamma..=Math::Y1).contains(&function);
            if is_periodic && x.exponent > LARGEST_EXPONENT {
                return;
            }
            // SAFETY: passed on to the caller.
            unsafe {
                let errno = *__errno_location();
                match function {
                    $(Math::$one => call!($one_name, z => &mut Float, x => &Float),)*
                    $(Math::$two => call!($two_name, z => &mut Float, x => &Float, y => &Float),)*
                    $(Math::$order => call!($order_name, z => &mut Float, mpfr_get_si(x, NEAREST) => i64, y => &Float),)*
                    $(Math::$sign => call!($sign_name, z => &mut Float, &mut 0 => &mut c_int, x => &Float),)*
                    _ => {}
                }
                *__errno_location() = errno;
            }
        }
    };
}
with_math_functions!(define_evaluate);
