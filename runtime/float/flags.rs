//! The CPU's floating-point exception flags: those of SSE in the low byte, and those of x87 in the next.

use core::arch::asm;

const FLAGS: u32 = 0x3f;

/// Clears the flags that are not among `kept`, and sets those in `raised`. Gives them as they were.
pub fn exchange_flags(kept: u32, raised: u32) -> u32 {
    let mut control = 0u32;
    let status: u16;
    // SAFETY: these only read the two registers.
    unsafe {
        asm!("stmxcsr [{}]", "fnstsw ax", in(reg) &raw mut control, out("ax") status, options(nostack))
    };
    let old = control & FLAGS | (u32::from(status) & FLAGS) << 8;
    let new = old & kept | raised;
    if (old ^ new) & FLAGS != 0 {
        control = control & !FLAGS | new & FLAGS;
        // SAFETY: only the flags change, and the runtime's code does not depend on them.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const control, options(nostack)) };
    }
    if (old ^ new) >> 8 & FLAGS != 0 {
        let mut environment = [0u32; 7];
        // SAFETY: the environment has 28 bytes, and goes back with only the flags of its second word changed.
        unsafe {
            asm!("fnstenv [{}]", in(reg) environment.as_mut_ptr(), options(nostack));
            environment[1] = environment[1] & !FLAGS | new >> 8 & FLAGS;
            asm!("fldenv [{}]", in(reg) environment.as_ptr(), options(nostack));
        }
    }
    old
}
