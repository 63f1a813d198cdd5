//! Lets a loop be vectorised although it checks each quotient, comparison or conversion.
//!
//! The vectoriser takes a call under a condition only if it has no pointer among its arguments, and names a
//! variant for masked vectors. So in a plain innermost loop the runtime gets its numbers in registers, and each
//! such entry point gets a variant that calls it for the lanes that are set.

use super::emitter::Emitter;
use super::nests::is_plain;
use super::number::Number;
use super::runtime;
use crate::float::abi::{Precision, Verdict};
use crate::llvm::{Block, Builder, Module, Opcode::*, Position, TypeKind, Value, flow};
use std::collections::{HashMap, HashSet};

/// A shadow is a `double`, and so many fit in a register of AVX2.
const LANES: u32 = 4;
const VARIANTS: &str = "vector-function-abi-variant";

/// This knows the loops of a function that the vectoriser may take.
#[derive(Default)]
pub struct Widening {
    /// For each instruction of such a loop, the first one after the loop.
    exits: HashMap<Value, Value>,
    /// The decisions in those loops, each with its site, the stack slot that counts it, and its loop's exit.
    counted: Vec<[Value; 3]>,
}

/// Gives the one edge by which a loop is left, if it is innermost and plain.
fn exit_of(body: &HashSet<Block>, loops: &[HashSet<Block>]) -> Option<[Block; 2]> {
    let edges = body.iter().flat_map(|&from| from.successors().into_iter().map(move |to| [from, to]));
    let [exit] = Vec::from_iter(edges.filter(|[_, to]| !body.contains(to)))[..] else { return None };
    let is_innermost = loops.iter().all(|other| other.len() >= body.len() || !other.is_subset(body));
    (is_innermost && body.iter().all(|block| block.instructions().all(is_plain))).then_some(exit)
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

impl Widening {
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

/// Defines the variant of an entry point whose first two parameters are the same in all lanes.
fn add_variant(module: &Module, scalar: Value, name: &str, like: Value) {
    let widened = |(index, parameter): (usize, Value)| match index {
        0 | 1 => parameter.ty(),
        _ => parameter.ty().vector(LANES),
    };
    let mut types = Vec::from_iter(scalar.parameters().into_iter().enumerate().map(widened));
    types.push(module.context.int(1).vector(LANES));
    let result = scalar.signature().result();
    let is_void = result.kind() == TypeKind::LLVMVoidTypeKind;
    let wide = if is_void { result } else { result.vector(LANES) };
    let end = module.define(name, wide.function(&types));
    let (b, variant) = (Builder::new(module), end.block().function());
    module.keep_for_optimiser(variant);
    ["target-cpu", "target-features"].iter().for_each(|key| variant.set(key, &like.setting(key)));
    variant.add_attribute(Position::Function, "nounwind", 0);

    b.go_before(end);
    let mut parameters = variant.parameters();
    let mask = parameters.pop().expect("the mask comes last");
    let any = b.fork(mask, true);
    let lane = |(index, is_set): (usize, Value)| {
        let fork = b.fork(is_set, false);
        let argument = |&value: &Value| b.lanes(value).get(index).copied().unwrap_or(value);
        let answer = b.call(scalar, &Vec::from_iter(parameters.iter().map(argument)));
        let answers = Vec::from_iter((!is_void).then_some(answer));
        b.join(fork, &answers, &Vec::from_iter(answers.iter().map(|_| result.zero())))
    };
    let answers = Vec::from_iter(b.lanes(mask).into_iter().enumerate().flat_map(lane));
    if is_void {
        b.join(any, &[], &[]);
    } else {
        end.set_operand(0, b.join(any, &[b.gather(wide, &answers)], &[wide.zero()])[0]);
    }
}

impl Emitter<'_> {
    /// Whether the instruction being visited is in such a loop, and these numbers fit in registers.
    pub fn may_widen(&self, numbers: &[Number]) -> bool {
        let fits = |x: &Number| x.native.ty().lanes().is_none() && x.precision() != Precision::Extended;
        self.widening.exits.contains_key(&self.current) && numbers.iter().all(fits)
    }

    /// Calls an entry point that takes its numbers in registers. `details` has up to 16 bits.
    pub fn ask_in_loop(&self, name: &str, site: Value, details: u32, numbers: &[Number]) -> Value {
        let precisions = numbers.iter().rev().fold(0, |all, number| all << 2 | number.precision() as u32);
        let mut arguments = vec![
            self.b.cast(LLVMPtrToInt, site, self.context.int(64)),
            self.word(precisions << 16 | details),
        ];
        arguments.extend(numbers.iter().flat_map(|&x| [self.widened(x.native), self.error(x)]));
        let (module, scalar) = (self.unit.module, runtime::declare(self.unit.module, name));
        // Vectors are passed by the rules of the caller's target, which may differ within a module.
        let target = self.function.setting("target-cpu") + &self.function.setting("target-features");
        let variant = format!("{}.{:x}", scalar.name(), xxhash_rust::xxh3::xxh3_64(target.as_bytes()));
        if module.function(&variant).is_none() {
            add_variant(module, scalar, &variant, self.function);
        }
        let (call, lanewise) = (self.b.call(scalar, &arguments), "v".repeat(2 * numbers.len()));
        call.set(VARIANTS, &format!("_ZGV_LLVM_M{LANES}uu{lanewise}_{}({variant})", scalar.name()));
        call
    }

    /// Records that the program has come to a decision. A loop only counts that, and tells it when it ends.
    pub fn reach_decision(&mut self, site: Value) {
        let Some(&exit) = self.widening.exits.get(&self.current) else {
            return self.reach(site, Verdict::Checked);
        };
        let (b, word) = (&self.b, self.context.int(64));
        let resume = b.go_before(self.function.entry().start());
        let slot = b.stack_slot(word);
        b.store(word.zero(), slot, 8);
        b.go_before(resume);
        b.store(b.binary(LLVMAdd, b.load(word, slot, 8), word.integer(1u8)), slot, 8);
        self.widening.counted.push([site, slot, exit]);
    }

    pub fn close_counts(&self) {
        let (b, word) = (&self.b, self.context.int(64));
        for &[site, slot, exit] in &self.widening.counted {
            b.go_before(exit);
            let fork = b.fork(b.not(b.equal(b.load(word, slot, 8), word.zero())), false);
            self.reach(site, Verdict::Checked);
            b.join(fork, &[], &[]);
        }
    }
}
