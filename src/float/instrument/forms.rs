//! Works out, before a module is changed, which calls may be outputs and how their numbers are computed.

use super::number::{holds_numbers, precision};
use super::operation::{Operation, is_math_call};
use super::prepare::is_fence;
use super::purpose::same;
use super::rust;
use crate::float::site::Form;
use crate::llvm::effects::{Effect, MathFunction, Model, plain_name};
use crate::llvm::{Module, Opcode::*, Value};
use std::collections::{HashMap, HashSet};

/// How many instructions to look at for one argument.
const MOST_STEPS: usize = 200;

fn effect_of(call: Value) -> Option<Effect> {
    Effect::of(plain_name(&call.callee_name()?), None)
}

fn takes_numbers(call: Value) -> bool {
    call.is_call()
        && !call.calls("llvm.*")
        && !is_math_call(call)
        && call.arguments().iter().any(|argument| holds_numbers(argument.ty()))
}

pub fn may_be_output(call: Value) -> bool {
    takes_numbers(call) && !call.callee().is_defined() && !holds_numbers(call.ty())
        || matches!(effect_of(call), Some(Effect::PrintList | Effect::InsertComplex { .. }))
        || matches!(effect_of(call), Some(Effect::Write { .. } | Effect::WriteParts | Effect::WriteMessage))
        || call.calls("errflow_mark_output errflow_mark_format*")
        || rust::starts_formatting(call)
        || call.is_call() && rust::names_formatter(call)
}

pub fn printers(module: &Module) -> HashSet<Value> {
    let prints = |function: &Value| function.instructions().into_iter().any(may_be_output);
    let mut open: Vec<_> = module.definitions().into_iter().filter(prints).collect();
    let mut printers: HashSet<_> = open.iter().copied().collect();
    while let Some(function) = open.pop() {
        let callers =
            function.users().into_iter().filter(|user| user.is_call()).map(|call| call.block().function());
        open.extend(callers.filter(|&caller| printers.insert(caller)));
    }
    printers
}

/// The forms are numbered as the runtime numbers an output's values.
pub fn of_calls(module: &Module) -> HashMap<Value, Vec<Form>> {
    let forms = |call: Value| {
        let (signature, mut arguments) = (call.called_signature(), call.arguments());
        if call.calls("errflow_mark_format*") {
            return (call, Vec::new());
        } else if signature.is_variadic() {
            arguments.drain(..signature.parameter_count());
        } else {
            arguments.retain(|argument| holds_numbers(argument.ty()));
        }
        (call, arguments.into_iter().map(|argument| form(argument, &mut HashSet::new())).collect())
    };
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    let instructions: Vec<_> = instructions.collect();
    instructions
        .iter()
        .copied()
        .filter(|&call| {
            takes_numbers(call)
                || effect_of(call) == Some(Effect::PrintList)
                || call.calls("errflow_mark_format*")
        })
        .map(forms)
        .chain(of_items(&instructions))
        .collect()
}

/// Fortran and Rust have an instruction for each item of an output list. An item's form is the last of as
/// many as there are items up to it.
fn of_items(instructions: &[Value]) -> Vec<(Value, Vec<Form>)> {
    let mut counts = HashMap::new();
    let item = |&instruction: &Value| {
        let list = match instruction.calls("_FortranAioOutput*") {
            true => (instruction.operand(0), None),
            false if !instruction.is_call() && rust::names_formatter(instruction) => (
                instruction.block().function(),
                instruction.locations().last().map(|place| (place.line, place.column)),
            ),
            false => return None,
        };
        let count: &mut usize = counts.entry(list).or_default();
        let mut forms = vec![Form::Unknown; std::mem::replace(count, *count + 1)];
        let reals = instruction.operands().into_iter().filter(|operand| holds_numbers(operand.ty()));
        forms.push(reals.map(|real| form(real, &mut HashSet::new())).max().unwrap_or_default());
        Some((instruction, forms))
    };
    instructions.iter().filter_map(item).collect()
}

fn is_literal(value: Value) -> bool {
    value.is_constant() || is_fence(value) && value.operand(0).is_constant()
}

/// Whether a subtraction has the shape of `f(x) - 1`, `f(x) - f(y)`, `(x + 1) - 1` or `(x + y) - y`.
pub fn cancels(sum: Value) -> bool {
    if Operation::of(sum) != Some(Operation::Subtract) || precision(sum.ty()).is_none() {
        return false;
    }
    let function = |value: Value| {
        value.callee_name().filter(|name| {
            MathFunction::named(name).is_some_and(|found| matches!(found.model, Model::Real(_)))
        })
    };
    let [x, y] = [0, 1].map(|index| sum.operand(index));
    [(x, y), (y, x)].into_iter().any(|(whole, part)| match Operation::of(whole) {
        Some(Operation::Add | Operation::Subtract) => {
            let is_part = |term: Value| same(term, part) || is_literal(term) && is_literal(part);
            is_part(whole.operand(0)) || is_part(whole.operand(1))
        }
        _ => function(whole).is_some_and(|name| is_literal(part) || function(part) == Some(name)),
    })
}

fn is_difference(value: Value) -> bool {
    match Operation::of(value) {
        Some(Operation::Subtract) => !cancels(value),
        Some(Operation::Divide | Operation::Widen | Operation::Narrow) => is_difference(value.operand(0)),
        _ => value.calls("llvm.fmuladd*") && value.arguments().iter().any(|factor| factor.is(LLVMFNeg)),
    }
}

fn form(value: Value, seen: &mut HashSet<Value>) -> Form {
    // A loop's own value adds nothing to what its other parts show.
    if precision(value.ty()).is_none() || value.is_constant() || !seen.insert(value) {
        return Form::Exact;
    }
    if seen.len() > MOST_STEPS {
        return Form::Unknown;
    }
    let mut of = |parts: &[Value]| parts.iter().map(|&part| form(part, seen)).max().unwrap_or_default();
    let is_size_of_difference = |sizes: &[Value]| sizes.iter().all(|&size| is_difference(size));
    let operands = if value.is_call() {
        value.arguments()
    } else {
        value.opcode().map_or(Vec::new(), |_| value.operands())
    };
    let name = value.callee_name().unwrap_or_default();
    match (Operation::of(value), MathFunction::named(&name).map(|found| found.name), &operands[..]) {
        (Some(Operation::FromInteger { .. }), ..) => Form::Exact,
        _ if cancels(value) => Form::Cancellation,
        (_, Some("fabs" | "hypot" | "cabs"), sizes) if is_size_of_difference(sizes) => Form::Distance,
        (Some(Operation::Multiply), _, &[x, y, ..]) | (_, Some("multiply-add" | "fma"), &[x, y, ..])
            if same(x, y) && is_difference(x) =>
        {
            Form::Distance
        }
        (_, Some("pow"), &[x, power]) if is_difference(x) && power.as_real() == Some(2.0) => Form::Distance,
        (Some(Operation::Widen | Operation::Narrow | Operation::Negate), _, parts) => of(parts),
        (Some(Operation::Divide), _, parts) => of(&parts[..1]).max(Form::Unknown),
        // What is subtracted from, or put through a function, is no longer a distance.
        (Some(Operation::Subtract), _, parts) => cancellation_in(of(parts)),
        (Some(_), _, parts) => of(parts).max(Form::Unknown),
        (_, Some(function), parts)
            if function == "sqrt" || function.contains("max") || function.ends_with("add") =>
        {
            of(parts).max(Form::Unknown)
        }
        (_, Some(_), parts) => cancellation_in(of(parts)),
        _ if is_fence(value) => of(&operands),
        _ if value.is_call() && value.callee().is_function() && value.callee().is_defined() => {
            let returns = value.callee().instructions().into_iter().filter(|last| last.is(LLVMRet));
            of(&returns.flat_map(Value::operands).collect::<Vec<_>>())
        }
        (.., parts) => match value.opcode() {
            // This is how a program spells `fabs` for itself.
            Some(LLVMPHI | LLVMSelect)
                if parts.iter().any(|part| part.is(LLVMFNeg) && is_difference(part.operand(0))) =>
            {
                Form::Distance
            }
            Some(LLVMPHI | LLVMSelect | LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector) => {
                of(parts)
            }
            _ => Form::Unknown,
        },
    }
}

fn cancellation_in(parts: Form) -> Form {
    if parts == Form::Cancellation { parts } else { Form::Unknown }
}
