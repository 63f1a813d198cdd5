//! One run of the unmutated program with probes, which measures every mutant's execution and infection.

pub mod entropy;
pub mod probes;
pub mod table_use;

use super::abi::{self, Calls, ENTRIES, Entry, SAMPLES};
use super::building::forge::{Forge, Goal, Objects, Refusal, unoptimised_or_not};
use super::building::runtime;
use super::source::outline::{Edit, Outline};
use entropy::{Flow, Samples};
use probes::Test;

use super::testing::tester::Tester;
use super::trace::instrument::as_word;
use crate::failure::{Failure, OrCannot, Result};
use crate::llvm::{Builder, Module, Opcode, TypeKind, Value};
use crate::run::lock;
use crate::subject::Program;
use crate::syntax::Splice;
use crate::toolchain::Unit;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// The stacks with the most calls are kept.
const MOST_STACKS: usize = 20_000;

/// An anchor of a file, the use of one of its tables, or the infection of a mutant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Probe {
    Anchor(usize, usize),
    Table(usize, usize),
    Infection(usize),
}

/// Executions and infections, by depth.
pub type Counts = BTreeMap<u32, (u64, u64)>;

#[derive(Default)]
pub struct Survey {
    /// A probe that is absent could not be placed.
    pub counts: HashMap<Probe, Counts>,
    pub flows: Vec<Flow>,
    /// One line for each stack: its functions with `;` between, and how often the last was called.
    pub folded: String,
}

impl Survey {
    /// Whether the probe was placed, and the run did not get to it.
    pub fn never_reached(&self, probe: Probe) -> bool {
        self.counts.get(&probe).is_some_and(Counts::is_empty)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Function {
    name: String,
    file: String,
    has_inputs: bool,
    /// The kind and the bits of the number that it returns.
    result: Option<(bool, u32)>,
}

/// Keeps its probes and objects, so that a second survey compiles only the units that get more probes.
pub struct Surveyor<'a> {
    forge: &'a Forge<'a>,
    tester: &'a Tester<'a>,
    /// A folder that runs may write to.
    shared: &'a Path,
    /// A probe's place in this list is its number in the program.
    probes: Vec<Probe>,
    /// The numbers of those that the compiler has not refused.
    live: BTreeSet<usize>,
    functions: Mutex<HashMap<Function, usize>>,
    objects: Objects,
    is_optimised: bool,
}

impl<'a> Surveyor<'a> {
    pub fn new(forge: &'a Forge<'a>, tester: &'a Tester<'a>, shared: &'a Path) -> Self {
        let (probes, live, functions, objects) = Default::default();
        Self { forge, tester, shared, probes, live, functions, objects, is_optimised: false }
    }

    /// `edits` are the mutants', by index.
    pub fn take(&mut self, wanted: BTreeSet<Probe>, edits: &[&Edit]) -> Result<Survey> {
        let program = self.build(wanted, edits)?;
        let mut functions: Vec<(Function, usize)> = lock(&self.functions).clone().into_iter().collect();
        functions.sort_by_key(|(_, id)| *id);

        let file: PathBuf = self.shared.join("survey");
        let size = 2 * ENTRIES * size_of::<Entry>() + functions.len() * size_of::<Calls>();
        fs::File::create(&file).and_then(|file| file.set_len(size as u64)).or_cannot("write", &file)?;
        for dataset in 0..self.forge.workshop.subject.datasets.len() {
            let variables = vec![(abi::SURVEY_VARIABLE.into(), (&file).into())];
            if let Some((_, detail)) = self.tester.observe(&program, None, dataset, variables)? {
                return Err(Failure::subject(format!("with probes the program behaves otherwise: {detail}")));
            }
        }
        let mut survey = read(&file, &self.probes, &functions).or_cannot("read", &file)?;
        if survey.folded.is_empty() {
            return Err(Failure::evidence("the run executed none of the code that the build compiled")
                .help("check that the run command starts the program in the subject's folder, and not an installed one, and that --build compiles it"));
        }
        let live = self.live.iter().map(|&id| self.probes[id]);
        survey.counts = live.map(|probe| (probe, survey.counts.remove(&probe).unwrap_or_default())).collect();
        let _ = fs::remove_file(&file);
        Ok(survey)
    }

    fn build(&mut self, mut wanted: BTreeSet<Probe>, edits: &[&Edit]) -> Result<Program<'a>> {
        let file_of = |probe: &Probe| match *probe {
            Probe::Anchor(file, _) | Probe::Table(file, _) => file,
            Probe::Infection(mutant) => edits[mutant].file,
        };
        let Self { forge, probes, live, functions, objects, is_optimised, .. } = self;
        probes.iter().for_each(|probe| _ = wanted.remove(probe));
        let changed = forge.units_of(wanted.iter().map(file_of));
        live.extend(probes.len()..probes.len() + wanted.len());
        probes.extend(wanted);
        let exposed = Mutex::new(BTreeSet::new());
        let rewrite = |module: &Module, unit: &Unit| {
            for (id, probe) in probes.iter().enumerate() {
                let Probe::Table(file, table) = *probe else { continue };
                let Outline { units, tables, .. } = &forge.sources[file];
                let is_here = units.iter().any(|&own| forge.base.units()[own].key == unit.key);
                if is_here && !table_use::probe(module, &tables[table].name, id) {
                    lock(&exposed).insert(id);
                }
            }
            instrument(module, functions, |path| forge.base.relative(&Path::new(&unit.folder).join(path)))
        };
        let splices = |live: &BTreeSet<usize>, file| {
            let own = live.iter().map(|&id| (id, probes[id])).filter(|(_, probe)| file_of(probe) == file);
            write(forge, file, own, edits)
        };
        let give_up = |live: &mut BTreeSet<usize>, refusals: &[Refusal]| {
            let before = live.len();
            for Refusal { file, tag, .. } in refusals {
                // A test may have made a constant unfit for where it is used.
                let has_tests = live
                    .iter()
                    .any(|&id| matches!(probes[id], Probe::Infection(_)) && file_of(&probes[id]) == *file);
                let is_suspect = |id: usize| {
                    file_of(&probes[id]) == *file && (!has_tests || matches!(probes[id], Probe::Infection(_)))
                };
                live.retain(|&id| tag.map_or(!is_suspect(id), |tag| tag != id));
            }
            live.len() < before
        };
        let runtime = forge.runtime(runtime::SURVEY)?;
        unoptimised_or_not(|must_optimise| {
            if must_optimise && !std::mem::replace(is_optimised, true) {
                objects.clear();
            }
            let mut units = forge.all_units();
            units.retain(|unit| changed.contains(unit) || !objects.contains_key(unit));
            let work = (&units, Goal::Instrumented(&rewrite, *is_optimised));
            objects.extend(forge.settle("building with probes", work, live, splices, give_up)?.0);
            live.retain(|id| !lock(&exposed).contains(id));
            forge.build(objects, &[&runtime])
        })
    }
}

fn write(
    forge: &Forge,
    file: usize,
    probes: impl Iterator<Item = (usize, Probe)>,
    edits: &[&Edit],
) -> Vec<Splice> {
    let (outline, mut splices, mut operations) = (&forge.sources[file], Vec::new(), BTreeMap::new());
    for (id, probe) in probes {
        match probe {
            Probe::Anchor(_, anchor) => splices.extend(probes::execution(outline, anchor, id)),
            Probe::Table(..) => {}
            Probe::Infection(mutant) => match probes::test_for(outline, edits[mutant]) {
                Some(Test::Chain(range)) => splices.push(probes::chain(outline, range, edits[mutant], id)),
                Some(Test::Operation(own)) => operations
                    .entry(own.operator.start)
                    .or_insert((own, Vec::new()))
                    .1
                    .push((id, edits[mutant])),
                None => {}
            },
        }
    }
    // An operation takes its text apart, so it must be the innermost splice of its range.
    splices.extend(operations.into_values().map(|(own, mutants)| probes::operation(outline, own, &mutants)));
    splices
}

/// Tells the runtime of each call and return, before any inlining.
fn instrument(
    module: &Module,
    functions: &Mutex<HashMap<Function, usize>>,
    name_of: impl Fn(&Path) -> String,
) {
    let (builder, word) = (Builder::new(module), module.context.int(64));

    let is_number = |value: &Value| {
        value.ty().int_bits().is_some()
            || matches!(value.ty().kind(), TypeKind::LLVMFloatTypeKind | TypeKind::LLVMDoubleTypeKind)
    };
    for function in module.definitions() {
        let (Some(file), instructions) = (function.source_file(), function.instructions()) else { continue };
        let (inputs, result): (Vec<_>, _) =
            (function.parameters().into_iter().filter(is_number).collect(), function.signature().result());
        let name = function.name();
        let described = Function {
            name: cpp_demangle::Symbol::new(&name)
                .ok()
                .and_then(|symbol| symbol.demangle().ok())
                .filter(|_| name.starts_with("_Z"))
                .unwrap_or(name),
            file: name_of(&file),
            has_inputs: !inputs.is_empty(),
            result: Some(result)
                .filter(|ty| ty.kind() != TypeKind::LLVMVoidTypeKind && is_number(&ty.zero()))
                .map(|ty| (ty.int_bits().is_none(), 8 * module.size_of(ty) as u32)),
        };
        let has_result = described.result.is_some();
        let id = {
            let mut known = lock(functions);
            let next = known.len();
            word.integer(*known.entry(described).or_insert(next) as u64)
        };
        builder.go_before(function.entry().start());
        let caller = builder.call(abi::ENTER.declare(module), &[id]);
        let own = builder.call(abi::CURRENT.declare(module), &[]);
        let mix = |hash, input| {
            builder.binary(
                Opcode::LLVMAdd,
                builder.mul(hash, word.integer(0x9e37_79b9_7f4a_7c15_u64)),
                as_word(&builder, input).unwrap_or(word.zero()),
            )
        };
        let input = inputs.into_iter().fold(word.zero(), mix);
        for instruction in instructions {
            let returns_twice = instruction.is(Opcode::LLVMCall)
                && instruction.callee_name().is_some_and(|name| name.ends_with("setjmp"));
            if instruction.is(Opcode::LLVMLandingPad) || returns_twice {
                builder.go_before(instruction.continuation());
                builder.call(abi::RESUME.declare(module), &[own]);
            } else if instruction.is(Opcode::LLVMRet)
                && !instruction.previous().is_some_and(Value::is_forced_tail_call)
            {
                builder.go_before(instruction);
                let output = has_result.then(|| as_word(&builder, instruction.operand(0))).flatten();
                builder.call(abi::LEAVE.declare(module), &[caller, id, input, output.unwrap_or(word.zero())]);
            }
        }
    }
}

fn read(file: &Path, probes: &[Probe], functions: &[(Function, usize)]) -> std::io::Result<Survey> {
    let mut reader = fs::File::open(file)?;

    let mut survey = Survey::default();
    for Entry { key, count: executions, infections } in runtime::read(&mut reader, ENTRIES)? {
        if let Some(&probe) = probes.get(((key >> 32) as usize).wrapping_sub(1)) {
            survey.counts.entry(probe).or_default().insert(key as u32, (executions, infections));
        }
    }
    survey.folded = fold(&runtime::read(&mut reader, ENTRIES)?, functions);
    for (Function { name, file, has_inputs, result }, _) in functions {
        let Calls { count, samples } = runtime::read(&mut reader, 1)?[0];
        let pairs = &samples[..SAMPLES.min(count as usize)];
        if let Some(result) = result.filter(|_| !pairs.is_empty() && Path::new(file).is_relative()) {
            let samples = Samples { pairs, has_inputs: *has_inputs, result };
            survey.flows.push(Flow::estimate(name, file, count, &samples));
        }
    }
    survey.flows.sort_by(|one, other| (&one.file, &one.function).cmp(&(&other.file, &other.function)));
    Ok(survey)
}

fn fold(stacks: &[Entry], functions: &[(Function, usize)]) -> String {
    let mut busiest: Vec<_> = stacks.iter().filter(|entry| entry.count > 0).collect();
    busiest.sort_by_key(|entry| std::cmp::Reverse(entry.count));
    let line = |entry: &&Entry| {
        let callers = std::iter::successors(Some(*entry), |entry| {
            stacks.get(((entry.key >> 32) as usize).wrapping_sub(1))
        });
        let name = |entry: &Entry| {
            Some(functions.get((entry.key as u32 as usize).wrapping_sub(1))?.0.name.replace(';', ","))
        };
        let mut names: Vec<_> = callers.take(1000).filter_map(name).collect();
        names.reverse();
        format!("{} {}\n", names.join(";"), entry.count)
    };
    let mut lines: Vec<_> = busiest.iter().take(MOST_STACKS).map(line).collect();
    lines.sort();
    lines.concat()
}
