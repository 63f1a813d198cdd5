//! Linked into a program that `approx` analyses. It records a tape of the program's arithmetic, follows
//! each variable to where it is used, and disturbs the variables that errflow asks it to.
//!
//! It has no `std`, takes nothing from the program's heap and leaves `errno` alone.

#![cfg_attr(not(test), no_std)]

mod abi;
mod arenas;
mod blocks;
mod calls;
#[path = "../variables.rs"]
mod environment;
mod heap;
mod hooks;
mod labels;
mod layout;
mod links;
mod marks;
mod memory;
mod shadow;
mod state;
mod tape;
mod thread;
mod units;
mod variables;

#[cfg(not(test))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    state::give_up("its runtime has run out of room")
}
