//! Finds the functions of libraries that most programs do not have, and calls them.

use core::ffi::CStr;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Gives the address of a symbol, or 0 if the process has none of that name.
macro_rules! weak {
    ($name:literal) => {{
        let address: usize;
        // SAFETY: it only reads the linker's table.
        unsafe {
            core::arch::asm!(concat!(".weak ", $name), concat!("mov {}, [rip + ", $name, "@GOTPCREL]"),
                out(reg) address, options(nostack, pure, readonly));
        }
        address
    }};
}

/// The same, but sought at its first use, so that the program does not name it.
macro_rules! symbol {
    ($name:literal) => {{
        static ADDRESS: core::sync::atomic::AtomicUsize = core::sync::atomic::AtomicUsize::new(0);
        $crate::hooks::symbols::find($name, &ADDRESS)
    }};
}

/// Calls a function whose arguments and result are integers or pointers. One that is missing gives 0.
macro_rules! call {
    ($name:literal $(, $argument:expr)*) => {
        $crate::hooks::symbols::invoke($crate::hooks::symbols::symbol!($name), &[$($argument as usize),*])
    };
}

pub(super) use {call, symbol, weak};

pub const MOST_WORDS: usize = 14;

pub fn find(name: &CStr, known: &AtomicUsize) -> usize {
    if known.load(Relaxed) == 0 {
        known.store(invoke(weak!("dlsym"), &[0, name.as_ptr() as usize]), Relaxed);
    }
    known.load(Relaxed)
}

#[inline(never)]
pub fn invoke(function: usize, arguments: &[usize]) -> usize {
    type W = usize;
    if function == 0 {
        return 0;
    }
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n]: [W; MOST_WORDS] =
        core::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    // SAFETY: the caller knows the function. The convention lets a callee ignore further arguments.
    unsafe {
        let function: extern "C" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W =
            core::mem::transmute(function);
        function(a, b, c, d, e, f, g, h, i, j, k, l, m, n)
    }
}
