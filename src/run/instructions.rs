//! Counts the instructions that a task executes, where the kernel and the processor allow that.

use std::fs::File;
use std::io::Read;
use std::os::fd::FromRawFd;

/// A kind of event and an event of that kind, as `perf_event_open` numbers them.
type Event = (u32, u64);
const INSTRUCTIONS: Event = (0, 1);

/// The count comes with the time for which it was wanted, and that for which it was taken.
const WITH_TIMES: u64 = 0b11;
const DISABLED: u64 = 1;
const INHERITED: u64 = 1 << 1;
/// Without privileges, only what runs outside the kernel may be counted.
const USER_ONLY: u64 = 1 << 5 | 1 << 6;
const ENABLED_ON_EXEC: u64 = 1 << 12;
const CLOSE_ON_EXEC: libc::c_ulong = 8;

/// The first version of `perf_event_attr`, which every kernel takes.
#[derive(Default)]
#[repr(C)]
struct Attributes {
    kind: u32,
    size: u32,
    event: u64,
    sampling: [u64; 2],
    read_format: u64,
    flags: u64,
    unused: [u64; 2],
}

/// Counts for the programs that this thread starts from now on, with their threads and children.
pub(super) struct Counter(File);

impl Counter {
    /// Most virtual machines and containers give none.
    pub fn open() -> Option<Self> {
        Self::of(INSTRUCTIONS)
    }

    fn of((kind, event): Event) -> Option<Self> {
        let (size, flags) =
            (size_of::<Attributes>() as u32, DISABLED | INHERITED | USER_ONLY | ENABLED_ON_EXEC);
        let attributes =
            Attributes { kind, size, event, read_format: WITH_TIMES, flags, ..Attributes::default() };
        // SAFETY: the kernel reads `size` bytes of the attributes, and nothing else owns the new descriptor.
        unsafe {
            let descriptor = libc::syscall(libc::SYS_perf_event_open, &attributes, 0, -1, -1, CLOSE_ON_EXEC);
            (descriptor >= 0).then(|| Self(File::from_raw_fd(descriptor as i32)))
        }
    }

    /// Call this when they have ended. There is no count if the processor's counter was shared.
    pub fn read(mut self) -> Option<u64> {
        let mut values = [0u64; 3];
        self.0.read_exact(bytemuck::bytes_of_mut(&mut values)).ok()?;
        let [count, wanted, taken] = values;
        (count > 0 && taken >= wanted).then_some(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The kernel counts these by itself, on any processor.
    const PAGE_FAULTS: Event = (1, 2);

    #[test]
    fn only_the_programs_that_the_thread_starts_are_counted() {
        let Some(idle) = Counter::of(PAGE_FAULTS) else {
            return eprintln!("skipped: this kernel gives no counters");
        };
        assert_eq!(idle.read(), None);
        let faults = |script| {
            let counter = Counter::of(PAGE_FAULTS).unwrap();
            std::process::Command::new("sh").args(["-c", script]).status().unwrap();
            counter.read().unwrap()
        };
        assert!(faults("for n in 1 2 3 4 5 6 7 8; do sh -c :; done") > 3 * faults(":"));
    }
}
