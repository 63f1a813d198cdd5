//! Times a patched subject beside the original, by CPU time.

use crate::failure::Result;
use crate::statistics::{Interval, median, ratio};
use crate::subject::{Job, Program};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A shorter run, in seconds, is mostly the start of a process, and so says nothing of a patch.
const SHORTEST: f64 = 0.01;

/// The seconds that one build took for all the data sets, in each of its rounds so far.
#[derive(Clone, Default)]
pub struct Times(Vec<f64>);

/// How many times as fast the patched program is.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Speedup {
    pub ratio: f64,
    pub interval: Interval,
}

impl Times {
    pub fn add(&mut self, seconds: f64) {
        self.0.push(seconds.max(1e-6));
    }

    pub fn rounds(&self) -> usize {
        self.0.len()
    }

    pub fn typical(&self) -> f64 {
        median(self.0.iter().copied())
    }

    pub fn is_measurable(&self) -> bool {
        self.typical() >= SHORTEST
    }

    /// Runs a program once on each data set. Taking turns with the original lets both meet the same load.
    pub fn take(&mut self, program: &Program) -> Result<()> {
        let (subject, mut seconds) = (program.harness.subject, 0.0);
        for dataset in &subject.datasets {
            let outcome = program.run(&Job::new(dataset, subject.limits))?;
            outcome.discard();
            seconds += if outcome.problem.is_some() { subject.limits.time } else { outcome.usage.cpu() }
                .as_secs_f64();
        }
        self.add(seconds);
        Ok(())
    }

    pub fn against(&self, original: &Self) -> Option<Speedup> {
        let found = (self.rounds().min(original.rounds()) > 0).then(|| ratio(&original.0, &self.0))?;
        Some(Speedup { ratio: found.estimate, interval: found.interval })
    }
}

impl Speedup {
    /// On a busy machine even a large ratio may be a loss, so only a significant one counts.
    pub fn is_gain(&self) -> bool {
        self.interval.low > 1.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_significant_gain_counts() {
        let original = Times(vec![1.0, 1.01, 0.99, 1.02, 0.98]);
        let is_gain = |factor: f64| {
            Times(original.0.iter().map(|time| time * factor).collect()).against(&original).unwrap().is_gain()
        };
        assert_eq!([0.5, 0.95, 0.995, 1.0, 2.0].map(is_gain), [true, true, false, false, false]);
        assert!(Times::default().against(&original).is_none());
    }
}
