//! The detector of Wang, Zou, He, Xiong, Zhang and Huang, "Detecting and Fixing Precision-Specific
//! Operations for Measuring Floating-Point Errors" (FSE 2016). This file is pure.
//!
//! The runtime counts; this judges the counts after each run, and says what to fix in the next.

use super::finding::{Pattern, Place, Trick};
use super::records::Records;

use crate::float::abi::{self, Verdict};
use crate::float::choices::Threshold;
use std::collections::{BTreeMap, BTreeSet};

/// These flags set the thresholds of the paper's detector.
#[derive(clap::Args)]
#[group(id = "paper")]
#[command(next_help_heading = "With --tricks paper")]
pub struct Options {
    /// E: an operation inflates error if it multiplies the relative error by more than this
    #[arg(long, value_name = "E", default_value_t = Options::default().paper_inflation)]
    paper_inflation: Threshold,
    /// P: it is a trick if it does so in this share of its executions
    #[arg(long, value_name = "PERCENT", default_value_t = Options::default().paper_share, value_parser = percent)]
    paper_share: f64,
    /// Vo: a native result below this is tiny
    #[arg(long, value_name = "V", default_value_t = Options::default().paper_tiny_native)]
    paper_tiny_native: Threshold,
    /// Vh: a precise result below this is tiny
    #[arg(long, value_name = "V", default_value_t = Options::default().paper_tiny_precise)]
    paper_tiny_precise: Threshold,
    /// Q: it is an error term, and no trick, if both are tiny in this share of its executions
    #[arg(long, value_name = "PERCENT", default_value_t = Options::default().paper_tiny_share, value_parser = percent)]
    paper_tiny_share: f64,
    /// Count error terms as tricks too
    #[arg(long)]
    paper_no_filter: bool,
    /// Keep the data that follows an execution's first inflation
    #[arg(long)]
    paper_keep_data: bool,
    /// How many times at most to detect, fix and run again
    #[arg(long, value_name = "N", default_value_t = Options::default().paper_rounds)]
    paper_rounds: u32,
}

impl Default for Options {
    /// The published values.
    fn default() -> Self {
        Self {
            paper_inflation: Threshold(1e7),
            paper_share: 70.0,
            paper_tiny_native: Threshold(1e-9),
            paper_tiny_precise: Threshold(1e-15),
            paper_tiny_share: 10.0,
            paper_no_filter: false,
            paper_keep_data: false,
            paper_rounds: 100,
        }
    }
}

fn percent(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|share| (0.0..=100.0).contains(share))
        .ok_or("expected 0 to 100")
}

#[derive(Clone, Copy, Default)]
struct Counts {
    ran: u64,
    inflated: u64,
    tiny: u64,
}

/// The detector remembers, from round to round, which sites it has judged to be tricks.
pub struct Detector<'a> {
    options: &'a Options,
    detected: BTreeMap<u64, Trick>,
    /// These sites are error terms. They must not end the counting in an execution, or no later trick is found.
    cleared: BTreeSet<u64>,
    rounds: u32,
}

pub fn list(numbers: impl Iterator<Item = u64>) -> String {
    numbers.map(|number| number.to_string()).collect::<Vec<_>>().join(",")
}

impl<'a> Detector<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, detected: BTreeMap::new(), cleared: BTreeSet::new(), rounds: 0 }
    }

    /// Gives the environment that tells the next run what to count and what to fix.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let options = self.options;
        let drop_after = if options.paper_keep_data { f64::INFINITY } else { options.paper_inflation.0 };
        let thresholds = [
            options.paper_inflation.0,
            options.paper_tiny_native.0,
            options.paper_tiny_precise.0,
            drop_after,
        ];
        let lists = [
            (abi::DETECTED_VARIABLE, list(self.detected.keys().copied())),
            (abi::CLEARED_VARIABLE, list(self.cleared.iter().copied())),
        ];
        abi::PAPER_VARIABLES
            .into_iter()
            .zip(thresholds.map(|threshold| format!("{threshold:e}")))
            .chain(lists)
            .collect()
    }

    /// Takes one round's records, with their places. Returns whether to run again.
    pub fn learn<'r>(&mut self, runs: impl Iterator<Item = (&'r Records, &'r BTreeMap<u64, Place>)>) -> bool {
        if self.rounds == self.options.paper_rounds {
            return false;
        }
        let mut sites: BTreeMap<u64, (Counts, &Place)> = BTreeMap::new();
        for (records, places) in runs {
            for seen in &records.observations {
                let Some(place) = places.get(&seen.site) else { continue };
                let (counts, _) = sites.entry(seen.site).or_insert((Counts::default(), place));
                match Verdict::from_code(seen.verdict) {
                    Some(Verdict::Ran) => counts.ran += seen.count,
                    Some(Verdict::Inflated) => counts.inflated += seen.count,
                    Some(Verdict::Tiny) => counts.tiny += seen.count,
                    _ => {}
                }
            }
        }
        let (options, known) = (self.options, self.detected.len() + self.cleared.len());
        self.rounds += 1;
        for (id, (Counts { ran, inflated, tiny }, place)) in sites {
            let reaches =
                |count: u64, percent: f64| count > 0 && 100.0 * count as f64 >= percent * ran as f64;
            if !reaches(inflated, options.paper_share) {
                continue;
            }
            if !options.paper_no_filter && reaches(tiny, options.paper_tiny_share) {
                self.cleared.insert(id);
            } else if !self.cleared.contains(&id) {
                let evidence = format!(
                    "inflates the relative error by over {:e} in {inflated} of {ran} executions (round {})",
                    options.paper_inflation.0, self.rounds
                );
                let (place, pattern) = (place.clone(), Pattern::Statistical);
                self.detected.insert(id, Trick { place, pattern, evidence, begins: None });
            }
        }
        self.detected.len() + self.cleared.len() > known
    }

    pub fn tricks(&self) -> impl Iterator<Item = Trick> {
        self.detected.values().cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Teaches the detector one round in which a site ran 100 times.
    fn learn(detector: &mut Detector, inflated: u64, tiny: u64) -> bool {
        let seen = |(verdict, count)| abi::Observation {
            site: 7,
            verdict: verdict as u32,
            count,
            ..Default::default()
        };
        let counts = [(Verdict::Ran, 100), (Verdict::Inflated, inflated), (Verdict::Tiny, tiny)];
        let records = Records { observations: counts.map(seen).into(), ..Records::default() };
        detector.learn([(&records, &BTreeMap::from([(7, Place::default())]))].into_iter())
    }

    #[test]
    fn a_site_is_a_trick_from_the_published_share_on() {
        let options = Options::default();
        let mut detector = Detector::new(&options);
        assert!(!learn(&mut detector, 69, 0));
        assert!(learn(&mut detector, 70, 0));
        assert!(detector.variables().contains(&(abi::DETECTED_VARIABLE, "7".into())));
        assert!(!learn(&mut detector, 70, 0), "nothing new needs no further round");
    }

    #[test]
    fn an_error_term_is_cleared_for_good_unless_the_filter_is_off() {
        for (paper_no_filter, tricks) in [(false, 0), (true, 1)] {
            let options = Options { paper_no_filter, ..Options::default() };
            let mut detector = Detector::new(&options);
            assert!(learn(&mut detector, 100, 10));
            learn(&mut detector, 100, 0);
            assert_eq!(detector.tricks().count(), tricks);
        }
    }

    #[test]
    fn nothing_is_learnt_after_the_last_round() {
        let options = Options { paper_rounds: 1, ..Options::default() };
        let mut detector = Detector::new(&options);
        learn(&mut detector, 0, 0);
        assert!(!learn(&mut detector, 100, 0));
    }
}
