//! A verdict on a variable or a region, with its reason. This file is pure.

use crate::approx::recording::tape::Flow;
use crate::approx::recording::yardstick::PROBE;

/// The reason for a verdict.
#[derive(Clone)]
pub enum Ground {
    /// Nothing reads it, so it is approximable.
    Unread,
    /// An error in it keeps the output within the limit, so it is approximable.
    Gain,
    /// The same holds for errors in this many variables at once.
    Together(usize),
    /// There was no time to try it, but as a float it keeps the output within the budget.
    AsFloat,
    LargeGain,
    /// With an error in it, the program did this.
    Breaks(String),
    Flows(Flow),
    Pointer,
    /// It is a constant whose uses the compiler has replaced by its value.
    Folded,
    /// There is no steady output to judge it by, or no way to disturb it.
    Untried,
    OutOfTime,
    /// A forked child reads it.
    Unseen,
    /// There is no output, so all that counts is whether an input's error reaches it, and does not grow too much.
    Inputs {
        is_approximable: bool,
    },
    /// A function or a block has no data of its own.
    Bookkeeping,
}

/// The reason for the verdict on a variable or a region, and its gain if that is known.
#[derive(Clone)]
pub struct Assessment {
    pub ground: Ground,
    pub gain: Option<f64>,
    /// The relative error that it was tried with.
    pub probe: f64,
}

impl Assessment {
    pub const UNTRIED: Self = Self::new(Ground::Untried, None);
    pub const OUT_OF_TIME: Self = Self::new(Ground::OutOfTime, None);

    pub const fn new(ground: Ground, gain: Option<f64>) -> Self {
        Self { ground, gain, probe: PROBE }
    }

    pub fn by_gain(gain: f64, limit: f64) -> Self {
        Self::new(if gain <= limit { Ground::Gain } else { Ground::LargeGain }, Some(gain))
    }

    pub fn is_untried(&self) -> bool {
        matches!(self.ground, Ground::Untried | Ground::OutOfTime)
    }

    pub fn is_approximable(&self) -> bool {
        matches!(
            self.ground,
            Ground::Unread
                | Ground::Gain
                | Ground::Together(_)
                | Ground::AsFloat
                | Ground::Inputs { is_approximable: true }
        )
    }

    pub fn is_worse_than(&self, other: &Self) -> bool {
        let rank = |side: &Self| {
            // A path on which no input reaches a variable says nothing against one on which an input does.
            let is_telling =
                !matches!(side.ground, Ground::Unread | Ground::Inputs { is_approximable: false })
                    || side.gain > Some(0.0);
            (is_telling, !side.is_approximable(), side.gain.unwrap_or(f64::INFINITY))
        };
        rank(self) > rank(other)
    }
}
