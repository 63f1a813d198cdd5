//! Inserts instructions, and branches, in the middle of existing code.

use super::{Block, Context, IntPredicate, Module, Opcode, Opcode::*, RealPredicate, Type, Value};
use llvm_sys::{core::*, prelude::*};
use std::{cell::Cell, ffi::c_char, ptr::null_mut};

const UNNAMED: *const c_char = c"".as_ptr();

/// A builder inserts instructions before a position that it remembers.
pub struct Builder<'a> {
    pub(super) raw: LLVMBuilderRef,
    pub(super) module: &'a Module,
    before: Cell<Value>,
}

/// A fork is an `if` without an `else` whose body is being built.
pub struct Fork {
    head: Block,
    body_end: Value,
    resume: Value,
}

macro_rules! binary {
    ($($name:ident $opcode:ident),*) => {$(
        pub fn $name(&self, x: Value, y: Value) -> Value {
            self.binary($opcode, x, y)
        }
    )*};
}

impl<'a> Builder<'a> {
    pub fn new(module: &'a Module) -> Self {
        Self {
            raw: ffi!(LLVMCreateBuilderInContext(module.context.0)),
            module,
            before: Cell::new(Value(null_mut())),
        }
    }

    pub fn context(&self) -> Context {
        self.module.context
    }

    /// Gives the instruction before which new code goes.
    pub(super) fn position(&self) -> Value {
        self.before.get()
    }

    /// New code goes before `instruction`. Returns the earlier position.
    pub fn go_before(&self, instruction: Value) -> Value {
        if !instruction.0.is_null() {
            ffi!(LLVMPositionBuilderBeforeInstrAndDbgRecords(self.raw, instruction.0));
        }
        self.before.replace(instruction)
    }

    binary!(fadd LLVMFAdd, fsub LLVMFSub, fmul LLVMFMul, fdiv LLVMFDiv, mul LLVMMul);
    binary!(and LLVMAnd, or LLVMOr, xor LLVMXor, shl LLVMShl, lshr LLVMLShr);

    pub fn binary(&self, opcode: Opcode, x: Value, y: Value) -> Value {
        Value(ffi!(LLVMBuildBinOp(self.raw, opcode, x.0, y.0, UNNAMED)))
    }

    pub fn fneg(&self, x: Value) -> Value {
        Value(ffi!(LLVMBuildFNeg(self.raw, x.0, UNNAMED)))
    }

    pub fn fabs(&self, x: Value) -> Value {
        self.intrinsic("llvm.fabs", &[x.ty()], &[x])
    }

    pub fn fcmp(&self, predicate: RealPredicate, x: Value, y: Value) -> Value {
        Value(ffi!(LLVMBuildFCmp(self.raw, predicate, x.0, y.0, UNNAMED)))
    }

    pub fn icmp(&self, predicate: IntPredicate, x: Value, y: Value) -> Value {
        Value(ffi!(LLVMBuildICmp(self.raw, predicate, x.0, y.0, UNNAMED)))
    }

    pub fn equal(&self, x: Value, y: Value) -> Value {
        self.icmp(IntPredicate::LLVMIntEQ, x, y)
    }

    /// Gives some fixed value in place of an undefined one.
    pub fn freeze(&self, x: Value) -> Value {
        Value(ffi!(LLVMBuildFreeze(self.raw, x.0, UNNAMED)))
    }

    pub fn not(&self, x: Value) -> Value {
        Value(ffi!(LLVMBuildNot(self.raw, x.0, UNNAMED)))
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        Value(ffi!(LLVMBuildSelect(self.raw, condition.0, then.0, otherwise.0, UNNAMED)))
    }

    pub fn cast(&self, opcode: Opcode, x: Value, ty: Type) -> Value {
        Value(ffi!(LLVMBuildCast(self.raw, opcode, x.0, ty.0, UNNAMED)))
    }

    pub fn bitcast(&self, x: Value, ty: Type) -> Value {
        self.cast(LLVMBitCast, x, ty)
    }

    /// Widens or narrows each lane to another floating-point type.
    pub fn resize_real(&self, x: Value, scalar: Type) -> Value {
        Value(ffi!(LLVMBuildFPCast(self.raw, x.0, x.ty().with_scalar(scalar).0, UNNAMED)))
    }

    /// Truncates each lane, or extends it with zeros.
    pub fn resize_integer(&self, x: Value, bits: u32) -> Value {
        let ty = x.ty().with_scalar(self.context().int(bits));
        Value(ffi!(LLVMBuildIntCast2(self.raw, x.0, ty.0, 0, UNNAMED)))
    }

    pub fn field(&self, aggregate: Value, index: u32) -> Value {
        Value(ffi!(LLVMBuildExtractValue(self.raw, aggregate.0, index, UNNAMED)))
    }

    pub fn with_field(&self, aggregate: Value, field: Value, index: u32) -> Value {
        Value(ffi!(LLVMBuildInsertValue(self.raw, aggregate.0, field.0, index, UNNAMED)))
    }

    pub fn lane(&self, vector: Value, index: Value) -> Value {
        Value(ffi!(LLVMBuildExtractElement(self.raw, vector.0, index.0, UNNAMED)))
    }

    pub fn with_lane(&self, vector: Value, lane: Value, index: Value) -> Value {
        Value(ffi!(LLVMBuildInsertElement(self.raw, vector.0, lane.0, index.0, UNNAMED)))
    }

    /// The lanes of a vector, or a scalar by itself.
    pub fn lanes(&self, x: Value) -> Vec<Value> {
        let lane = |index: u32| self.lane(x, self.context().int(32).integer(index));
        x.ty().lanes().map_or(vec![x], |lanes| (0..lanes).map(lane).collect())
    }

    /// Undoes [`Self::lanes`], for a value with as many lanes as `like`.
    pub fn gather(&self, like: Type, lanes: &[Value]) -> Value {
        if like.lanes().is_none() {
            return lanes[0];
        }
        lanes.iter().zip(0u32..).fold(like.with_scalar(lanes[0].ty()).zero(), |vector, (&lane, index)| {
            self.with_lane(vector, lane, self.context().int(32).integer(index))
        })
    }

    /// Gives the pointer stored at `address` if `status` is zero, and a null pointer otherwise.
    pub fn load_if_zero(&self, status: Value, address: Value) -> Value {
        let stored = self.load(address.ty(), address, 1);
        self.select(self.equal(status, status.ty().zero()), stored, stored.ty().zero())
    }

    /// Shuffles `x` and `y` as `shuffle` does its own operands.
    pub fn shuffle_like(&self, shuffle: Value, x: Value, y: Value) -> Value {
        let index =
            |lane| self.context().int(32).integer(ffi!(LLVMGetMaskValue(shuffle.0, lane)).max(0) as u32);
        let mask: Vec<_> = (0..ffi!(LLVMGetNumMaskElements(shuffle.0))).map(index).collect();
        Value(ffi!(LLVMBuildShuffleVector(self.raw, x.0, y.0, Value::vector(&mask).0, UNNAMED)))
    }

    pub fn stack_slot(&self, ty: Type) -> Value {
        let slot = ffi!(LLVMBuildAlloca(self.raw, ty.0, UNNAMED));
        ffi!(LLVMSetAlignment(slot, 16));
        Value(slot)
    }

    pub fn load(&self, ty: Type, pointer: Value, alignment: u32) -> Value {
        let load = ffi!(LLVMBuildLoad2(self.raw, ty.0, pointer.0, UNNAMED));
        ffi!(LLVMSetAlignment(load, alignment));
        Value(load)
    }

    pub fn store(&self, value: Value, pointer: Value, alignment: u32) -> Value {
        let store = ffi!(LLVMBuildStore(self.raw, value.0, pointer.0));
        ffi!(LLVMSetAlignment(store, alignment));
        Value(store)
    }

    pub fn move_bytes(&self, to: Value, from: Value, length: Value) -> Value {
        Value(ffi!(LLVMBuildMemMove(self.raw, to.0, 1, from.0, 1, length.0)))
    }

    pub fn zero_bytes(&self, to: Value, length: Value) -> Value {
        Value(ffi!(LLVMBuildMemSet(self.raw, to.0, self.context().int(8).zero().0, length.0, 1)))
    }

    pub fn index(&self, ty: Type, pointer: Value, indices: &[Value]) -> Value {
        let (start, count) = (indices.as_ptr().cast_mut().cast(), indices.len() as u32);
        Value(ffi!(LLVMBuildInBoundsGEP2(self.raw, ty.0, pointer.0, start, count, UNNAMED)))
    }

    pub fn offset(&self, pointer: Value, bytes: u64) -> Value {
        match bytes {
            0 => pointer,
            _ => self.index(self.context().int(8), pointer, &[self.context().int(64).integer(bytes)]),
        }
    }

    /// A select that stays one. The back end would make a branch of it, and spill all that is live around that.
    pub fn select_evenly(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        let chosen = self.select(condition, then, otherwise);
        if chosen.is(llvm_sys::LLVMOpcode::LLVMSelect) {
            chosen.set_metadata("unpredictable", self.context().metadata_node(&[]));
        }
        chosen
    }

    pub fn phi(&self, ty: Type) -> Value {
        Value(ffi!(LLVMBuildPhi(self.raw, ty.0, UNNAMED)))
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let (start, count) = (arguments.as_ptr().cast_mut().cast(), arguments.len() as u32);
        let call = ffi!(LLVMBuildCall2(self.raw, function.signature().0, function.0, start, count, UNNAMED));
        ffi!(LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(function.0)));
        Value(call)
    }

    /// Does what `instruction` does, to other operands.
    pub fn repeat(&self, instruction: Value, operands: &[Value]) -> Value {
        let copy = Value(ffi!(LLVMInstructionClone(instruction.0)));
        operands.iter().enumerate().for_each(|(index, &operand)| copy.set_operand(index, operand));
        ffi!(LLVMInsertIntoBuilder(self.raw, copy.0));
        copy
    }

    /// `overloads` are the types that the intrinsic's full name spells out.
    pub fn intrinsic(&self, name: &str, overloads: &[Type], arguments: &[Value]) -> Value {
        let id = ffi!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        let types = overloads.as_ptr().cast_mut().cast();
        let function = ffi!(LLVMGetIntrinsicDeclaration(self.module.raw, id, types, overloads.len()));
        self.call(Value(function), arguments)
    }

    pub(super) fn block_before(&self, block: Block) -> Block {
        Block(ffi!(LLVMInsertBasicBlockInContext(self.context().0, block.0, UNNAMED)))
    }

    /// Moves what precedes the position to a new block, which it returns without a terminator.
    ///
    /// A block thus stays with its terminator, and the phis that name it stay right.
    fn split(&self) -> Block {
        let tail = self.before.get().block();
        let head = self.block_before(tail);
        let moved: Vec<_> = tail.instructions().take_while(|&other| other != self.before.get()).collect();
        // A builder without a source location leaves those of the instructions alone.
        let mover = Self::new(self.module);
        let append = |instruction: Value, block: Block| {
            ffi!(LLVMPositionBuilderAtEnd(mover.raw, block.0));
            ffi!(LLVMInsertIntoBuilder(mover.raw, instruction.0));
        };
        // With the terminator in place, LLVM would rename the block in its successors' phis too.
        let terminator = tail.terminator();
        ffi!(LLVMInstructionRemoveFromParent(terminator.0));
        ffi!(LLVMReplaceAllUsesWith(LLVMBasicBlockAsValue(tail.0), LLVMBasicBlockAsValue(head.0)));
        append(terminator, tail);
        for instruction in moved {
            ffi!(LLVMInstructionRemoveFromParent(instruction.0));
            append(instruction, head);
        }
        head
    }

    /// Code from here to [`Self::join`] runs only if `condition` holds in some lane.
    pub fn fork(&self, mut condition: Value, rare: bool) -> Fork {
        // Programs may compute with lanes that they never set, and a branch on one is undefined.
        condition = self.freeze(condition);
        if condition.ty().lanes().is_some() {
            condition = self.intrinsic("llvm.vector.reduce.or", &[condition.ty()], &[condition]);
        }
        let resume = self.before.get();
        let (head, tail) = (self.split(), resume.block());
        let body = self.block_before(tail);
        ffi!(LLVMPositionBuilderAtEnd(self.raw, head.0));
        let branch = Value(ffi!(LLVMBuildCondBr(self.raw, condition.0, body.0, tail.0)));
        if rare {
            let [taken, skipped] = [1u32, 1 << 20].map(|weight| self.context().int(32).integer(weight));
            let weights = [self.context().metadata_text("branch_weights"), taken, skipped];
            branch.set_metadata("prof", self.context().metadata_node(&weights));
        }
        ffi!(LLVMPositionBuilderAtEnd(self.raw, body.0));
        let body_end = Value(ffi!(LLVMBuildBr(self.raw, tail.0)));
        self.go_before(body_end);
        Fork { head, body_end, resume }
    }

    /// Gives `then` if the fork's body ran, and `otherwise` if not.
    pub fn join(&self, fork: Fork, then: &[Value], otherwise: &[Value]) -> Vec<Value> {
        self.go_before(fork.resume);
        let merge = |(&then, &otherwise): (&Value, &Value)| {
            let phi = self.phi(then.ty());
            phi.add_incoming(then, fork.body_end.block());
            phi.add_incoming(otherwise, fork.head);
            phi
        };
        then.iter().zip(otherwise).map(merge).collect()
    }

    /// Gives each `invoke` a block of its own to return to.
    pub fn separate_returns(&self, function: Value) {
        // They are picked first, since the work frees phis.
        let mut invokes = function.instructions();
        invokes.retain(|instruction| instruction.is(llvm_sys::LLVMOpcode::LLVMInvoke));
        for invoke in invokes {
            self.split_edge(invoke.block(), invoke.block().successors()[0]);
            self.go_before(invoke);
        }
    }

    /// Puts a block that only jumps on the one edge from `from` to `to`, and gives it.
    pub fn split_edge(&self, from: Block, to: Block) -> Block {
        let (between, terminator) = (self.block_before(to), from.terminator());
        ffi!(LLVMPositionBuilderAtEnd(self.raw, between.0));
        let location = ffi!(llvm_sys::debuginfo::LLVMInstructionGetDebugLoc(terminator.0));
        ffi!(LLVMSetCurrentDebugLocation2(self.raw, location));
        ffi!(LLVMBuildBr(self.raw, to.0));
        for (_, index) in from.successors().into_iter().zip(0..).filter(|&(next, _)| next == to) {
            ffi!(LLVMSetSuccessor(terminator.0, index, between.0));
        }
        for old in to.phis() {
            self.go_before(old);
            let new = self.phi(old.ty());
            for (value, block) in old.incoming() {
                new.add_incoming(value, if block == from { between } else { block });
            }
            old.replace_with(new);
            old.erase();
        }
        between
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        ffi!(LLVMDisposeBuilder(self.raw));
    }
}
