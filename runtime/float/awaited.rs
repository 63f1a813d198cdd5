//! Tells when a traced run has explained all that it was made for. Nothing that it does later can lead there.

use crate::abi::{MOST_AWAITED, Observation, Verdict};
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A traced build rounds its shadows a little differently.
const LEEWAY: f64 = 1e-6;

/// These are the observations that a process waits for. All zeros stands for none.
pub struct Awaited {
    /// As in `AWAITED_VARIABLE`.
    observations: [[u64; 4]; MOST_AWAITED],
    /// This has a bit for each that is still to come.
    open: AtomicU64,
}

impl Awaited {
    pub fn new(mut numbers: impl Iterator<Item = u64>) -> Self {
        let observations = core::array::from_fn(|_| core::array::from_fn(|_| numbers.next().unwrap_or(0)));
        let bit = |(index, &[site, ..]): (usize, &[u64; 4])| u64::from(site != 0) << index;
        Self { open: AtomicU64::new(observations.iter().enumerate().map(bit).sum()), observations }
    }

    /// Takes note of an observation, and says whether it was the last to come.
    pub fn is_last(&self, seen: &Observation) -> bool {
        // A trick may clear other outputs of their errors, which only a whole run shows.
        if seen.verdict == Verdict::Trick as u32 {
            self.open.store(0, Relaxed);
        }
        let open = self.open.load(Relaxed);
        let is_it = |&index: &usize| {
            let [site, verdict, native, error] = self.observations[index];
            let error = f64::from_bits(error);
            open >> index & 1 == 1
                && [site, verdict, native] == [seen.site, seen.verdict.into(), seen.native[0].to_bits()]
                && (error == seen.relative_error || (error / seen.relative_error - 1.0).abs() < LEEWAY)
        };
        open != 0
            && (0..MOST_AWAITED)
                .find(is_it)
                .is_some_and(|index| self.open.fetch_and(!(1 << index), Relaxed) == 1 << index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(site: u64, verdict: Verdict, relative_error: f64) -> Observation {
        Observation {
            site,
            verdict: verdict as u32,
            relative_error,
            native: [2.0, 0.0],
            ..Observation::default()
        }
    }

    fn awaited() -> Awaited {
        let numbers = |site| [site, Verdict::Wrong as u64, 2f64.to_bits(), 0.5f64.to_bits()];
        Awaited::new([7, 8].into_iter().flat_map(numbers))
    }

    #[test]
    fn a_run_ends_with_the_last_of_the_worst_events() {
        let awaited = awaited();
        let events = [(7, Verdict::Wrong, 0.5), (8, Verdict::Wrong, 0.4), (8, Verdict::Unreliable, 0.5)];
        assert!(!events.iter().any(|&(site, verdict, error)| awaited.is_last(&seen(site, verdict, error))));
        assert!(awaited.is_last(&seen(8, Verdict::Wrong, 0.500_000_000_1)));
        assert!(!Awaited::new([].into_iter()).is_last(&Observation::default()));
    }

    #[test]
    fn a_run_that_has_met_a_trick_goes_on() {
        let awaited = awaited();
        let events = [(7, Verdict::Wrong), (9, Verdict::Trick), (8, Verdict::Wrong)];
        assert!(!events.iter().any(|&(site, verdict)| awaited.is_last(&seen(site, verdict, 0.5))));
    }
}
