//! glibc's `_Float64` and `_Float128` functions. Their names differ from the usual ones, so a
//! program that defines its own `exp` does not replace them.

use super::twofold::Twofold;
use crate::abi::{Math, Operand, Quad};
use crate::system::keeping_errno;
use core::ffi::c_int;

/// Calls a C function. Stable Rust cannot declare one that takes a `Quad`, but can call a pointer to it.
macro_rules! call {
    ($symbol:expr, ($($argument:expr => $type:ty),*) -> $result:ty) => {{
        #[allow(clashing_extern_declarations)]
        #[link(name = "m")]
        unsafe extern "C" {
            #[link_name = $symbol]
            fn function();
        }
        #[allow(improper_ctypes_definitions)]
        type Typed = extern "C" fn($($type),*) -> $result;
        // SAFETY: each use gives the signature that glibc or libgcc declares for the symbol.
        let typed = unsafe { core::mem::transmute::<unsafe extern "C" fn(), Typed>(function) };
        typed($($argument),*)
    }};
}

fn widen(x: f64) -> Quad {
    call!("__extenddftf2", (x => f64) -> Quad)
}

fn narrow(x: Quad) -> f64 {
    call!("__trunctfdf2", (x => Quad) -> f64)
}

pub fn subtract(x: Quad, y: Quad) -> Quad {
    call!("__subtf3", (x => Quad, y => Quad) -> Quad)
}

pub fn to_quad<const FMA: bool>(x: Twofold<FMA>) -> Quad {
    if x.low == 0.0 { widen(x.high) } else { subtract(widen(x.high), widen(-x.low)) }
}

pub fn from_quad<const FMA: bool>(x: Quad) -> Twofold<FMA> {
    let high = narrow(x);
    Twofold::new(high, narrow(subtract(x, widen(high))))
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Complex([Quad; 2]);

macro_rules! define_calls {
    (
        one: $($one:ident $one_name:literal),*;
        two: $($two:ident $two_name:literal),*;
        order: $($order:ident $order_name:literal),*;
        sign: $($sign:ident $sign_name:literal),*;
        complex: $($complex:ident $complex_name:literal),*;
        complex_two: $($complex_two:ident $complex_two_name:literal),*;
    ) => {
        macro_rules! real {
            ($function:expr, $suffix:literal, $type:ty, $x:expr, $y:expr, $whole:expr) => {
                keeping_errno(|| match $function {
                    $(Math::$one => call!(concat!($one_name, $suffix), ($x => $type) -> $type),)*
                    $(Math::$two => call!(concat!($two_name, $suffix), ($x => $type, $y => $type) -> $type),)*
                    $(Math::$order => call!(concat!($order_name, $suffix), ($whole => c_int, $y => $type) -> $type),)*
                    $(Math::$sign => call!(concat!($sign_name, $suffix, "_r"), ($x => $type, &mut 0 => *mut c_int) -> $type),)*
                    _ => $x,
                })
            };
        }

        fn in_complex(function: Math, x: Complex, y: Complex) -> Complex {
            keeping_errno(|| match function {
                $(Math::$complex => call!(concat!($complex_name, "f128"), (x => Complex) -> Complex),)*
                $(Math::$complex_two => call!(concat!($complex_two_name, "f128"), (x => Complex, y => Complex) -> Complex),)*
                _ => x,
            })
        }
    };
}
with_math_functions!(define_calls);

pub fn in_double(function: Math, x: f64, y: f64) -> f64 {
    real!(function, "f64", f64, x, y, x as c_int)
}

pub fn in_quad(function: Math, x: Quad, y: Quad) -> Quad {
    real!(function, "f128", Quad, x, y, narrow(x) as c_int)
}

#[cold]
#[inline(never)]
pub fn in_twofold<const FMA: bool>(function: Math, x: Twofold<FMA>, y: Twofold<FMA>) -> Twofold<FMA> {
    from_quad(in_quad(function, to_quad(x), to_quad(y)))
}

/// Sets the errors of the result, `parts[..2]`, from the two operands behind it.
pub fn complex_residual(function: Math, parts: &mut [Operand; 6]) {
    let precise = |index: usize| to_quad(Twofold::<false>::tracked([parts[index].high, parts[index].error]));
    let result = in_complex(function, Complex([2, 3].map(precise)), Complex([4, 5].map(precise)));
    for (part, precise) in parts.iter_mut().zip(result.0) {
        let error = narrow(subtract(precise, widen(part.high)));
        part.error = if error.is_finite() { error } else { 0.0 };
    }
}
