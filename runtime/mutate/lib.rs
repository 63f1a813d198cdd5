//! Gives the C of `mutate`'s runtime what the other runtimes include.

#![cfg_attr(not(test), no_std)]

#[path = "../variables.rs"]
mod variables;

use core::ffi::{CStr, c_char};

/// # Safety
///
/// `name` must be terminated.
#[unsafe(no_mangle)]
unsafe extern "C" fn errflow_variable(name: *const c_char) -> *const c_char {
    // SAFETY: the caller sees to that.
    variables::variable(unsafe { CStr::from_ptr(name) })
}

#[cfg(not(test))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}
