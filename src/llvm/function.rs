//! Functions, their blocks, and the attributes of functions and calls.

use super::{Linkage, Opcode::*, Type, Value, list, text};
use llvm_sys::{core::*, prelude::*};

/// A block is a handle to a basic block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block(pub(super) LLVMBasicBlockRef);

impl Block {
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        list(ffi!(LLVMGetFirstInstruction(self.0)), LLVMGetNextInstruction).map(Value)
    }

    pub fn phis(self) -> Vec<Value> {
        self.instructions().take_while(|instruction| instruction.is(LLVMPHI)).collect()
    }

    /// The first instruction before which ordinary code may go.
    pub fn start(self) -> Value {
        let ordinary = |instruction: &Value| !matches!(instruction.opcode(), Some(LLVMPHI | LLVMLandingPad));
        self.instructions().find(ordinary).unwrap_or_else(|| self.terminator())
    }

    pub fn terminator(self) -> Value {
        Value(ffi!(LLVMGetBasicBlockTerminator(self.0)))
    }

    pub fn successors(self) -> Vec<Self> {
        let terminator = self.terminator().0;
        (0..ffi!(LLVMGetNumSuccessors(terminator)))
            .map(|index| Self(ffi!(LLVMGetSuccessor(terminator, index))))
            .collect()
    }

    /// Gives one block for each edge that leads here.
    pub fn predecessors(self) -> Vec<Self> {
        let users = Value(ffi!(LLVMBasicBlockAsValue(self.0))).users();
        users.into_iter().filter(|user| user.opcode().is_some()).map(Value::block).collect()
    }

    pub fn function(self) -> Value {
        Value(ffi!(LLVMGetBasicBlockParent(self.0)))
    }
}

/// A position says which part of a function or a call an attribute is about.
#[derive(Clone, Copy)]
pub enum Position {
    Function,
    Result,
    Parameter(usize),
}

impl Position {
    fn index(self) -> u32 {
        match self {
            Self::Function => llvm_sys::LLVMAttributeFunctionIndex,
            Self::Result => llvm_sys::LLVMAttributeReturnIndex,
            Self::Parameter(index) => index as u32 + 1,
        }
    }
}

fn attribute_kind(name: &str) -> u32 {
    ffi!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}

impl Value {
    pub fn is_defined(self) -> bool {
        ffi!(LLVMIsDeclaration(self.0)) == 0
    }

    pub fn linkage(self) -> Linkage {
        ffi!(LLVMGetLinkage(self.0))
    }

    pub fn set_linkage(self, linkage: Linkage) {
        ffi!(LLVMSetLinkage(self.0, linkage));
    }

    /// Puts a constant just before a function's first instruction.
    pub fn set_prefix(self, data: Self) {
        ffi!(LLVMSetPrefixData(self.0, data.0));
    }

    /// Has a function save each register that it changes, so that its callers need not.
    pub fn preserve_all_registers(self) {
        ffi!(LLVMSetFunctionCallConv(self.0, llvm_sys::LLVMCallConv::LLVMPreserveAllCallConv as u32));
        // The back end would clear the upper halves of the vector registers on the way out.
        self.set("target-features", &(self.setting("target-features") + ",-vzeroupper"));
    }

    pub fn hide(self) {
        ffi!(LLVMSetVisibility(self.0, llvm_sys::LLVMVisibility::LLVMHiddenVisibility));
    }

    pub fn signature(self) -> Type {
        Type(ffi!(LLVMGlobalGetValueType(self.0)))
    }

    pub fn parameters(self) -> Vec<Self> {
        list(ffi!(LLVMGetFirstParam(self.0)), LLVMGetNextParam).map(Self).collect()
    }

    /// `None` unless this is a parameter.
    pub fn parameter_of(self) -> Option<Self> {
        Self::present(ffi!(LLVMIsAArgument(self.0)))
            .map(|parameter| Self(ffi!(LLVMGetParamParent(parameter.0))))
    }

    pub fn entry(self) -> Block {
        Block(ffi!(LLVMGetEntryBasicBlock(self.0)))
    }

    pub fn instructions(self) -> Vec<Self> {
        let blocks = list(ffi!(LLVMGetFirstBasicBlock(self.0)), LLVMGetNextBasicBlock);
        blocks.flat_map(|block| Block(block).instructions()).collect()
    }

    fn attribute(self, position: Position, name: &str) -> LLVMAttributeRef {
        let get = if self.is_call() { LLVMGetCallSiteEnumAttribute } else { LLVMGetEnumAttributeAtIndex };
        ffi!(get(self.0, position.index(), attribute_kind(name)))
    }

    /// Whether a function or a call has an attribute.
    pub fn has_attribute(self, position: Position, name: &str) -> bool {
        !self.attribute(position, name).is_null()
    }

    /// The type of a struct that a function or a call passes as a copy on the stack.
    pub fn copied_type(self, parameter: usize) -> Option<Type> {
        let attribute = self.attribute(Position::Parameter(parameter), "byval");
        (!attribute.is_null()).then(|| Type(ffi!(LLVMGetTypeAttributeValue(attribute))))
    }

    /// The size of what a function or a call takes by a C++ reference.
    pub fn referred_size(self, parameter: usize) -> Option<u64> {
        let attribute = self.attribute(Position::Parameter(parameter), "dereferenceable");
        (!attribute.is_null()).then(|| ffi!(LLVMGetEnumAttributeValue(attribute)))
    }

    pub fn add_attribute(self, position: Position, name: &str, value: u64) {
        let attribute = ffi!(LLVMCreateEnumAttribute(self.ty().context().0, attribute_kind(name), value));
        let add = if self.is_call() { LLVMAddCallSiteAttribute } else { LLVMAddAttributeAtIndex };
        ffi!(add(self.0, position.index(), attribute));
    }

    /// Removes an attribute from a function or a call.
    pub fn remove_attribute(self, name: &str) {
        let remove =
            if self.is_call() { LLVMRemoveCallSiteEnumAttribute } else { LLVMRemoveEnumAttributeAtIndex };
        ffi!(remove(self.0, Position::Function.index(), attribute_kind(name)));
    }

    /// Keeps a function from being inlined or optimised.
    pub fn keep_unoptimised(self) {
        self.remove_attribute("alwaysinline");
        ["noinline", "optnone"].iter().for_each(|name| self.add_attribute(Position::Function, name, 0));
    }

    /// Gives a function's string attribute, which is empty if it is not set.
    pub fn setting(self, key: &str) -> String {
        let index = Position::Function.index();
        let attribute =
            ffi!(LLVMGetStringAttributeAtIndex(self.0, index, key.as_ptr().cast(), key.len() as u32));
        if attribute.is_null() {
            return String::new();
        }
        let mut length = 0;
        let start = ffi!(LLVMGetStringAttributeValue(attribute, &mut length));
        text(start, length as usize)
    }

    /// Sets a string attribute of a function or a call.
    pub fn set(self, key: &str, value: &str) {
        let [(key, key_length), (value, length)] =
            [key, value].map(|text| (text.as_ptr().cast(), text.len() as u32));
        let attribute =
            ffi!(LLVMCreateStringAttribute(self.ty().context().0, key, key_length, value, length));
        let add = if self.is_call() { LLVMAddCallSiteAttribute } else { LLVMAddAttributeAtIndex };
        ffi!(add(self.0, Position::Function.index(), attribute));
    }
}
