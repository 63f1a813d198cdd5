//! Tells which of libm's functions a pointer leads to.

use crate::abi::{Address, Math, NOT_MATH};

/// Lists the address of each function in each precision. The references are weak, so that they link nothing in.
macro_rules! define_addresses {
    (
        one: $($one:ident $one_name:literal),*;
        two: $($two:ident $two_name:literal),*;
        order: $($order:ident $order_name:literal),*;
        sign: $($sign:ident $sign_name:literal),*;
        $($complex:tt)*
    ) => {
        /// Each function with its number of arguments.
        const FUNCTIONS: &[(Math, u32)] = &[$((Math::$one, 1),)* $((Math::$sign, 1),)* $((Math::$two, 2),)*];
        define_addresses!($($one_name)* $($sign_name)* $($two_name)*);
    };
    ($($name:literal)*) => {
        core::arch::global_asm!(
            ".pushsection .data.rel.ro.errflow_libm,\"aw\",@progbits",
            ".p2align 3",
            ".globl __errflow_libm",
            ".hidden __errflow_libm",
            "__errflow_libm:",
            $(
                concat!(".weak ", $name, "f, ", $name, ", ", $name, "l"),
                concat!(".quad ", $name, "f, ", $name, ", ", $name, "l"),
            )*
            ".popsection",
            options(att_syntax),
        );
    };
}
with_math_functions!(define_addresses);

unsafe extern "C" {
    #[link_name = "__errflow_libm"]
    safe static ADDRESSES: [[usize; 3]; FUNCTIONS.len()];
}

/// Gives the code of the `Math` at this address, if it takes `arity` numbers of this precision.
pub fn math_code(function: Address, precision: u32, arity: u32) -> u32 {
    let is_it = |addresses: &[usize; 3]| addresses.get(precision as usize) == Some(&(function as usize));
    let found =
        FUNCTIONS.iter().zip(&ADDRESSES).find(|(known, addresses)| known.1 == arity && is_it(addresses));
    found.map_or(NOT_MATH, |(known, _)| known.0 as u32)
}

/// Whether error is followed through a call to this address.
pub fn is_followed(function: Address) -> bool {
    ADDRESSES.as_flattened().contains(&(function as usize))
}
