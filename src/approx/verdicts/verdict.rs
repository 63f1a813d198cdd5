//! Our verdict on a variable: what does the output do if the variable is a little wrong?

use crate::approx::abi::{Disturbance, Node, Op, Sign, direction};
use crate::approx::recording::lab::{Effect, Experiment, Lab, Recording};
use crate::approx::recording::table::{Nature, PlaceId};
use crate::approx::recording::tape::{Flow, Used};
use crate::approx::replay::{gain::gains, replay};
use crate::failure::Result;
use crate::run::pool;
use std::time::Instant;

/// The relative error with which variables are tried. An integer is off by at least 1.
pub const PROBE: f64 = 1e-3;
/// A run with more branches and calls than this is slow.
const QUICK: u64 = 200_000;

/// The reason for a verdict.
#[derive(Clone)]
pub enum Ground {
    /// Nothing reads it, so it is approximable.
    Unread,
    /// Its gain is within the limit, so it is approximable.
    Gain,
    LargeGain,
    /// With an error in it, the program did this.
    Breaks(String),
    Flows(Flow),
    Pointer,
    /// It is a constant whose uses the compiler has replaced by its value.
    Folded,
    Untried,
    /// A function or a block has no data of its own.
    Bookkeeping,
}

/// The reason for the verdict on a variable or a region, and its gain if that is known.
#[derive(Clone)]
pub struct Assessment {
    pub ground: Ground,
    pub gain: Option<f64>,
}

impl Assessment {
    pub const UNTRIED: Self = Self { ground: Ground::Untried, gain: None };

    pub fn is_approximable(&self) -> bool {
        matches!(self.ground, Ground::Unread | Ground::Gain)
    }

    pub fn is_worse_than(&self, other: &Self) -> bool {
        let rank = |side: &Self| {
            let is_read = !matches!(side.ground, Ground::Unread);
            (!side.is_approximable(), is_read, side.gain.unwrap_or(f64::INFINITY))
        };
        rank(self) > rank(other)
    }

    pub fn by_gain(gain: f64, limit: f64) -> Self {
        Self { ground: if gain <= limit { Ground::Gain } else { Ground::LargeGain }, gain: Some(gain) }
    }

    /// No run can convict a variable if the program varies as much by itself.
    pub fn by_effect(effect: Effect, lab: &Lab, recording: &Recording) -> Result<Self> {
        let limit = lab.settings.max_gain;
        let is_in_doubt = effect.error > limit * PROBE && !effect.is_crash && recording.problem().is_none();
        Ok(match effect.problem {
            _ if is_in_doubt && lab.noise(recording)?.error > limit * PROBE => Self::UNTRIED,
            Some(problem) => Self { ground: Ground::Breaks(problem), gain: Some(f64::INFINITY) },
            None => Self::by_gain(effect.error / PROBE, limit),
        })
    }
}

pub fn probe(used: &Used) -> Disturbance {
    Disturbance { key: used.place.key, error: PROBE, ..Disturbance::default() }
}

/// The worst effect over some patterns of signs: four, or for a slow run only `least`. It stops at one that
/// is bad enough.
pub fn worst(
    lab: &Lab,
    recording: &Recording,
    least: u64,
    mut attempt: impl FnMut(u64) -> Result<Effect>,
) -> Result<Effect> {
    let mut worst = attempt(4 * lab.settings.seed)?;
    for pattern in 1..if recording.tape.header().steps < QUICK { 4 } else { least } {
        if worst.error <= lab.settings.max_gain * PROBE {
            worst = worst.worse(attempt(4 * lab.settings.seed + pattern)?);
        }
    }
    Ok(worst)
}

struct Assessor<'a, 'b> {
    lab: &'b Lab<'a>,
    recording: &'b Recording<'a>,
    /// By place: the gain by derivatives, and how many of its assignments the tape has.
    gains: Vec<f64>,
    taped: Vec<u64>,
    deadline: Instant,
}

/// Assesses each of `used`, which are variables or the results of callees.
pub fn assess<'a>(
    lab: &Lab<'a>,
    recording: &Recording<'a>,
    used: &[Used],
    jobs: usize,
) -> Result<Vec<Assessment>> {
    let (nodes, places) = (recording.tape.nodes(), recording.tape.table.places.len());
    let mut taped = vec![0; places];
    nodes.iter().filter(|node| node.op() == Op::Assign).for_each(|node| taped[node.site as usize] += 1);
    let gains = gains(nodes, &recording.outputs, places, lab.settings.seed);
    let assessor =
        Assessor { lab, recording, gains, taped, deadline: Instant::now() + lab.settings.trial_time };
    pool::map(if jobs > 1 { "trying variables" } else { "" }, jobs, used, |used| assessor.assess(used))
}

impl Assessor<'_, '_> {
    fn assess(&self, used: &Used) -> Result<Assessment> {
        let (limit, tape) = (self.lab.settings.max_gain, &self.recording.tape);
        let gain = used.ids.iter().fold(0.0, |all: f64, &id| all.hypot(self.gains[id.0 as usize]));
        let gain = Some(gain).filter(|gain| gain.is_finite() && used.kind().is_real());
        let is_smooth = tape.is_whole() && !used.crosses_a_step() && self.recording.problem().is_none();
        let ground = match (used.structural_use(), gain) {
            _ if used.place.nature == Nature::Pointer => Ground::Pointer,
            (Some(flow), _) => Ground::Flows(flow),
            _ if used.place.nature == Nature::Constant && used.all.is_read == 0 => Ground::Folded,
            _ if self.recording.is_endless() || self.recording.outputs.is_empty() => Ground::Untried,
            _ if used.all.is_read == 0 && tape.is_whole() => {
                return Ok(Assessment { ground: Ground::Unread, gain: Some(0.0) });
            }
            (_, Some(gain)) if is_smooth || gain > limit => return Ok(Assessment::by_gain(gain, limit)),
            _ if Instant::now() > self.deadline => Ground::Untried,
            _ => {
                let mut effect = worst(self.lab, self.recording, 2, |seed| self.try_out(used, seed))?;
                effect.error = effect.error.max(gain.unwrap_or(0.0) * PROBE);
                return Assessment::by_effect(effect, self.lab, self.recording);
            }
        };
        Ok(Assessment { ground, gain: gain.filter(|_| !self.recording.outputs.is_empty()) })
    }

    /// By a replay if the tape has the variable and the path holds, and otherwise by a run.
    fn try_out(&self, used: &Used, seed: u64) -> Result<Effect> {
        let (Recording { tape, outputs, .. }, mut count) = (self.recording, 0);
        let is_taped = used.ids.iter().map(|&id| self.taped[id.0 as usize]).sum::<u64>() == used.all.count;
        let change = |node: &Node, value| {
            if !used.ids.contains(&PlaceId(node.site)) {
                return value;
            }
            count += 1;
            node.kind().nudge(Sign::of(used.place.sign), value, PROBE * direction(seed, count - 1))
        };
        if is_taped
            && tape.is_whole()
            && let Ok(values) = replay(tape.nodes(), &tape.table, change)
        {
            return Ok(Effect { error: outputs.error_in(&values), ..Effect::default() });
        }
        self.lab.effect(
            self.recording,
            &Experiment { disturbances: vec![probe(used)], seed, ..Default::default() },
        )
    }
}
