//! Our verdict on a variable: what does the output do if the variable is a little wrong?

use super::assessment::{Assessment, Ground};
use crate::approx::abi::{Disturbance, Kind, Node, Op, Sign, direction};
use crate::approx::recording::lab::{Experiment, Lab, Recording};
use crate::approx::recording::run::Effect;
use crate::approx::recording::table::{Nature, PlaceId};
use crate::approx::recording::tape::Used;
use crate::approx::recording::yardstick::PROBE;
use crate::approx::replay::{gain::gains, replay};
use crate::failure::Result;
use crate::run::pool;
use std::time::{Duration, Instant};

/// A run with more branches and calls than this is slow.
const QUICK: u64 = 200_000;

/// An integer is off by at least one step whatever the budget, which counts as [`PROBE`].
pub fn probe(lab: &Lab, recording: &Recording, used: &Used) -> Disturbance {
    Disturbance { key: used.place.key, error: lab.probe(recording), ..Disturbance::default() }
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
    let is_quick = recording.tape.header().steps < QUICK && !lab.is_summarising;
    for pattern in 1..if is_quick { 4 } else { least } {
        if !worst.is_beyond {
            worst = worst.worse(attempt(4 * lab.settings.seed + pattern)?);
        }
    }
    Ok(worst)
}

/// The verdict from what errors of size `probe` did. No run can convict a variable if the program varies
/// as much by itself.
pub fn by_effect(effect: Effect, probe: f64, lab: &Lab, recording: &Recording) -> Result<Assessment> {
    let is_in_doubt = effect.is_beyond && !effect.is_crash && recording.problem().is_none();
    let (ground, error) = match effect.problem {
        _ if is_in_doubt && lab.noise(recording)?.is_beyond => return Ok(Assessment::UNTRIED),
        Some(problem) => (Ground::Breaks(problem), f64::INFINITY),
        None if effect.is_beyond => (Ground::LargeGain, effect.error),
        // A number near zero is off by much of itself, and yet within an absolute bound.
        None => (Ground::Gain, effect.error.min(lab.yardstick.room(&recording.outputs))),
    };
    Ok(Assessment { ground, gain: Some(error / probe), probe })
}

struct Assessor<'a, 'b> {
    lab: &'b Lab<'a>,
    recording: &'b Recording<'a>,
    /// Whether the tape knows what the results are made of.
    is_predictable: bool,
    /// By place: the gain by derivatives, and how many of its assignments the tape has.
    gains: Vec<f64>,
    taped: Vec<u64>,
    deadline: Instant,
}

/// Assesses each of `used`, which are variables or the results of callees. Experiments may take so much `time`.
pub fn assess<'a>(
    lab: &Lab<'a>,
    recording: &Recording<'a>,
    used: &[&Used],
    jobs: usize,
    time: Duration,
) -> Result<Vec<Assessment>> {
    let (nodes, places) = (recording.tape.nodes(), recording.tape.table.places.len());
    let is_predictable = !lab.is_summarising && !lab.yardstick.needs_runs(recording.reference());
    let (mut taped, mut all_gains) = (vec![0; places], vec![f64::NAN; places]);
    if is_predictable {
        nodes.iter().filter(|node| node.op() == Op::Assign).for_each(|node| taped[node.site as usize] += 1);
        all_gains = gains(nodes, &recording.outputs, places, lab.settings.seed);
    }
    let deadline = Instant::now() + time;
    let assessor = Assessor { lab, recording, is_predictable, gains: all_gains, taped, deadline };
    let mut known: Vec<_> = used.iter().map(|used| assessor.without_runs(used)).collect();
    let mut open: Vec<_> = (0..used.len()).filter(|&index| known[index].is_none()).collect();
    // Errors in what is assigned most slow a long run most, so those must not take the others' time.
    open.sort_by_key(|&index| lab.is_summarising.then_some(used[index].all.count));
    let label = if jobs > 1 { "trying variables" } else { "" };
    let batches: Vec<_> = open.chunks(assessor.batch_size(open.len(), jobs)).collect();
    let try_batch =
        |batch: &&[usize]| assessor.try_batch(&Vec::from_iter(batch.iter().map(|&index| used[index])));
    for (&index, tried) in open.iter().zip(pool::map(label, jobs, &batches, try_batch)?.into_iter().flatten())
    {
        known[index] = Some(tried);
    }
    Ok(known.into_iter().flatten().collect())
}

impl Assessor<'_, '_> {
    fn gain(&self, used: &Used) -> Option<f64> {
        let gain = used.ids.iter().fold(0.0, |all: f64, &id| all.hypot(self.gains[id.0 as usize]));
        Some(gain)
            .filter(|gain| gain.is_finite() && used.kind().is_real() && !self.recording.outputs.is_empty())
    }

    /// The verdict, unless it takes an experiment.
    fn without_runs(&self, used: &Used) -> Option<Assessment> {
        let (limit, Recording { tape, .. }, gain) =
            (self.lab.settings.max_gain, self.recording, self.gain(used));
        let is_smooth = tape.is_whole() && !used.crosses_a_step() && self.recording.problem().is_none();
        let ground = match (used.structural_use(), gain) {
            _ if used.place.nature == Nature::Pointer => Ground::Pointer,
            (Some(flow), _) => Ground::Flows(flow),
            _ if used.all.is_read_in_child != 0 => Ground::Unseen,
            _ if used.place.nature == Nature::Constant && used.all.reads == 0 => Ground::Folded,
            _ if !self.lab.can_try(self.recording) || !self.lab.can_disturb(used.place.key) => {
                Ground::Untried
            }
            // Characters may leave as a string, and no read of them shows then.
            _ if self.is_predictable && used.all.reads == 0 && tape.is_whole() && used.kind() != Kind::I8 => {
                return Some(Assessment::new(Ground::Unread, Some(0.0)));
            }
            (_, Some(gain)) if is_smooth || gain > limit => return Some(Assessment::by_gain(gain, limit)),
            _ => return None,
        };
        Some(Assessment::new(ground, gain))
    }

    fn unless_unread(&self, used: &Used, assessment: Assessment) -> Assessment {
        let is_unread = used.all.reads == 0 && self.recording.tape.is_whole() && assessment.gain == Some(0.0);
        if is_unread { Assessment::new(Ground::Unread, Some(0.0)) } else { assessment }
    }

    /// How many variables share a run. Only a long program lacks the time for a run of each.
    fn batch_size(&self, count: usize, jobs: usize) -> usize {
        let time = self.deadline.saturating_duration_since(Instant::now());
        // A run with errors is slower, and the batches that fail need time to be halved.
        let affordable = time.div_duration_f64(self.recording.run.outcome.elapsed * 3) as usize * jobs;
        if self.lab.is_summarising { count.div_ceil(affordable.max(1)).max(1) } else { 1 }
    }

    /// When a run is stopped. Tuning cannot wait for one that its errors make tens of times as slow.
    fn cutoff(&self) -> Option<Instant> {
        (self.lab.is_summarising && self.lab.settings.tunes).then_some(self.deadline)
    }

    fn try_batch(&self, batch: &[&Used]) -> Result<Vec<Assessment>> {
        let (lab, recording) = (self.lab, self.recording);
        if Instant::now() >= self.deadline {
            return Ok(vec![Assessment::OUT_OF_TIME; batch.len()]);
        }
        // The other sign matters only to a variable that is seldom assigned and meets a step.
        let has_sides =
            |used: &&Used| used.all.count < 16 && (used.crosses_a_step() || !used.place.is_real());
        let least = if lab.is_summarising && !batch.iter().any(has_sides) { 1 } else { 2 };
        let mut effect = worst(lab, recording, least, |seed| self.try_out(batch, seed))?;
        if effect.is_crash && self.cutoff().is_some_and(|cutoff| Instant::now() > cutoff) {
            return Ok(vec![Assessment::OUT_OF_TIME; batch.len()]);
        }
        let size = if batch.iter().all(|used| used.place.is_real()) { lab.probe(recording) } else { PROBE };
        match batch {
            [used] => {
                effect.error = effect.error.max(self.gain(used).unwrap_or(0.0) * size);
                Ok(vec![self.unless_unread(used, by_effect(effect, size, lab, recording)?)])
            }
            _ if effect.is_beyond => {
                let halves = batch.chunks(batch.len().div_ceil(2)).map(|half| self.try_batch(half));
                Ok(halves.collect::<Result<Vec<_>>>()?.concat())
            }
            _ => {
                let shared = Assessment {
                    ground: Ground::Together(batch.len()),
                    ..by_effect(effect, size, lab, recording)?
                };
                Ok(vec![shared; batch.len()])
            }
        }
    }

    /// By a replay if the tape has the variable and the path holds, and otherwise by a run.
    fn try_out(&self, batch: &[&Used], seed: u64) -> Result<Effect> {
        let (Recording { tape, outputs, .. }, used, mut count) = (self.recording, batch[0], 0);
        let is_taped = used.ids.iter().map(|&id| self.taped[id.0 as usize]).sum::<u64>() == used.all.count;
        let change = |node: &Node, value| {
            if !used.ids.contains(&PlaceId(node.site)) {
                return value;
            }
            count += 1;
            node.kind().nudge(Sign::of(used.place.sign), value, PROBE * direction(seed, count - 1))
        };
        if self.is_predictable
            && is_taped
            && tape.is_whole()
            && let Ok(values) = replay(tape.nodes(), &tape.table, change)
            && let error = outputs.error_in(&values)
            && (error > 0.0 || used.kind() != Kind::I8)
        {
            return Ok(Effect {
                error,
                is_beyond: error > self.lab.settings.max_gain * PROBE,
                ..Effect::default()
            });
        }
        let disturbances = batch.iter().map(|used| probe(self.lab, self.recording, used)).collect();
        let start = self.recording.start.until(self.cutoff());
        let run = self.lab.disturb(&start, &Experiment { disturbances, seed, ..Experiment::default() })?;
        self.lab.yardstick.measure(self.recording.reference(), &run)
    }
}
