//! Which addresses are on a thread's stack. No I/O.

use std::collections::BTreeSet;
use std::ops::Range;

/// Addresses from here on are on the main thread's stack.
const MAIN: u64 = 0x7fff_f800_0000;
/// Two stacks have a guard page between them.
const PAGE: u64 = 4096;

/// The address ranges of the threads' stacks, sorted and apart from each other.
pub struct Stacks(Vec<Range<u64>>);

impl Stacks {
    /// Another thread's stack is known by its frames, each given as the low half of its bottom, and its top.
    pub fn of(frames: impl Iterator<Item = (u32, u64)>) -> Self {
        let span = |(low, top): (u32, u64)| (top.saturating_sub((top as u32).wrapping_sub(low).into()), top);
        let spans: BTreeSet<_> = frames.filter(|&(_, top)| top < MAIN).map(span).collect();
        let mut stacks: Vec<Range<u64>> = Vec::new();
        for (bottom, top) in spans.into_iter().chain([(MAIN, u64::MAX)]) {
            match stacks.last_mut() {
                Some(last) if bottom < last.end + PAGE => last.end = last.end.max(top),
                _ => stacks.push(bottom..top),
            }
        }
        Self(stacks)
    }

    fn around(&self, address: u64) -> Option<&Range<u64>> {
        self.0.get(self.0.partition_point(|stack| stack.end < address)).filter(|stack| stack.start <= address)
    }

    pub fn hold(&self, address: u64) -> bool {
        self.around(address).is_some()
    }

    /// Gives the addresses that are released when the frame with this top returns.
    pub fn below(&self, top: u64) -> Range<u64> {
        self.around(top).map_or(top, |stack| stack.start)..top
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_main_stack_is_known_without_any_frame() {
        let stacks = Stacks::of(std::iter::empty());
        assert!(stacks.hold(MAIN + 8) && !stacks.hold(MAIN - 8));
        assert_eq!(stacks.below(MAIN + 64), MAIN..MAIN + 64);
    }

    #[test]
    fn near_frames_are_one_stack_and_a_guard_page_parts_two() {
        let base = 0x7f00_0000_0000;
        let stacks =
            Stacks::of([(0x100, base + 0x200), (0x300, base + 0x400), (0x9000, base + 0x9100)].into_iter());
        assert_eq!(stacks.below(base + 0x400), base + 0x100..base + 0x400);
        assert_eq!(stacks.below(base + 0x9100), base + 0x9000..base + 0x9100);
        assert!(!stacks.hold(base + 0x5000));
    }
}
