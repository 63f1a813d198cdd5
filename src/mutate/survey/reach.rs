//! What the probes saw, in each test and in all together.

use super::entropy::{Flow, Number, Samples};
use super::probes::{Probe, ProbeId, Probes};
use crate::mutate::abi::{Calls, ENTRIES, Entry, SAMPLES, SurveyHeader};
use crate::mutate::building::placement::TrialId;
use crate::mutate::building::runtime;
use crate::mutate::id::id;
use crate::mutate::source::outline::{Outline, UnitId};
use crate::mutate::testing::suite::TestId;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::{fs, io};

/// Only this many stacks are kept, which are those with the most calls.
const MOST_STACKS: usize = 20_000;
/// They take at most this many bytes.
const MOST_BYTES: usize = 16 << 20;
/// A deeper call counts for the function at this depth.
const DEEPEST: usize = 100;
const USED_BYTES: usize = 2 * ENTRIES * size_of::<u32>();
pub const FILE_BYTES: usize = size_of::<SurveyHeader>() + USED_BYTES + 2 * ENTRIES * size_of::<Entry>();

id!(DefinitionId => Definition, "The number by which the survey's program names a definition.");

/// How often a probe was reached, and how often its mutant would have infected there.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub executions: u64,
    pub infections: u64,
}

/// A probe's tally at each call depth.
pub type Counts = BTreeMap<u32, Tally>;

/// A function of the source, however many units hold a copy.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub has_inputs: bool,
    pub result: Option<Number>,
}

/// One unit's copy of a function.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Definition {
    pub unit: UnitId,
    pub symbol: String,
    /// The place of its [`Function`] among all.
    pub function: usize,
    /// Whether it may change a variable that outlasts a test's case.
    pub writes_globals: bool,
}

/// What one run of the program with probes did.
#[derive(Default)]
pub struct Reach {
    /// The probes that it reached.
    pub tallies: HashMap<Probe, Tally>,
    pub executed: BTreeSet<DefinitionId>,
    pub calls: u64,
    pub writes_globals: bool,
    /// Whether all that it did was recorded.
    pub is_complete: bool,
}

/// What the probes saw in the unmutated program.
#[derive(Default)]
pub struct Survey {
    /// The sums over all runs. A probe that is absent could not be placed.
    pub counts: HashMap<Probe, Counts>,
    /// Nothing is known of a test that is absent.
    pub tests: BTreeMap<TestId, Reach>,
    /// What programs did during the build, if any ran.
    pub build: Option<Reach>,
    pub definitions: Vec<Definition>,
    pub flows: Vec<Flow>,
    /// One line for each stack: its functions with `;` between, and how often the last was called.
    pub folded: String,
}

/// The entries that one run made in the runtime's tables.
pub struct Recording {
    probes: Vec<Entry>,
    /// Each with its slot, by which the stacks that continue it know it.
    stacks: Vec<(u32, Entry)>,
    is_full: bool,
}

/// The calls of many runs, as a tree.
#[derive(Default)]
pub struct Profile {
    nodes: Vec<Frame>,
    known: HashMap<(Option<usize>, usize), usize>,
}

struct Frame {
    caller: Option<usize>,
    function: usize,
    depth: usize,
    calls: u64,
}

impl Tally {
    fn add(&mut self, entry: &Entry) {
        self.executions = self.executions.saturating_add(entry.count);
        self.infections = self.infections.saturating_add(entry.infections);
    }
}

impl Survey {
    /// Whether the probe was placed, and no run got to it.
    pub fn never_reached(&self, probe: Probe) -> bool {
        self.counts.get(&probe).is_some_and(Counts::is_empty)
    }

    /// Gives what a mutant's test of infection saw, if that was ever evaluated.
    pub fn tested(&self, id: TrialId) -> Option<&Counts> {
        self.counts.get(&Probe::Infection(id)).filter(|counts| !counts.is_empty())
    }

    /// Whether a run executed code of a unit, or the unit has only data.
    pub fn may_have_used(&self, reach: &Reach, unit: UnitId) -> bool {
        reach.executed.iter().any(|&id| self.definitions[id].unit == unit)
            || self.definitions.iter().all(|definition| definition.unit != unit)
    }
}

impl Recording {
    pub fn read(path: &Path) -> io::Result<Self> {
        // SAFETY: the run that wrote the file has ended, with all its processes.
        let bytes = unsafe { memmap2::Mmap::map(&fs::File::open(path)?) }?;
        let _ = bytes.advise(memmap2::Advice::Random);
        let (header, rest) =
            bytes.get(..FILE_BYTES).ok_or(io::ErrorKind::UnexpectedEof)?.split_at(size_of::<SurveyHeader>());
        let (SurveyHeader { used, is_full }, (slots, entries)) =
            (*bytemuck::from_bytes(header), rest.split_at(USED_BYTES));
        let (slots, entries): (&[u32], &[Entry]) =
            (bytemuck::cast_slice(slots), bytemuck::cast_slice(entries));
        let mut recording = Self { probes: Vec::new(), stacks: Vec::new(), is_full: is_full != 0 };
        for &slot in slots.iter().take(used as usize) {
            match (entries.get(slot as usize), slot.checked_sub(ENTRIES as u32)) {
                (Some(&entry), Some(slot)) => recording.stacks.push((slot, entry)),
                (entry, _) => recording.probes.extend(entry),
            }
        }
        Ok(recording)
    }

    fn hits<'a>(&'a self, probes: &'a Probes) -> impl Iterator<Item = (Probe, &'a Entry)> {
        self.probes.iter().filter_map(|entry| {
            Some((probes.get(ProbeId(((entry.key >> 32) as usize).wrapping_sub(1)))?, entry))
        })
    }

    fn calls(&self, definitions: &[Definition]) -> impl Iterator<Item = (DefinitionId, u32, &Entry)> {
        let all = self
            .stacks
            .iter()
            .map(|(slot, entry)| (DefinitionId((entry.key as u32 as usize).wrapping_sub(1)), *slot, entry));
        let count = definitions.len();
        all.filter(move |(id, ..)| id.0 < count)
    }

    pub fn reach(&self, probes: &Probes, definitions: &[Definition]) -> Reach {
        let mut reach = Reach { is_complete: !self.is_full, ..Reach::default() };
        self.hits(probes).for_each(|(probe, entry)| reach.tallies.entry(probe).or_default().add(entry));
        for (id, _, entry) in self.calls(definitions) {
            reach.executed.insert(id);
            reach.calls = reach.calls.saturating_add(entry.count);
            reach.writes_globals |= definitions[id].writes_globals;
        }
        reach
    }

    /// Adds its counts for the probes that are `wanted`.
    pub fn count(
        &self,
        probes: &Probes,
        counts: &mut HashMap<Probe, Counts>,
        wanted: impl Fn(Probe) -> bool,
    ) {
        for (probe, entry) in self.hits(probes).filter(|&(probe, _)| wanted(probe)) {
            counts
                .get_mut(&probe)
                .into_iter()
                .for_each(|counts| counts.entry(entry.key as u32).or_default().add(entry));
        }
    }
}

impl Profile {
    pub fn add(&mut self, recording: &Recording, definitions: &[Definition]) {
        let mut nodes = HashMap::new();
        // A caller has its entry before what it calls.
        for (id, slot, entry) in recording.calls(definitions) {
            let caller: Option<usize> = nodes.get(&((entry.key >> 32) as u32).wrapping_sub(1)).copied();
            let function = definitions[id].function;
            let depth = caller.map_or(0, |caller| self.nodes[caller].depth) + 1;
            let node = caller.filter(|_| depth > DEEPEST).unwrap_or_else(|| {
                *self.known.entry((caller, function)).or_insert_with(|| {
                    self.nodes.push(Frame { caller, function, depth, calls: 0 });
                    self.nodes.len() - 1
                })
            });
            self.nodes[node].calls = self.nodes[node].calls.saturating_add(entry.count);
            nodes.insert(slot, node);
        }
    }

    /// Each frame has its function's place, with the line by which that function's mutants know it.
    pub fn fold(&self, functions: &[Function], sources: &[Outline]) -> String {
        let label = |Function { name, file, line, .. }: &Function| {
            let outline = sources.iter().find(|outline| outline.name == *file);
            let first = outline
                .and_then(|outline| outline.function_line(outline.line(*line as usize)?.end.checked_sub(1)?));
            format!("{name} [{file}:{}]", first.unwrap_or(*line)).replace([';', '\n'], ",")
        };
        let names: Vec<_> = functions.iter().map(label).collect();
        let mut busiest: Vec<_> = self.nodes.iter().collect();
        busiest.sort_by_key(|frame| std::cmp::Reverse(frame.calls));
        let line = |&frame: &&Frame| {
            let callers = std::iter::successors(Some(frame), |frame| Some(&self.nodes[frame.caller?]));
            let mut stack: Vec<_> = callers.map(|frame| &*names[frame.function]).collect();
            stack.reverse();
            format!("{} {}\n", stack.join(";"), frame.calls)
        };
        let mut bytes = 0;
        let fits = |line: &String| {
            bytes += line.len();
            bytes <= MOST_BYTES
        };
        let mut lines: Vec<_> = busiest.iter().take(MOST_STACKS).map(line).take_while(fits).collect();
        lines.sort();
        lines.concat()
    }
}

/// Reads the file of sampled calls.
pub fn flows(file: &Path, functions: &[Function]) -> io::Result<Vec<Flow>> {
    let (mut reader, mut flows) = (fs::File::open(file)?, Vec::new());
    for Function { name, file, has_inputs, result, .. } in functions {
        let Calls { count, samples } = runtime::read(&mut reader, 1)?[0];
        let pairs = &samples[..SAMPLES.min(count as usize)];
        if let Some(result) = result.filter(|_| !pairs.is_empty() && Path::new(file).is_relative()) {
            flows.push(Flow::estimate(
                name,
                file,
                count,
                &Samples { pairs, has_inputs: *has_inputs, result },
            ));
        }
    }
    flows.sort_by(|one, other| (&one.file, &one.function).cmp(&(&other.file, &other.function)));
    Ok(flows)
}
