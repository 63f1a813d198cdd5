//! How many rounds to run, and the memory layout of each. No I/O.

use crate::bench::settings::LAYOUTS;
use std::time::Duration;

/// The environment sizes span a page, and put the stack at each 16-byte offset within a cache line.
const PADDING_STEP: usize = 1024 + 16;
/// For each variant on each data set.
const BUDGET: Duration = Duration::from_secs(3);
const MOST_ROUNDS: usize = 128;
/// Runs longer than this get half a square of layouts.
const LONG_RUN: Duration = Duration::from_secs(2);
/// A gate that is not settled goes on for about this long, in each variant on each data set.
const PATIENCE: Duration = Duration::from_secs(60);

/// The memory layout that all the runs of a round share.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Layout {
    /// Bytes added to the environment.
    pub padding: usize,
    /// Below [`LAYOUTS`]. Zero is the build's own order.
    pub link_order: usize,
}

/// Endless. Every four rounds have each padding and each link order, and every sixteen each pair of
/// them. Within the four the order is random, so that a periodic load cannot pass for a layout.
pub fn layouts(seed: u64) -> impl Iterator<Item = Layout> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..).flat_map(move |block| {
        let layout = |index| Layout { padding: index * PADDING_STEP, link_order: (index + block) % LAYOUTS };
        let mut layouts: [_; LAYOUTS] = std::array::from_fn(layout);
        random.shuffle(&mut layouts);
        layouts
    })
}

/// How many rounds to time if a run takes about `typical`.
pub fn rounds(typical: Duration) -> usize {
    let least = if typical > LONG_RUN { LAYOUTS * LAYOUTS / 2 } else { LAYOUTS * LAYOUTS };
    (BUDGET.div_duration_f64(typical) as usize).clamp(least, MOST_ROUNDS).next_multiple_of(LAYOUTS)
}

/// How many rounds a gate may take in all, while its verdict is in doubt.
pub fn most_rounds(typical: Duration) -> usize {
    let usual = rounds(typical);
    (PATIENCE.div_duration_f64(typical) as usize).clamp(2 * usual, 8 * usual).next_multiple_of(LAYOUTS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn sixteen_rounds_pair_each_padding_with_each_link_order() {
        let pairs: BTreeSet<_> =
            layouts(7).take(16).map(|layout| (layout.padding, layout.link_order)).collect();
        assert_eq!(pairs.len(), 16);
    }

    #[test]
    fn longer_runs_get_fewer_rounds() {
        let counts = [0, 1, 100, 1000, 60_000].map(|time| rounds(Duration::from_millis(time)));
        assert_eq!(counts, [128, 128, 32, 16, 8]);
        let counts = [0, 100, 1000, 60_000].map(|time| most_rounds(Duration::from_millis(time)));
        assert_eq!(counts, [1024, 256, 60, 16]);
    }
}
