//! Finds the survivors that no test could kill, since they optimise to the same code as the original.
//!
//! Each function is optimised by itself, so a mutant stays if only the present callers hide it.

use super::engine::{Engine, Trials};
use crate::failure::{Failure, Result};
use crate::llvm::{Module, Opcode, Position, Value};
use crate::mutate::building::builder::{self, Goal, Units};
use crate::mutate::building::listing;
use crate::mutate::building::placement::TrialId;
use crate::mutate::outcome::Outcome;
use crate::mutate::source::outline::Form;
use crate::run::pool;
use std::collections::{BTreeMap, BTreeSet, HashMap};

const COPY: &str = "errflow.copy.";
const PASSES: &str = "function(simplifycfg,sroa,lower-expect,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,\
                      jump-threading,correlated-propagation,reassociate,loop(loop-rotate,indvars,loop-deletion),gvn,sccp,bdce,\
                      instcombine<no-verify-fixpoint>,dse,adce,simplifycfg<hoist-common-insts;sink-common-insts>,\
                      instcombine<no-verify-fixpoint>),strip";

/// Gives each read of the variable that chooses the mutant.
fn switch_reads(module: &Module) -> Vec<Value> {
    let variable = module.globals().into_iter().find(|global| global.name().ends_with("errflow_mutant"));
    variable.into_iter().flat_map(Value::users).filter(|user| user.is(Opcode::LLVMLoad)).collect()
}

/// Says for each of `open` that the module holds whether all its functions come out as without it.
fn compare(module: &Module, open: &Trials) -> Result<BTreeMap<TrialId, bool>> {
    let mut switches: HashMap<Value, BTreeSet<usize>> = HashMap::new();
    for read in switch_reads(module) {
        let tests = read.users().into_iter().filter(|user| user.is(Opcode::LLVMICmp));
        let numbers = tests.filter_map(|test| Some(test.operand(1).as_integer()? as usize));
        let numbers =
            numbers.filter(|number| number.checked_sub(1).is_some_and(|id| open.contains(&TrialId(id))));
        numbers.for_each(|number| _ = switches.entry(read.block().function()).or_default().insert(number));
    }
    // Each copy then starts from less.
    let (mutated, others): (Vec<_>, Vec<_>) =
        module.definitions().into_iter().partition(|function| switches.contains_key(function));
    others.into_iter().for_each(Value::keep_unoptimised);
    module.run_passes("function(sroa,early-cse)").map_err(Failure::subject)?;
    mutated.into_iter().for_each(Value::keep_unoptimised);
    // LLVM's C interface cannot clone a function, but its inliner can.
    let (mut copies, mut numbers) = (Vec::new(), HashMap::new());
    for (index, (&function, mutants)) in switches.iter().enumerate() {
        let stand_in = module.declare(&format!("errflow.again.{index}"), function.signature());
        for call in function.users().into_iter().filter(|user| user.is_call() && user.callee() == function) {
            if call.block().function() == function {
                call.set_operand(call.operands().len() - 1, stand_in);
            }
        }
        for &number in [0].iter().chain(mutants) {
            let call = module.add_forwarder(&format!("{COPY}{index}.{number}"), function);
            call.add_attribute(Position::Function, "alwaysinline", 0);
            numbers.insert(call.block().function(), number);
            copies.extend(number.checked_sub(1).map(|id| (index, TrialId(id))));
        }
    }
    module.run_passes("always-inline").map_err(Failure::subject)?;
    let mut inlined = BTreeSet::new();
    for read in switch_reads(module) {
        if let Some(&number) = numbers.get(&read.block().function()) {
            inlined.insert(read.block().function().name());
            read.replace_with(read.ty().integer(number as u64));
        }
    }
    module.run_passes(PASSES).map_err(Failure::subject)?;
    let hashes: HashMap<_, _> =
        listing::items(&module.text()).into_iter().map(|item| (item.name, item.hash)).collect();
    let mut verdicts = BTreeMap::new();
    for (index, id) in copies {
        let [original, mutant] = [0, id.number()].map(|number| format!("{COPY}{index}.{number}"));
        *verdicts.entry(id).or_insert(true) &=
            inlined.contains(&mutant) && hashes.get(&original) == hashes.get(&mutant);
    }
    Ok(verdicts)
}

/// A mutant of a header must be the same in every unit that has its function.
pub fn equivalent(engine: &Engine, survivors: impl Iterator<Item = (TrialId, Outcome)>) -> Result<Trials> {
    let can_check = |&(id, outcome): &(TrialId, Outcome)| {
        let (trial, outline) = (&engine.trials[id], engine.outline(id));
        let is_element =
            trial.placement.slot.is_some_and(|slot| matches!(outline.anchors[slot].form, Form::Element(..)));
        let start = trial.edit.range.start;
        let is_small = outline.function_around(start).is_some()
            && !outline.is_large_at(start, outcome != Outcome::NotExecuted);
        trial.placement.can_switch() && !is_element && is_small
    };
    let (mut open, mut same, mut done) =
        (Trials::from_iter(survivors.filter(can_check).map(|(id, _)| id)), Trials::new(), Units::new());
    loop {
        let next = |&id: &TrialId| engine.outline(id).units.iter().copied().find(|unit| !done.contains(unit));
        let units: Units = open.iter().filter_map(next).collect();
        if units.is_empty() {
            return Ok(&open & &same);
        }
        let (compiled, _) = engine.switch("optimising the survivors", &units, Goal::Bitcode, &mut open)?;
        let files = Vec::from_iter(compiled.objects.values());
        let check = |file: &&std::path::PathBuf| compare(&builder::read_bitcode(file)?, &open);
        for (id, is_same) in
            pool::map("optimising the survivors", engine.builder.jobs(), &files, check)?.into_iter().flatten()
        {
            _ = if is_same { same.insert(id) } else { open.remove(&id) };
        }
        done.extend(units);
    }
}
