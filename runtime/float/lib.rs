//! What errflow links into the user's program.
//!
//! It has no `std`, allocates nothing, keeps no file open and leaves `errno` alone, so the program
//! cannot tell that it is there. Only the `hooks` of libraries that allocate do so too. Each executable and shared library gets a private copy; the
//! copies in one process share their state through a mapping at a fixed address (`process`).

#![cfg_attr(not(test), no_std)]

#[macro_use]
pub mod abi;
mod awaited;
mod binary;
mod disturbance;
mod entry;
mod flags;
mod format;
mod hooks;
mod log;
mod mappings;
mod math;
mod named_site;
mod number;
mod paper;
mod printing;
mod process;
mod provenance;
mod quick;
mod replay;
mod shadow;
mod sinks;
mod sorting;
mod steps;
mod system;
mod tricks;
mod varargs;
#[path = "../variables.rs"]
mod variables;
mod verdict;

#[cfg(not(test))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    system::die(&[b"internal error in the runtime; please report it"])
}
