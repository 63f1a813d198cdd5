//! One run of the unmutated program with probes, which measures every mutant's execution and infection.

pub mod entropy;
pub mod probes;
pub mod table_use;

use super::abi::{self, Calls, ENTRIES, Entry, SAMPLES};
use super::building::builder::{Goal, Level, MutantBuilder, Objects, Refusal, unoptimised_or_not};
use super::building::placement::Trial;
use super::building::runtime::{self, as_word};
use super::source::outline::{FileId, Outline};
use super::testing::tester::{Kill, Tester};
use crate::failure::{Failure, OrCannot, Result};
use crate::llvm::{Builder, Module, Opcode, TypeKind, Value};
use crate::run::lock;
use crate::subject::Program;
use crate::syntax::Splice;
use crate::toolchain::Unit;
use entropy::{Flow, Number, Samples};
use probes::{Probe, ProbeId, Test};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::Path;
use std::sync::Mutex;

/// Only this many stacks are kept, which are those with the most calls.
const MOST_STACKS: usize = 20_000;

/// How often a probe was reached at one depth, and how often its mutant would have infected there.
pub struct Tally {
    pub executions: u64,
    pub infections: u64,
}

/// A probe's tally at each call depth.
pub type Counts = BTreeMap<u32, Tally>;

/// What the probes saw in the unmutated program.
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
    result: Option<Number>,
}

/// The builder and runner of the program with probes. It keeps its objects, so that a second survey
/// compiles only the units that get more probes.
pub struct Surveyor<'a> {
    builder: &'a MutantBuilder<'a>,
    tester: &'a Tester<'a>,
    /// A folder that runs may write to.
    shared: &'a Path,
    probes: Vec<Probe>,
    /// The probes that the compiler has not refused.
    live: BTreeSet<ProbeId>,
    functions: Mutex<HashMap<Function, usize>>,
    objects: Objects,
    level: Level,
}

impl<'a> Surveyor<'a> {
    pub fn new(builder: &'a MutantBuilder<'a>, tester: &'a Tester<'a>, shared: &'a Path) -> Self {
        let (probes, live, functions, objects) = Default::default();
        Self { builder, tester, shared, probes, live, functions, objects, level: Level::O0 }
    }

    /// Builds with the `wanted` probes added, and runs each data set.
    pub fn take(&mut self, wanted: BTreeSet<Probe>, trials: &[Trial]) -> Result<Survey> {
        let program = self.build(wanted, trials)?;
        let mut functions = Vec::from_iter(lock(&self.functions).clone());
        functions.sort_by_key(|(_, id)| *id);
        let functions: Vec<_> = functions.into_iter().map(|(function, _)| function).collect();

        let file = self.shared.join("survey");
        let size = 2 * ENTRIES * size_of::<Entry>() + functions.len() * size_of::<Calls>();
        fs::File::create(&file).and_then(|file| file.set_len(size as u64)).or_cannot("write", &file)?;
        for (dataset, _) in self.tester.datasets() {
            let variables = vec![(abi::SURVEY_VARIABLE.into(), (&file).into())];
            if let Some(Kill { detail, .. }) = self.tester.observe(&program, None, dataset, variables)? {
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

    fn build(&mut self, mut wanted: BTreeSet<Probe>, trials: &[Trial]) -> Result<Program<'a>> {
        let file_of = |probe: &Probe| match *probe {
            Probe::Anchor(file, _) | Probe::Table(file, _) => file,
            Probe::Infection(mutant) => trials[mutant].edit.file,
        };
        let Self { builder, probes, live, functions, objects, level, .. } = self;
        probes.iter().for_each(|probe| _ = wanted.remove(probe));
        let changed = builder.units_of(wanted.iter().map(file_of));
        live.extend((probes.len()..probes.len() + wanted.len()).map(ProbeId));
        probes.extend(wanted);
        let exposed = Mutex::new(BTreeSet::new());
        let rewrite = |module: &Module, unit: &Unit| {
            for (id, probe) in ProbeId::all(probes) {
                let Probe::Table(file, table) = *probe else { continue };
                let Outline { units, tables, .. } = &builder.sources[file];
                let is_here = units.iter().any(|&holder| builder.unit(holder).key == unit.key);
                if is_here && !table_use::probe(module, &tables[table].name, id) {
                    lock(&exposed).insert(id);
                }
            }
            instrument(module, functions, |path| builder.base.relative(&Path::new(&unit.folder).join(path)))
        };
        let in_file = |live: &BTreeSet<ProbeId>, file: FileId| -> Vec<_> {
            live.iter().map(|&id| (id, probes[id])).filter(|(_, probe)| file_of(probe) == file).collect()
        };
        let splices = |live: &_, file| write(&builder.sources[file], in_file(live, file), trials);
        let give_up = |live: &mut BTreeSet<ProbeId>, refusals: &[Refusal]| {
            let before = live.len();
            for &Refusal { file, tag, .. } in refusals {
                // An error outside any probe is first blamed on the tests, which can make a constant unfit for its use.
                let is_test = |probe: Probe| matches!(probe, Probe::Infection(_));
                let has_tests = in_file(live, file).into_iter().any(|(_, probe)| is_test(probe));
                let is_suspect = |probe: Probe| file_of(&probe) == file && (!has_tests || is_test(probe));
                live.retain(|&id| tag.map_or(!is_suspect(probes[id]), |tag| ProbeId(tag) != id));
            }
            live.len() < before
        };
        let runtime = builder.runtime(runtime::SURVEY)?;
        unoptimised_or_not(|least| {
            if least == Level::O1 && std::mem::replace(level, least) != least {
                objects.clear();
            }
            let mut units = builder.all_units();
            units.retain(|unit| changed.contains(unit) || !objects.contains_key(unit));
            let goal = Goal::Instrumented(&rewrite, *level);
            let compiled = builder.settle("building with probes", &units, goal, live, splices, give_up)?;
            objects.extend(compiled.objects);
            live.retain(|id| !lock(&exposed).contains(id));
            Ok(builder.build(objects, &[&runtime]))
        })
    }
}

fn write(outline: &Outline, probes: Vec<(ProbeId, Probe)>, trials: &[Trial]) -> Vec<Splice> {
    let (mut splices, mut operations) = (Vec::new(), BTreeMap::new());
    for (id, probe) in probes {
        match probe {
            Probe::Anchor(_, anchor) => splices.extend(probes::execution(outline, anchor, id)),
            Probe::Table(..) => {}
            Probe::Infection(mutant) => {
                let edit = &trials[mutant].edit;
                match probes::test_for(outline, edit) {
                    Some(Test::Chain(range)) => splices.push(probes::chain(outline, range, edit, id)),
                    Some(Test::Operation(at)) => {
                        operations.entry(at.operator.start).or_insert((at, Vec::new())).1.push((id, edit))
                    }
                    None => {}
                }
            }
        }
    }
    // An operation takes its text apart, so it must be the innermost splice of its range.
    splices.extend(operations.into_values().map(|(at, mutants)| probes::operation(outline, at, &mutants)));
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
        let symbol = cpp_demangle::Symbol::new(&name).ok().filter(|_| name.starts_with("_Z"));
        let described = Function {
            name: symbol.and_then(|symbol| symbol.demangle().ok()).unwrap_or(name),
            file: name_of(&file),
            has_inputs: !inputs.is_empty(),
            result: Some(result)
                .filter(|ty| ty.kind() != TypeKind::LLVMVoidTypeKind && is_number(&ty.zero()))
                .map(|ty| Number { is_float: ty.int_bits().is_none(), bits: 8 * module.size_of(ty) as u32 }),
        };
        let has_result = described.result.is_some();
        let id = {
            let mut known = lock(functions);
            let next = known.len();
            word.integer(*known.entry(described).or_insert(next) as u64)
        };
        builder.go_before(function.entry().start());
        let caller = builder.call(abi::ENTER.declare(module), &[id]);
        let context = builder.call(abi::CURRENT.declare(module), &[]);
        let mix = |hash, input| {
            let scaled = builder.mul(hash, word.integer(0x9e37_79b9_7f4a_7c15_u64));
            builder.binary(Opcode::LLVMAdd, scaled, as_word(&builder, input).unwrap_or(word.zero()))
        };
        let input = inputs.into_iter().fold(word.zero(), mix);
        for instruction in instructions {
            let returns_twice = instruction.is(Opcode::LLVMCall)
                && instruction.callee_name().is_some_and(|name| name.ends_with("setjmp"));
            if instruction.is(Opcode::LLVMLandingPad) || returns_twice {
                builder.go_before(instruction.continuation());
                builder.call(abi::RESUME.declare(module), &[context]);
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

fn read(file: &Path, probes: &[Probe], functions: &[Function]) -> std::io::Result<Survey> {
    let mut reader = fs::File::open(file)?;
    let mut survey = Survey::default();
    for Entry { key, count: executions, infections } in runtime::read(&mut reader, ENTRIES)? {
        if let Some(&probe) = probes.get(((key >> 32) as usize).wrapping_sub(1)) {
            survey.counts.entry(probe).or_default().insert(key as u32, Tally { executions, infections });
        }
    }
    survey.folded = fold(&runtime::read(&mut reader, ENTRIES)?, functions);
    for Function { name, file, has_inputs, result } in functions {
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

fn fold(stacks: &[Entry], functions: &[Function]) -> String {
    let mut busiest: Vec<_> = stacks.iter().filter(|entry| entry.count > 0).collect();
    busiest.sort_by_key(|entry| std::cmp::Reverse(entry.count));
    let line = |entry: &&Entry| {
        let callers = std::iter::successors(Some(*entry), |entry| {
            stacks.get(((entry.key >> 32) as usize).wrapping_sub(1))
        });
        let name = |entry: &Entry| {
            Some(functions.get((entry.key as u32 as usize).wrapping_sub(1))?.name.replace(';', ","))
        };
        let mut names: Vec<_> = callers.take(1000).filter_map(name).collect();
        names.reverse();
        format!("{} {}\n", names.join(";"), entry.count)
    };
    let mut lines: Vec<_> = busiest.iter().take(MOST_STACKS).map(line).collect();
    lines.sort();
    lines.concat()
}
