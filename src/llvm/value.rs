//! Constants and instructions.

use super::effects::is_among;
use super::{AtomicOperation, Block, Opcode, Opcode::*, RealPredicate, Type, list, text};
use llvm_sys::{core::*, prelude::*};

/// A value is a handle to an instruction, a constant, a parameter, a global or metadata.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(pub(super) LLVMValueRef);

impl Value {
    pub(super) fn present(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    fn is_a(self, test: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef) -> bool {
        !ffi!(test(self.0)).is_null()
    }

    pub fn vector(lanes: &[Self]) -> Self {
        Self(ffi!(LLVMConstVector(lanes.as_ptr().cast_mut().cast(), lanes.len() as u32)))
    }

    pub fn ty(self) -> Type {
        Type(ffi!(LLVMTypeOf(self.0)))
    }

    pub fn name(self) -> String {
        let mut length = 0;
        let start = ffi!(LLVMGetValueName2(self.0, &mut length));
        text(start, length)
    }

    pub fn is_constant(self) -> bool {
        ffi!(LLVMIsConstant(self.0)) != 0
    }

    /// All bits are zero.
    pub fn is_zero(self) -> bool {
        ffi!(LLVMIsNull(self.0)) != 0
    }

    pub fn is_function(self) -> bool {
        self.is_a(LLVMIsAFunction)
    }

    pub fn is_assembly(self) -> bool {
        self.is_a(LLVMIsAInlineAsm)
    }

    /// The text of inline assembly.
    pub fn assembly(self) -> String {
        let mut length = 0;
        let start = ffi!(LLVMGetInlineAsmAsmString(self.0, &mut length));
        text(start, length)
    }

    pub fn is_constant_global(self) -> bool {
        self.is_a(LLVMIsAGlobalVariable) && ffi!(LLVMIsGlobalConstant(self.0)) != 0
    }

    /// Does nothing unless it is a constant global.
    pub fn make_writable(self) {
        if self.is_constant_global() {
            ffi!(LLVMSetGlobalConstant(self.0, 0));
        }
    }

    /// `None` unless this is a global variable that is defined here.
    pub fn initialiser(self) -> Option<Self> {
        self.is_a(LLVMIsAGlobalVariable).then(|| Self::present(ffi!(LLVMGetInitializer(self.0))))?
    }

    pub fn set_initialiser(self, contents: Self) {
        ffi!(LLVMSetInitializer(self.0, contents.0));
    }

    /// Whether a global is one piece of ordinary memory: not one for each thread, nor in a section of its own.
    pub fn is_ordinary_global(self) -> bool {
        ffi!(
            LLVMIsThreadLocal(self.0) == 0 && LLVMGetSection(self.0).as_ref().is_none_or(|&first| first == 0)
        )
    }

    /// The text of a string literal.
    pub fn as_text(self) -> Option<String> {
        let contents = self.initialiser().filter(|contents| contents.is_a(LLVMIsAConstantDataArray))?;
        let mut length = 0;
        let start = (contents.ty().field(0).int_bits() == Some(8))
            .then(|| ffi!(LLVMGetAsString(contents.0, &mut length)))?;
        Some(text(start, length).trim_end_matches('\0').into())
    }

    pub fn as_integer(self) -> Option<u64> {
        let fits = self.is_a(LLVMIsAConstantInt) && self.ty().int_bits().is_some_and(|bits| bits <= 64);
        fits.then(|| ffi!(LLVMConstIntGetZExtValue(self.0)))
    }

    pub fn as_real(self) -> Option<f64> {
        self.is_a(LLVMIsAConstantFP).then(|| ffi!(LLVMConstRealGetDouble(self.0, &mut 0)))
    }

    /// `None` unless this is an instruction.
    pub fn opcode(self) -> Option<Opcode> {
        self.is_a(LLVMIsAInstruction).then(|| ffi!(LLVMGetInstructionOpcode(self.0)))
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    /// An instruction or a constant expression that indexes from its first operand.
    pub fn is_indexing(self) -> bool {
        self.is(LLVMGetElementPtr)
            || self.is_a(LLVMIsAConstantExpr) && ffi!(LLVMGetConstOpcode(self.0)) == LLVMGetElementPtr
    }

    pub fn operand(self, index: usize) -> Self {
        Self(ffi!(LLVMGetOperand(self.0, index as u32)))
    }

    /// Leaves out the empty operands that metadata may have.
    pub fn operands(self) -> Vec<Self> {
        let count = ffi!(LLVMGetNumOperands(self.0)) as u32;
        (0..count).filter_map(|index| Self::present(ffi!(LLVMGetOperand(self.0, index)))).collect()
    }

    pub fn set_operand(self, index: usize, value: Self) {
        ffi!(LLVMSetOperand(self.0, index as u32, value.0));
    }

    pub fn users(self) -> Vec<Self> {
        list(ffi!(LLVMGetFirstUse(self.0)), LLVMGetNextUse)
            .map(|used| Self(ffi!(LLVMGetUser(used))))
            .collect()
    }

    pub fn replace_with(self, other: Self) {
        ffi!(LLVMReplaceAllUsesWith(self.0, other.0));
    }

    pub fn erase(self) {
        ffi!(LLVMInstructionEraseFromParent(self.0));
    }

    pub fn block(self) -> Block {
        Block(ffi!(LLVMGetInstructionParent(self.0)))
    }

    pub fn next(self) -> Option<Self> {
        Self::present(ffi!(LLVMGetNextInstruction(self.0)))
    }

    pub fn previous(self) -> Option<Self> {
        Self::present(ffi!(LLVMGetPreviousInstruction(self.0)))
    }

    /// The first instruction before which this one's result can be used.
    pub fn continuation(self) -> Self {
        match self.next() {
            Some(next) if !self.is(LLVMPHI) => next,
            Some(_) => self.block().start(),
            None => self.block().successors()[0].start(),
        }
    }

    pub fn is_call(self) -> bool {
        matches!(self.opcode(), Some(LLVMCall | LLVMInvoke))
    }

    pub fn is_forced_tail_call(self) -> bool {
        self.is(LLVMCall)
            && ffi!(LLVMGetTailCallKind(self.0)) == llvm_sys::LLVMTailCallKind::LLVMTailCallKindMustTail
    }

    pub fn callee(self) -> Self {
        Self(ffi!(LLVMGetCalledValue(self.0)))
    }

    /// `None` unless this is a direct call.
    pub fn callee_name(self) -> Option<String> {
        (self.is_call() && self.callee().is_function()).then(|| self.callee().name())
    }

    /// Whether this calls a function whose name is among `patterns`, as [`is_among`] takes them.
    pub fn calls(self, patterns: &str) -> bool {
        self.callee_name().is_some_and(|name| is_among(&name, patterns))
    }

    pub fn called_signature(self) -> Type {
        Type(ffi!(LLVMGetCalledFunctionType(self.0)))
    }

    pub fn arguments(self) -> Vec<Self> {
        (0..ffi!(LLVMGetNumArgOperands(self.0)) as usize).map(|index| self.operand(index)).collect()
    }

    pub fn incoming(self) -> Vec<(Self, Block)> {
        let edge = |index| (self.operand(index as usize), Block(ffi!(LLVMGetIncomingBlock(self.0, index))));
        (0..ffi!(LLVMCountIncoming(self.0))).map(edge).collect()
    }

    pub fn add_incoming(self, mut value: Self, mut block: Block) {
        ffi!(LLVMAddIncoming(self.0, &mut value.0, &mut block.0, 1));
    }

    /// What a conditional branch or a switch tests.
    pub fn condition(self) -> Option<Self> {
        match self.opcode()? {
            LLVMBr if ffi!(LLVMIsConditional(self.0)) != 0 => Some(Self(ffi!(LLVMGetCondition(self.0)))),
            LLVMSwitch => Some(self.operand(0)),
            _ => None,
        }
    }

    /// Where a conditional branch or a switch goes if its condition is this constant.
    pub fn destination_for(self, constant: Self) -> Block {
        let successors = self.block().successors();
        let is_case = |&index: &usize| ffi!(LLVMGetSwitchCaseValue(self.0, index as u32)) == constant.0;
        successors[if self.is(LLVMBr) {
            constant.is_zero().into()
        } else {
            (1..successors.len()).find(is_case).unwrap_or(0)
        }]
    }

    /// A switch's cases, in the order of its successors after the first.
    pub fn cases(self) -> Vec<Self> {
        (1..ffi!(LLVMGetNumSuccessors(self.0)))
            .map(|index| Self(ffi!(LLVMGetSwitchCaseValue(self.0, index))))
            .collect()
    }

    pub fn int_predicate(self) -> super::IntPredicate {
        ffi!(LLVMGetICmpPredicate(self.0))
    }

    /// Whether an integer comparison is `==` or `!=`.
    pub fn is_equality(self) -> bool {
        matches!(self.int_predicate(), super::IntPredicate::LLVMIntEQ | super::IntPredicate::LLVMIntNE)
    }

    pub fn real_predicate(self) -> RealPredicate {
        ffi!(LLVMGetFCmpPredicate(self.0))
    }

    pub fn atomic_operation(self) -> AtomicOperation {
        ffi!(LLVMGetAtomicRMWBinOp(self.0))
    }

    /// Whether the back end may fuse this operation with another.
    pub fn may_contract(self) -> bool {
        ffi!(
            LLVMCanValueUseFastMathFlags(self.0) != 0
                && LLVMGetFastMathFlags(self.0) & llvm_sys::LLVMFastMathAllowContract != 0
        )
    }

    /// The path of an `extractvalue` or an `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        ffi!(std::slice::from_raw_parts(LLVMGetIndices(self.0), LLVMGetNumIndices(self.0) as usize)).to_vec()
    }

    pub fn allocated_type(self) -> Type {
        Type(ffi!(LLVMGetAllocatedType(self.0)))
    }

    pub fn indexed_type(self) -> Type {
        Type(ffi!(LLVMGetGEPSourceElementType(self.0)))
    }

    pub fn set_alignment(self, bytes: u32) {
        ffi!(LLVMSetAlignment(self.0, bytes));
    }

    pub fn alignment(self) -> u32 {
        ffi!(LLVMGetAlignment(self.0))
    }

    pub fn align_to_at_least(self, bytes: u32) {
        ffi!(LLVMSetAlignment(self.0, self.alignment().max(bytes)));
    }

    /// Whether a load or a store is neither volatile nor atomic.
    pub fn is_ordinary_access(self) -> bool {
        let unordered = llvm_sys::LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic;
        ffi!(LLVMGetVolatile(self.0) == 0 && LLVMGetOrdering(self.0) == unordered)
    }

    pub fn make_volatile(self) {
        ffi!(LLVMSetVolatile(self.0, 1));
    }

    fn metadata_kind(self, kind: &str) -> u32 {
        ffi!(LLVMGetMDKindIDInContext(self.ty().context().0, kind.as_ptr().cast(), kind.len() as u32))
    }

    pub fn metadata(self, kind: &str) -> Option<Self> {
        Self::present(ffi!(LLVMGetMetadata(self.0, self.metadata_kind(kind))))
    }

    pub fn set_metadata(self, kind: &str, node: Self) {
        ffi!(LLVMSetMetadata(self.0, self.metadata_kind(kind), node.0));
    }

    /// Empty unless this is a metadata string.
    pub fn metadata_text(self) -> String {
        let mut length = 0;
        let start = ffi!(LLVMGetMDString(self.0, &mut length));
        text(start, length as usize)
    }
}
