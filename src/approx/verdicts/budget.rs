//! From a tolerance on the output to the error that each variable may carry.

use super::assessment::Ground;
use super::study::Judged;
use crate::approx::abi::{Disturbance, Kind};
use crate::approx::recording::lab::{Experiment, Lab, Recording};
use crate::approx::recording::run::Effect;
use crate::approx::recording::yardstick::{PROBE, Yardstick};
use crate::approx::results::Share;
use crate::failure::Result;
use crate::report::Real;
use crate::run::pool;

/// Each variable's share of the tolerance, and the output's error when every real has just its bits.
pub struct Budget {
    pub shares: Vec<Share>,
    /// About the relative error that the budget allows.
    pub tolerance: f64,
    pub error: f64,
}

fn mantissa(judged: &Judged) -> u32 {
    if Kind::of(judged.place.kind) == Kind::F32 { 23 } else { 52 }
}

/// Shares out the error that a yardstick allows.
pub struct Sharer<'a, 'b> {
    pub lab: &'b Lab<'a>,
    pub yardstick: &'b Yardstick<'a>,
    pub recordings: &'b [&'b Recording<'a>],
}

impl Sharer<'_, '_> {
    fn shortened(&self, widths: &[(&Judged, u32)]) -> Result<Effect> {
        let shorten = |&(judged, bits): &(&Judged, u32)| Disturbance {
            key: judged.place.key,
            bits: bits.into(),
            ..Disturbance::default()
        };
        let experiment =
            Experiment { disturbances: widths.iter().map(shorten).collect(), ..Experiment::default() };
        self.recordings.iter().try_fold(Effect::default(), |worst, recording| {
            let run = self.lab.disturb(&recording.start, &experiment)?;
            Ok(worst.worse(self.yardstick.measure(recording.reference(), &run)?))
        })
    }

    /// Finds the fewest bits that keep the budget by bisection, assuming that more bits never do harm.
    fn fewest_bits(&self, judged: &Judged) -> Result<u32> {
        let (mut failing, mut passing) = (0, mantissa(judged));
        while passing - failing > 1 {
            let middle = (failing + passing) / 2;
            *if self.shortened(&[(judged, middle)])?.is_beyond { &mut failing } else { &mut passing } =
                middle;
        }
        Ok(passing)
    }

    pub fn share(&self, all: &[Judged]) -> Result<Budget> {
        let rooms = self.recordings.iter().map(|recording| self.yardstick.room(&recording.outputs));
        let (lab, tolerance) = (self.lab, rooms.fold(f64::INFINITY, f64::min));
        let gain =
            |judged: &Judged| judged.assessment.gain.filter(|gain| gain.is_finite() && !judged.is_structural);
        let reals = all.iter().filter(|judged| judged.place.is_real());
        let reals: Vec<_> = reals.filter_map(|judged| Some((judged, gain(judged)?))).collect();
        // Independent errors add up as squares, and rounding to b bits is off by at most 2^-(b+1).
        let each = tolerance / (reals.len().max(1) as f64).sqrt();
        let needed = |error: f64| ((-error.log2()).ceil() - 1.0) as u32;
        // A gain does not say what a larger error does to a comparison, or to digits that were not printed.
        let largest = |judged: &Judged, gain: f64| {
            let is_bounded =
                judged.crosses_a_step || gain == 0.0 && !matches!(judged.assessment.ground, Ground::Unread);
            if is_bounded { judged.assessment.probe } else { 1.0 }
        };
        let bits = |judged: &Judged, gain: f64, extra: u32| {
            (needed((each / gain).min(largest(judged, gain))).max(1) + extra).min(mantissa(judged))
        };
        // Rounding is not always independent, as when one constant is used again and again. Runs have the last word.
        let (mut extra, mut effect) = (0, Effect::broken(""));
        for more in [0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 52] {
            if effect.is_beyond {
                let widths: Vec<_> =
                    reals.iter().map(|&(judged, gain)| (judged, bits(judged, gain, more))).collect();
                (extra, effect) = (more, self.shortened(&widths)?);
            }
        }
        let one = |judged: &Judged| {
            let (gain, is_real) = (gain(judged), judged.place.is_real());
            // An error in the low k bits is less than 2^k steps.
            let spare = |gain: f64| (tolerance / (gain.max(1.0) * PROBE) + 1.0).log2() as u32;
            let searches = lab.settings.searches_bits && is_real && lab.can_disturb(judged.place.key);
            Ok(Share {
                allowed_error: gain
                    .filter(|_| is_real)
                    .map(|gain| Real((tolerance / gain).min(largest(judged, gain).max(tolerance)))),
                bits: gain.filter(|_| is_real).map(|gain| bits(judged, gain, extra)),
                spare_bits: gain.filter(|_| !is_real).map(spare),
                fewest_bits: searches.then(|| self.fewest_bits(judged)).transpose()?,
            })
        };
        let shares = pool::map("searching for the fewest bits", lab.jobs(), all, one)?;
        Ok(Budget { shares, tolerance, error: effect.error })
    }
}
