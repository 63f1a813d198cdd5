//! From a tolerance on the output to the error that each variable may carry.

use super::study::Judged;
use super::verdict::PROBE;
use crate::approx::abi::{Disturbance, Kind};
use crate::approx::recording::lab::{Effect, Experiment, Lab, Recording};
use crate::approx::results::Share;
use crate::failure::Result;
use crate::report::Real;
use crate::run::pool;

/// The mantissa whose rounding error is [`PROBE`]. A variable that reaches a comparison keeps at least
/// these bits, since its gain does not say what a larger error does.
const PROBED_BITS: u32 = 9;

/// Each variable's share of the tolerance, and the output's error when every real has just its bits.
pub struct Budget {
    pub shares: Vec<Share>,
    pub error: f64,
}

fn mantissa(judged: &Judged) -> u32 {
    if Kind::of(judged.place.kind) == Kind::F32 { 23 } else { 52 }
}

fn shortened<'a>(lab: &Lab<'a>, recordings: &[&Recording<'a>], widths: &[(&Judged, u32)]) -> Result<f64> {
    let shorten = |&(judged, bits): &(&Judged, u32)| Disturbance {
        key: judged.place.key,
        bits: bits.into(),
        ..Disturbance::default()
    };
    let experiment =
        Experiment { disturbances: widths.iter().map(shorten).collect(), ..Experiment::default() };
    let mut worst = Effect::default();
    for recording in recordings {
        worst = worst.worse(lab.effect(recording, &experiment)?);
    }
    Ok(worst.error)
}

/// Finds the fewest bits that keep the tolerance by bisection, assuming that more bits never do harm.
fn fewest_bits<'a>(
    lab: &Lab<'a>,
    recordings: &[&Recording<'a>],
    judged: &Judged,
    tolerance: f64,
) -> Result<u32> {
    let (mut failing, mut passing) = (0, mantissa(judged));
    while passing - failing > 1 {
        let middle = (failing + passing) / 2;
        match shortened(lab, recordings, &[(judged, middle)])? <= tolerance {
            true => passing = middle,
            false => failing = middle,
        }
    }
    Ok(passing)
}

pub fn share<'a>(
    lab: &Lab<'a>,
    recordings: &[&Recording<'a>],
    all: &[Judged],
    tolerance: f64,
) -> Result<Budget> {
    let gain =
        |judged: &Judged| judged.assessment.gain.filter(|gain| gain.is_finite() && !judged.is_structural);
    let reals = all.iter().filter(|judged| judged.place.is_real());
    let reals: Vec<_> = reals.filter_map(|judged| Some((judged, gain(judged)?))).collect();
    // Independent errors add up as squares, and rounding to b bits is off by at most 2^-(b+1).
    let each = tolerance / (reals.len().max(1) as f64).sqrt();
    let bits = |judged: &Judged, gain: f64, extra: u32| {
        let needed = ((gain / each).log2().ceil() - 1.0) as u32;
        (needed.max(if judged.crosses_a_step { PROBED_BITS } else { 1 }) + extra).min(mantissa(judged))
    };
    // Rounding is not always independent, as when one constant is used again and again. Runs have the last word.
    let (mut extra, mut error) = (0, f64::INFINITY);
    for more in [0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 52] {
        if error > tolerance {
            let widths: Vec<_> =
                reals.iter().map(|&(judged, gain)| (judged, bits(judged, gain, more))).collect();
            (extra, error) = (more, shortened(lab, recordings, &widths)?);
        }
    }
    let one = |judged: &Judged| {
        let (gain, searches) = (gain(judged), lab.settings.searches_bits && judged.place.is_real());
        let allowed = gain.map(|gain| {
            (tolerance / gain).min(if judged.crosses_a_step { PROBE.max(tolerance) } else { 1.0 })
        });
        // An error in the low k bits is less than 2^k steps.
        let spare = |gain: f64| (tolerance / (gain.max(1.0) * PROBE) + 1.0).log2() as u32;
        Ok(Share {
            allowed_error: allowed.filter(|_| judged.place.is_real()).map(Real),
            bits: gain.filter(|_| judged.place.is_real()).map(|gain| bits(judged, gain, extra)),
            spare_bits: gain.filter(|_| !judged.place.is_real()).map(spare),
            fewest_bits: searches.then(|| fewest_bits(lab, recordings, judged, tolerance)).transpose()?,
        })
    };
    Ok(Budget { shares: pool::map("searching for the fewest bits", lab.jobs(), all, one)?, error })
}
