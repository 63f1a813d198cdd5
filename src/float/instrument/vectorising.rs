//! Lets a loop be vectorised although it checks each quotient, comparison or conversion.
//!
//! The vectoriser takes a call under a condition only if it has no pointer among its arguments, and names a
//! variant for masked vectors. So in a plain innermost loop the runtime gets its numbers in registers, and each
//! such entry point gets a variant that calls it for the lanes that are set. A trace's steps have variants too.

use super::emitter::Emitter;
use super::nests::is_plain;
use super::number::{Number, fields};
use crate::float::abi::{Check, LANES, Precision, Verdict};
use crate::llvm::{Block, Builder, Module, Opcode::*, Position, Type, Value, flow};
use std::collections::{HashMap, HashSet};

/// No check has more.
const MOST_NUMBERS: usize = 3;
const TARGET: [&str; 2] = ["target-cpu", "target-features"];
const VARIANTS: &str = "vector-function-abi-variant";

/// This knows the loops of a function that the vectoriser may take.
#[derive(Default)]
pub struct Vectorising {
    /// For each instruction of such a loop, the first one after the loop.
    exits: HashMap<Value, Value>,
    /// The decisions in those loops, each with its site, the stack slot that counts it, and its loop's exit.
    counted: Vec<[Value; 3]>,
}

/// Gives the one edge by which a loop is left, if it is innermost and plain.
fn exit_of(body: &HashSet<Block>, loops: &[HashSet<Block>]) -> Option<[Block; 2]> {
    let edges = body.iter().flat_map(|&from| from.successors().into_iter().map(move |to| [from, to]));
    let [exit] = Vec::from_iter(edges.filter(|[_, to]| !body.contains(to)))[..] else { return None };
    (!flow::has_inner(loops, body) && body.iter().all(|block| block.instructions().all(is_plain)))
        .then_some(exit)
}

/// Puts a block between such a loop and another that it leads straight into, for what is to run once after the first.
pub fn separate_exits(module: &Module) {
    for function in module.definitions() {
        let loops = flow::loops(&flow::order(function));
        let enters =
            |[from, to]: &[Block; 2]| loops.iter().any(|next| next.contains(to) && !next.contains(from));
        for [from, to] in Vec::from_iter(loops.iter().filter_map(|body| exit_of(body, &loops)).filter(enters))
        {
            Builder::new(module).split_edge(from, to);
        }
    }
}

impl Vectorising {
    pub fn of(loops: &[HashSet<Block>]) -> Self {
        let mut exits = HashMap::new();
        for body in loops {
            if let Some([_, exit]) = exit_of(body, loops) {
                exits.extend(body.iter().flat_map(|block| block.instructions()).map(|it| (it, exit.start())));
            }
        }
        Self { exits, counted: Vec::new() }
    }
}

/// A body emits a function's code from its parameters and its mask, and gives its result if it has one.
pub trait Body: FnOnce(&Builder, &[Value], Value) -> Option<Value> {}
impl<T: FnOnce(&Builder, &[Value], Value) -> Option<Value>> Body for T {}

/// Names a variant for masked vectors of the entry point that `call` calls, whose first `uniform` arguments are the
/// same in all lanes.
pub fn offer_variant(module: &Module, call: Value, uniform: usize, body: impl Body) {
    let (scalar, caller, context) = (call.callee(), call.block().function(), module.context);
    // Vectors are passed by the rules of the caller's target, which may differ within a module.
    let target = xxhash_rust::xxh3::xxh3_64(TARGET.map(|key| caller.setting(key)).concat().as_bytes());
    let (name, varying) = (format!("{}.{target:x}", scalar.name()), call.arguments().len() - uniform);
    let kinds = "u".repeat(uniform) + &"v".repeat(varying);
    call.set(VARIANTS, &format!("_ZGV_LLVM_M{LANES}{kinds}_{}({name})", scalar.name()));
    if module.function(&name).is_some() {
        return;
    }
    let wide = |ty: Type| ty.vector(LANES as u32);
    let mut types = Vec::from_iter(call.arguments().into_iter().map(Value::ty).chain([context.int(1)]));
    types[uniform..].iter_mut().for_each(|ty| *ty = wide(*ty));
    let result = match call.ty() {
        ty if ty == context.void() => ty,
        ty if ty.field_count() == 0 => wide(ty),
        ty => context.structure(&Vec::from_iter(fields(ty).map(|(_, field)| wide(field)))),
    };
    define(module, &name, result.function(&types), caller, body);
}

/// Defines a function for the target of `like`. Its last parameter is a mask.
fn define(module: &Module, name: &str, signature: Type, like: Value, body: impl Body) -> Value {
    let end = module.define(name, signature);
    let (b, function) = (Builder::new(module), end.block().function());
    module.keep_for_optimiser(function);
    TARGET.iter().for_each(|key| function.set(key, &like.setting(key)));
    ["nounwind", "noinline"].iter().for_each(|name| function.add_attribute(Position::Function, name, 0));
    b.go_before(end);
    let mut parameters = function.parameters();
    let mask = parameters.pop().expect("the mask comes last");
    body(&b, &parameters, mask).into_iter().for_each(|answer| end.set_operand(0, answer));
    function
}

/// Emits what `ask` does only if a lane of `condition` is set. Otherwise its answer is zero.
fn only_if(b: &Builder, condition: Value, is_rare: bool, ask: impl FnOnce() -> Value) -> Option<Value> {
    let fork = b.fork(condition, is_rare);
    let answer = Some(ask()).filter(|answer| answer.ty() != b.context().void());
    b.join(fork, answer.as_slice(), answer.map(|answer| answer.ty().zero()).as_slice()).pop()
}

/// Emits a call of `scalar` for each lane that is set, in the variant whose mask this is.
///
/// As a rule none is. So the variant leaves the loop's values in their registers, and only a second function, which
/// makes the calls, has to save them.
fn call_in_lanes(module: &Module, b: &Builder, scalar: Value, mask: Value) -> Option<Value> {
    let variant = mask.parameter_of()?;
    let each =
        define(module, &(variant.name() + ".each"), variant.signature(), variant, |b, parameters, mask| {
            let lane = |(index, is_set): (usize, Value)| {
                let argument = |&value: &Value| b.lanes(value).get(index).copied().unwrap_or(value);
                only_if(b, is_set, false, || b.call(scalar, &Vec::from_iter(parameters.iter().map(argument))))
            };
            let answers = Vec::from_iter(b.lanes(mask).into_iter().enumerate().filter_map(lane));
            (!answers.is_empty()).then(|| b.gather(mask.ty(), &answers))
        });
    [variant, each].into_iter().for_each(Value::preserve_all_registers);
    only_if(b, mask, true, || b.call(each, &variant.parameters()))
}

impl Emitter<'_> {
    /// Whether the instruction being visited is in such a loop, and these numbers fit in registers.
    pub fn may_vectorise(&self, numbers: &[Number]) -> bool {
        let fits = |x: &Number| x.native.ty().lanes().is_none() && x.precision() != Precision::Extended;
        self.vectorising.exits.contains_key(&self.current) && numbers.iter().all(fits)
    }

    /// A trace must tell a check in a header who has called it, which it cannot do lane by lane.
    pub fn may_ask_in_loop(&self, numbers: &[Number]) -> bool {
        self.may_vectorise(numbers) && self.way_into_header(None).is_none()
    }

    /// Has the runtime make a check, with the numbers in registers. `details` has up to 16 bits.
    pub fn ask_in_loop(&self, check: Check, site: Value, details: u32, numbers: &[Number]) -> Value {
        let (b, module, is_traced) = (&self.b, self.unit.module, self.unit.options.traced);
        let precisions = numbers.iter().rev().fold(0, |all, number| all << 2 | number.precision() as u32);
        let code = self.word((check as u32) << 24 | precisions << 16 | details);
        let mut arguments = vec![b.cast(LLVMPtrToInt, site, self.context.int(64)), code];
        arguments.extend(numbers.iter().flat_map(|&x| [self.widened(x.native), self.error(x)]));
        if is_traced {
            arguments.resize(2 + 2 * MOST_NUMBERS, self.context.double().zero());
            arguments.extend(numbers.iter().flat_map(|x| x.provenance).flatten());
            arguments.resize(2 + 4 * MOST_NUMBERS, self.size(0));
        }
        let name = match check {
            _ if is_traced => "traced_in_loop",
            Check::Quotient => "quotient_in_loop",
            Check::Compare => "compare_in_loop",
            Check::Convert => "convert_in_loop",
        };
        let call = self.runtime(name, &arguments);
        offer_variant(module, call, 2, |b, _, mask| call_in_lanes(module, b, call.callee(), mask));
        if is_traced && check == Check::Compare {
            b.cast(LLVMFPToSI, call, self.context.int(32))
        } else {
            call
        }
    }

    /// Records that the program has come to a decision. A loop only counts that, and tells it when it ends.
    pub fn reach_decision(&mut self, site: Value) {
        let Some(&exit) = self.vectorising.exits.get(&self.current) else {
            return self.reach(site, Verdict::Checked);
        };
        let (b, word) = (&self.b, self.context.int(64));
        let resume = b.go_before(self.function.entry().start());
        let slot = b.stack_slot(word);
        b.store(word.zero(), slot, 8);
        b.go_before(resume);
        b.store(b.binary(LLVMAdd, b.load(word, slot, 8), word.integer(1u8)), slot, 8);
        self.vectorising.counted.push([site, slot, exit]);
    }

    pub fn close_counts(&self) {
        let (b, word) = (&self.b, self.context.int(64));
        for &[site, slot, exit] in &self.vectorising.counted {
            b.go_before(exit);
            let fork = b.fork(b.not(b.equal(b.load(word, slot, 8), word.zero())), false);
            self.reach(site, Verdict::Checked);
            b.join(fork, &[], &[]);
        }
    }
}
