//! State that all copies of the runtime in one process share, and its set-up.

use crate::abi::{self, PROCESS_STATE, SHADOW_END};
use crate::flags::exchange_flags;
use crate::hooks;
use crate::log::Log;
use crate::math::Tables;
use crate::paper::Detector;
use crate::system::{self, Advice, Lock};
use crate::tricks::Marks;
use core::arch::x86_64::{__cpuid, __cpuid_count, _xgetbv};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

const SIGNATURE: u64 = 0x6572_7266_0000_0000 | abi::VERSION as u64;
const LENGTH: usize = (SHADOW_END - PROCESS_STATE) as usize;

/// This is the state that all copies of the runtime in a process share.
/// All zeros is a valid value, and untouched parts cost no memory.
#[repr(C)]
pub struct Process {
    signature: u64,
    /// The user's threshold for relative error, or 0 for each type's default.
    pub threshold: f64,
    pub has_fma: bool,
    /// Keep an atomic update and the update of its shadow together.
    pub atomics: [Lock; 64],
    pub paper: Detector,
    pub marks: Marks,
    pub log: Log,
    pub hooks: hooks::State,
    pub tables: Tables,
}

pub fn process() -> &'static Process {
    // SAFETY: `start` maps it before any instrumented code runs, and nothing unmaps it.
    unsafe { &*(PROCESS_STATE as *const Process) }
}

static STARTED: AtomicBool = AtomicBool::new(false);

pub fn has_started() -> bool {
    STARTED.load(Relaxed)
}

/// Maps shadow memory and opens the log, unless another module or library has done so.
pub fn start(version: u32) {
    if version != abi::VERSION {
        refuse_mixture();
    }
    if STARTED.swap(true, Relaxed) {
        return;
    }
    let address = PROCESS_STATE as usize;
    match system::reserve(address, LENGTH) {
        Ok(true) => {
            let flags = exchange_flags(u32::MAX, 0);
            system::keeping_errno(initialise);
            exchange_flags(0, flags);
        }
        // SAFETY: this advice changes nothing.
        Ok(false) if unsafe { system::advise(address, system::PAGE, Advice::Normal) } => {
            if process().signature != SIGNATURE {
                refuse_mixture();
            }
        }
        Ok(false) => system::die(&[b"the addresses for shadow memory are taken; build without sanitizers"]),
        Err(_) => system::die(&[
            b"cannot reserve address space for shadow memory. It is never all used, but needs ",
            b"`ulimit -v unlimited`, `ulimit -d unlimited` and vm.overcommit_memory other than 2",
        ]),
    }
    hooks::watch_ctypes();
}

fn refuse_mixture() -> ! {
    system::die(&[b"parts of this program were built by different versions of errflow; rebuild it whole"])
}

fn initialise() {
    // SAFETY: the mapping is new, so nothing else refers to it; neither advice changes contents.
    let process = unsafe {
        system::advise(PROCESS_STATE as usize, LENGTH, Advice::LeaveOutOfCoreDumps);
        system::advise(PROCESS_STATE as usize, LENGTH, Advice::SmallPages);
        &mut *(PROCESS_STATE as *mut Process)
    };
    process.signature = SIGNATURE;
    keep_shadows_apart();
    process.has_fma = cpu_has_fma() && system::variable(abi::CPU_VARIABLE) != Some(c"baseline");
    if let Some(text) = system::variable(abi::THRESHOLD_VARIABLE) {
        match system::parse_number(text) {
            Some(threshold) if threshold > 0.0 => process.threshold = threshold,
            _ => system::die(&[
                abi::THRESHOLD_VARIABLE.as_bytes(),
                b" must be a positive number such as 1e-6, not `",
                text.to_bytes(),
                b"`",
            ]),
        }
    }
    process.paper.configure();
    process.log.open();
}

/// Addresses that differ only above the mask share a shadow. This takes those that would share the
/// heap's and the globals' out of the area, below the stack, from which `mmap` serves large blocks.
fn keep_shadows_apart() {
    const BELOW: usize = 2 << 30;
    const SPAN: usize = 64 << 30;
    let (window, stack) = (abi::ADDRESS_MASK as usize + 1, 0u8);
    let twin = (&raw const stack as usize / window * window + system::heap_end() % window - BELOW)
        / system::PAGE
        * system::PAGE;
    for start in
        [twin, twin - window].into_iter().filter(|start| start + 2 * SPAN < &raw const stack as usize)
    {
        if matches!(system::reserve(start, SPAN), Ok(true)) {
            // SAFETY: this advice changes no contents.
            unsafe { system::advise(start, SPAN, Advice::LeaveOutOfCoreDumps) };
        }
    }
}

/// Whether the CPU has AVX2 and FMA, and the kernel saves their registers.
pub fn cpu_has_fma() -> bool {
    const FMA_XSAVE_AVX: u32 = 1 << 12 | 1 << 27 | 1 << 28;
    const AVX2: u32 = 1 << 5;
    // SAFETY: every x86-64 CPU has CPUID, and XGETBV runs only once CPUID has vouched for it.
    unsafe {
        __cpuid(1).ecx & FMA_XSAVE_AVX == FMA_XSAVE_AVX
            && _xgetbv(0) & 6 == 6
            && __cpuid_count(7, 0).ebx & AVX2 != 0
    }
}
