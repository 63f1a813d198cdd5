//! Runs a traced program, and finds out how far the original repeats itself.

use super::instrument::{Action, SiteId};
use crate::failure::{Failure, OrCannot, Result};
use crate::mutate::abi::{self, CHUNK, CHUNKS, Digest, Event, MUTES_OFFSET, STATES_OFFSET, TraceHeader};
use crate::mutate::building::built::Target;
use crate::mutate::building::placement::TrialId;
use crate::mutate::building::runtime;
use crate::mutate::outcome::Outcome;
use crate::mutate::testing::engine::Engine;
use crate::mutate::testing::suite::TestId;
use crate::run::lock;
use std::collections::BTreeSet;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;
use tempfile::NamedTempFile;

/// These many events are compared in turn, for as long as that decides nothing.
pub const WINDOWS: [u64; 3] = [1 << 13, 1 << 16, MOST_EVENTS];
const MOST_EVENTS: u64 = 1 << 19;
/// How often the original is searched for more noise.
const MOST_SEARCHES: usize = 12;

/// What a traced run does with its events.
#[derive(Clone, Copy)]
pub enum Mode {
    KeepHashes,
    CompareHashes,
    KeepEvents { first_chunk: u64, capacity: u64 },
}

/// What one traced run left behind.
pub struct Trace {
    pub state: Digest,
    pub is_stopped: bool,
    has_threads: bool,
    pub events: Vec<Event>,
}

/// The hashes of the original's trace in one test, which mutants are compared with.
pub struct Reference {
    hashes: NamedTempFile,
    pub state: Digest,
    /// If it does not repeat itself to the end, the number of chunks for which it does.
    pub steady_chunks: Option<u64>,
    /// The sites whose values vary between runs, such as a clock's reading. Traces leave those values out.
    pub noise: BTreeSet<SiteId>,
}

impl Reference {
    /// Whether a mutant is in an element of a table that the original never loads.
    pub fn never_reads(&self, mutant: TrialId) -> bool {
        let (mut state, at) = ([0], STATES_OFFSET + mutant.number() as u64);
        self.hashes.as_file().read_exact_at(&mut state, at).is_ok() && state == [abi::UNREAD]
    }

    /// Counts the chunks that a run, which stopped at its first difference, has in common with this one.
    fn common_chunks(&self, other: &Trace) -> u64 {
        other.state.events.min(self.state.events).saturating_sub(1) / CHUNK
    }

    /// Gives the chunk to keep events from. The differing value may have been computed just before the
    /// chunk in which it is stored.
    pub fn chunk_before(&self, other: &Trace) -> u64 {
        self.common_chunks(other).saturating_sub(1)
    }
}

/// The runner of a traced program in one test.
pub struct Recorder<'a> {
    pub engine: &'a Engine<'a>,
    pub test: TestId,
}

impl Recorder<'_> {
    /// `actions` are those of the sites. `known_noise` is what other references have found, and gets this one's.
    pub fn reference(
        &self,
        original: Target,
        actions: &[Action],
        known_noise: &Mutex<BTreeSet<SiteId>>,
    ) -> Result<Reference> {
        let hashes = self.shared_file(&[], MUTES_OFFSET + CHUNKS)?;
        let state = Digest { events: 0, hash: 0 };
        let mut reference = Reference { hashes, state, steady_chunks: None, noise: BTreeSet::new() };
        for searches in 0.. {
            reference.noise = lock(known_noise).clone();
            for &site in &reference.noise {
                let file = reference.hashes.as_file();
                file.write_all_at(&[1], MUTES_OFFSET + u64::from(site.0))
                    .or_cannot("write to", self.engine.shared)?;
            }
            let Some(parted) = self.repeat(original, &mut reference)? else { break };
            let mode =
                Mode::KeepEvents { first_chunk: reference.chunk_before(&parted), capacity: MOST_EVENTS };
            let run = || self.run(original, &reference, mode);
            let found = noise([&run()?, &run()?], actions);
            if found.is_empty() || searches == MOST_SEARCHES {
                reference.steady_chunks = Some(reference.common_chunks(&parted));
                break;
            }
            lock(known_noise).extend(found);
        }
        Ok(reference)
    }

    /// Takes the hashes. Returns a run that parted from them, if one did.
    fn repeat(&self, original: Target, reference: &mut Reference) -> Result<Option<Trace>> {
        let first = self.run(original, reference, Mode::KeepHashes)?;
        reference.state = first.state;
        if first.state.events == 0 {
            return Err(Failure::subject("the run has no traced code"));
        }
        // Threads that race may agree by chance.
        for _ in 0..if first.has_threads { 3 } else { 1 } {
            let again = self.run(original, reference, Mode::CompareHashes)?;
            if again.is_stopped || again.state != first.state {
                return Ok(Some(again));
            }
        }
        Ok(None)
    }

    fn shared_file(&self, header: &[TraceHeader], size: u64) -> Result<NamedTempFile> {
        let make = || {
            let mut file = NamedTempFile::new_in(self.engine.shared)?;
            file.write_all(bytemuck::cast_slice(header))?;
            file.as_file().set_len(size).map(|()| file)
        };
        make().or_cannot("write to", self.engine.shared)
    }

    pub fn run(&self, variant: Target, reference: &Reference, mode: Mode) -> Result<Trace> {
        let (mode, first_chunk, capacity) = match mode {
            Mode::KeepHashes => (abi::KEEP_HASHES, 0, 0),
            Mode::CompareHashes => (abi::COMPARE_HASHES, 0, 0),
            Mode::KeepEvents { first_chunk, capacity } => (abi::KEEP_EVENTS, first_chunk, capacity),
        };
        let header = TraceHeader { mode, first_chunk, capacity, ..bytemuck::Zeroable::zeroed() };
        // The file has one size in every mode, so that what is mapped after it does not move.
        let size = size_of_val(&header) as u64 + size_of::<Event>() as u64 * MOST_EVENTS;
        let file = self.shared_file(&[header], size)?;
        let variables = vec![
            (abi::TRACE_VARIABLE.into(), file.path().into()),
            (abi::HASHES_VARIABLE.into(), reference.hashes.path().into()),
            // An idle thread must sleep, or the others would wait for it.
            ("OMP_WAIT_POLICY".into(), "passive".into()),
        ];
        let kill = self.engine.tester.observe(variant, self.test, variables)?;
        if kill.is_some_and(|kill| kill.outcome == Outcome::Timeout) {
            return Err(Failure::subject("the traced program does not end"));
        }
        let read = || {
            let mut file = file.reopen()?;
            let TraceHeader { digest, kept, is_stopped, has_threads, .. } = runtime::read(&mut file, 1)?[0];
            let events = runtime::read(&mut file, kept.min(MOST_EVENTS) as usize)?;
            let [is_stopped, has_threads] = [is_stopped, has_threads].map(|flag| flag != 0);
            Ok::<_, std::io::Error>(Trace { state: digest, is_stopped, has_threads, events })
        };
        read().or_cannot("read", file.path())
    }
}

/// Finds the sites at which two runs of one program have other values, for as long as they take the same path.
fn noise([one, other]: [&Trace; 2], actions: &[Action]) -> BTreeSet<SiteId> {
    let is_branch = |event: &Event| event.action(actions) == Some(Action::Branch);
    let pairs = one.events.iter().zip(&other.events);
    let together =
        pairs.take_while(|(one, other)| one.place() == other.place() && (!is_branch(one) || one == other));
    // What a store replaces may be anything that the stack once held.
    let differing = together.filter(|(one, other)| one.values[..2] != other.values[..2]);
    differing.map(|(one, _)| SiteId(one.site)).collect()
}
