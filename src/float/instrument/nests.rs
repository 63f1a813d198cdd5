//! Looks for stale shadows once before a nest of loops, where the nest would look at the same ones many times.
//!
//! A nest that only computes and stores reals of one type cannot make a shadow stale. So it gets a copy whose
//! loads leave the check plane alone, and that copy runs if the runtime finds nothing stale in what they will read.
//!
//! ```text
//! if (the work is worth it && is_fresh(a, …) && is_fresh(b, …)) copy(); else nest();
//! ```

use super::number::precision;
use super::operation::is_math_call;
use super::runtime;
use super::spans::{self, Counter, Reader, Term};
use crate::llvm::flow::{self, Dominance};
use crate::llvm::{Block, Builder, IntPredicate::*, Module, Opcode::*, Type, Value};
use std::collections::HashSet;
use std::rc::Rc;

/// The runtime is asked only for this many loads, and for this many for each number that it must look at.
const LEAST_LOADS: u64 = 1 << 15;
const LEAST_REUSE: u64 = 16;
/// A nest with more instructions than this is not worth the time to compile a copy.
const LARGEST: usize = 1000;

/// This is a load that reads the same numbers in each round of some loop around it.
struct Reread {
    load: Value,
    base: Value,
    distance: Rc<Term>,
    /// Those of the loops around it.
    counters: Vec<Counter>,
}

/// A nest is a loop with those inside it, and the loads that a copy of it would leave unchecked.
struct Nest {
    /// The one block that enters it.
    entry: Block,
    blocks: Vec<Block>,
    rereads: Vec<Reread>,
}

/// The loops of one function.
struct Loops<'a> {
    module: &'a Module,
    order: Vec<Block>,
    bodies: Vec<HashSet<Block>>,
    dominance: Dominance,
}

fn is_whole_real(access: Value, ty: Type, module: &Module) -> bool {
    let is_scalar = ty.lanes().is_none() && precision(ty).is_some_and(|precision| precision.bytes() <= 8);
    is_scalar && u64::from(access.alignment()) >= module.size_of(ty)
}

/// Whether an instruction runs no code of the program's, and writes to memory only if it is a store.
pub fn is_plain(instruction: Value) -> bool {
    const PURE: &str = "llvm.fmuladd.* llvm.fabs.* llvm.abs.* llvm.smin.* llvm.smax.* llvm.assume";
    match instruction.opcode() {
        Some(LLVMCall) => {
            let takes_pointer = instruction.arguments().iter().any(|value| value.ty().is_plain_pointer());
            instruction.calls(PURE)
                || is_math_call(instruction) && !instruction.callee().is_defined() && !takes_pointer
        }
        Some(LLVMLoad | LLVMStore) => instruction.is_ordinary_access(),
        opcode => !matches!(
            opcode,
            Some(LLVMInvoke | LLVMCallBr | LLVMIndirectBr | LLVMAlloca | LLVMVAArg | LLVMFence)
                | Some(LLVMAtomicRMW | LLVMAtomicCmpXchg)
        ),
    }
}

impl Loops<'_> {
    fn blocks<'b>(&'b self, body: &'b HashSet<Block>) -> impl Iterator<Item = Block> + 'b {
        self.order.iter().copied().filter(|block| body.contains(block))
    }

    /// Gives the counters of the loops around the reader's block, if it runs in each round of them and none is left early.
    fn counters_around(&self, reader: &Reader) -> Option<Vec<(Block, Counter)>> {
        let mut block = reader.at;
        let is_around = |body: &&HashSet<Block>| body.contains(&block) && body.is_subset(reader.nest);
        let mut around = Vec::from_iter(self.bodies.iter().filter(is_around));
        around.sort_by_key(|body| body.len());
        let counter = |body: &HashSet<Block>| {
            let header = self.blocks(body).next().filter(|&header| header != block)?;
            let goes_on = |&other: &Block| {
                let successors = other.successors();
                (other == header || successors.iter().all(|next| body.contains(next)))
                    && (!successors.contains(&header) || self.dominance.holds(block, other))
            };
            body.iter().all(goes_on).then_some(())?;
            block = header;
            Some((header, reader.counter(header)?))
        };
        around.into_iter().map(counter).collect()
    }

    fn nest(&self, body: &HashSet<Block>, private: &HashSet<Value>) -> Option<Nest> {
        let blocks = Vec::from_iter(self.blocks(body));
        let instructions = Vec::from_iter(blocks.iter().flat_map(|block| block.instructions()));
        let stays_inside = |value: Value| value.users().iter().all(|user| body.contains(&user.block()));
        let can_be_copied = instructions.iter().all(|&value| is_plain(value) && stays_inside(value));
        (can_be_copied && instructions.len() <= LARGEST).then_some(())?;
        let jumps = blocks.iter().flat_map(|&block| block.predecessors());
        let [entry] = Vec::from_iter(jumps.filter(|from| !body.contains(from)))[..] else { return None };
        entry.terminator().is(LLVMBr).then_some(())?;

        let reread = |&load: &Value| {
            let (ty, pointer) = load.is(LLVMLoad).then(|| (load.ty(), load.operand(0)))?;
            let keeps_fresh =
                |&store: &Value| store.operand(0).ty() == ty && is_whole_real(store, ty, self.module);
            (is_whole_real(load, ty, self.module) && !private.contains(&pointer)).then_some(())?;
            instructions.iter().filter(|store| store.is(LLVMStore)).all(keeps_fresh).then_some(())?;
            let reader = Reader { module: self.module, nest: body, loops: &self.bodies, at: load.block() };
            let (base, distance) = reader.address(pointer)?;
            let (headers, counters): (Vec<_>, Vec<_>) = self.counters_around(&reader)?.into_iter().unzip();
            let is_reread = headers.len() > 1 && headers.iter().any(|&header| !distance.follows(header));
            is_reread.then_some(Reread { load, base, distance, counters })
        };
        let rereads = Vec::from_iter(instructions.iter().filter_map(reread));
        (!rereads.is_empty()).then_some(Nest { entry, blocks, rereads })
    }
}

impl Nest {
    /// Emits whether the copy is to run. `None` if it never would be worth it.
    fn test(&self, module: &Module, b: &Builder) -> Option<Value> {
        let (word, no) = (module.context.int(64), module.context.int(1).zero());
        let add = |x, y| b.binary(LLVMAdd, x, y);
        let times = |reread: &Reread| {
            reread
                .counters
                .iter()
                .fold(word.integer(1u8), |product, counter| b.mul(product, counter.rounds(b)))
        };
        let loads = self.rereads.iter().map(times).reduce(add)?;
        let is_long = Some(b.icmp(LLVMIntSGE, loads, word.integer(LEAST_LOADS))).filter(|&it| it != no)?;

        let fork = b.fork(is_long, false);
        let array = |reread: &Reread| (reread.base, reread.load.ty());
        let mut seen = HashSet::new();
        let stretch = |(base, ty): (Value, Type)| {
            let same = self.rereads.iter().filter(|&reread| array(reread) == (base, ty));
            let [first, last] = spans::hull(b, same.map(|reread| reread.distance.span(b)));
            let steps = b.binary(LLVMUDiv, b.binary(LLVMSub, last, first), word.integer(module.size_of(ty)));
            let start = add(b.cast(LLVMPtrToInt, b.freeze(base), word), first);
            (start, add(steps, word.integer(1u8)), ty)
        };
        let stretches =
            Vec::from_iter(self.rereads.iter().map(array).filter(|&it| seen.insert(it)).map(stretch));
        let numbers = stretches.iter().map(|&(_, count, _)| count).reduce(add)?;
        let mut is_fresh = b.icmp(LLVMIntULE, numbers, b.binary(LLVMUDiv, loads, word.integer(LEAST_REUSE)));
        for (start, count, ty) in stretches {
            let fork = b.fork(is_fresh, false);
            let code = module.context.int(32).integer(precision(ty)? as u32);
            let answer = b.call(runtime::declare(module, "is_fresh"), &[start, count, code]);
            is_fresh = b.join(fork, &[b.resize_integer(answer, 1)], &[no])[0];
        }
        Some(b.join(fork, &[is_fresh], &[no])[0])
    }
}

/// Copies the nests that gain by it, and gives the loads that need no check. `private` pointers never need one.
pub fn copy(module: &Module, private: &HashSet<Value>) -> HashSet<Value> {
    let (b, mut unchecked) = (Builder::new(module), HashSet::new());
    for function in module.definitions() {
        let order = flow::order(function);
        let (bodies, dominance) = (flow::loops(&order), Dominance::new(&order));
        let loops = Loops { module, order, bodies, dominance };
        let (mut taken, mut nests) = (HashSet::new(), Vec::new());
        // Outer loops come first.
        for body in &loops.bodies {
            let is_open = body.is_disjoint(&taken) && flow::has_inner(&loops.bodies, body);
            if let Some(nest) = is_open.then(|| loops.nest(body, private)).flatten() {
                taken.extend(body);
                nests.push(nest);
            }
        }
        // One nest may lead straight into the next, whose test must then come after both of its versions.
        let gates = Vec::from_iter(nests.iter().map(|nest| b.split_edge(nest.entry, nest.blocks[0])));
        for (nest, gate) in nests.iter().zip(gates) {
            b.go_before(gate.terminator());
            if let Some(test) = nest.test(module, &b) {
                let copies = b.copy_loop(&nest.blocks, test);
                unchecked.extend(nest.rereads.iter().map(|reread| copies[&reread.load]));
            }
        }
    }
    unchecked
}
