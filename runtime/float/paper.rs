//! Gathers the counts for the statistical detector of Wang et al. (FSE 2016), and applies its fix.
//! The errflow command judges the counts, and runs the program again with what it has detected.

use crate::abi::{self, Observation, Site, Verdict};
use crate::log::Log;
use crate::number::Number;
use crate::system;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// This is the state of the paper's detector in one process.
pub struct Detector {
    /// In the order of `abi::PAPER_VARIABLES`.
    thresholds: [f64; 4],
    /// An inflation has spoilt the rest of this execution.
    dropping: AtomicBool,
}

impl Detector {
    pub fn configure(&mut self) {
        self.thresholds = abi::PAPER_VARIABLES
            .map(|name| system::variable(name).and_then(system::parse_number).unwrap_or(f64::INFINITY));
    }
}

pub fn begin_execution(detector: &Detector) {
    detector.dropping.store(false, Relaxed);
}

/// Counts one operation, and says whether to do it in the original precision.
pub fn watch(log: &Log, detector: &Detector, site: &Site, [z, x, y]: [Number; 3]) -> bool {
    let number = log.number(site);
    let listed = log.listed(site, number);
    if listed.detected || detector.dropping.load(Relaxed) {
        return listed.detected && !listed.no_fix;
    }
    let [least_inflation, tiny_native, tiny_precise, drop_after] = detector.thresholds;
    // Exact operands would make every rounding an infinite inflation.
    let inflation = z.relative_error() / x.relative_error().max(y.relative_error()).max(z.precision.unit());
    let is_tiny = z.high.abs() < tiny_native && z.precise().abs() < tiny_precise;
    for (verdict, happened) in
        [(Verdict::Ran, true), (Verdict::Inflated, inflation > least_inflation), (Verdict::Tiny, is_tiny)]
    {
        if happened {
            log.observe(number, verdict, 0.0, Observation::default);
        }
    }
    if inflation > drop_after && !listed.cleared {
        detector.dropping.store(true, Relaxed);
    }
    false
}
