//! A bitcode file in memory, and the context that makes its types and metadata.

use super::{Library, Linkage, Type, Value, list};
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::transforms::pass_builder::*;
use llvm_sys::{bit_writer::*, core::*, error::*, ir_reader::*, prelude::*, target::*, target_machine::*};
use std::ffi::{CStr, CString, c_char};
use std::ptr::null_mut;

pub fn version(_: Library) -> String {
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    ffi!(LLVMGetVersion(&mut major, &mut minor, &mut patch));
    format!("{major}.{minor}.{patch}")
}

fn take_message(message: *mut c_char) -> String {
    let text = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
    ffi!(LLVMDisposeMessage(message));
    text
}

fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

/// A context owns the types, constants and metadata of a module.
#[derive(Clone, Copy)]
pub struct Context(pub(super) LLVMContextRef);

impl Context {
    pub fn void(self) -> Type {
        Type(ffi!(LLVMVoidTypeInContext(self.0)))
    }

    pub fn int(self, bits: u32) -> Type {
        Type(ffi!(LLVMIntTypeInContext(self.0, bits)))
    }

    pub fn double(self) -> Type {
        Type(ffi!(LLVMDoubleTypeInContext(self.0)))
    }

    /// `float`, `double` or `long double`, by the bytes that it takes.
    pub fn real_of_size(self, bytes: u64) -> Type {
        match bytes {
            4 => Type(ffi!(LLVMFloatTypeInContext(self.0))),
            8 => self.double(),
            _ => Type(ffi!(LLVMX86FP80TypeInContext(self.0))),
        }
    }

    pub fn quad(self) -> Type {
        Type(ffi!(LLVMFP128TypeInContext(self.0)))
    }

    pub fn pointer(self) -> Type {
        Type(ffi!(LLVMPointerTypeInContext(self.0, 0)))
    }

    pub fn structure(self, fields: &[Type]) -> Type {
        Type(ffi!(LLVMStructTypeInContext(self.0, fields.as_ptr().cast_mut().cast(), fields.len() as u32, 0)))
    }

    pub fn constant_structure(self, fields: &[Value]) -> Value {
        Value(ffi!(LLVMConstStructInContext(
            self.0,
            fields.as_ptr().cast_mut().cast(),
            fields.len() as u32,
            0
        )))
    }

    pub fn bytes(self, bytes: &[u8]) -> Value {
        Value(ffi!(LLVMConstStringInContext2(self.0, bytes.as_ptr().cast(), bytes.len(), 1)))
    }

    pub fn metadata_text(self, text: &str) -> Value {
        let text = ffi!(LLVMMDStringInContext2(self.0, text.as_ptr().cast(), text.len()));
        Value(ffi!(LLVMMetadataAsValue(self.0, text)))
    }

    pub fn metadata_node(self, operands: &[Value]) -> Value {
        let mut operands: Vec<_> = operands.iter().map(|value| ffi!(LLVMValueAsMetadata(value.0))).collect();
        let node = ffi!(LLVMMDNodeInContext2(self.0, operands.as_mut_ptr(), operands.len()));
        Value(ffi!(LLVMMetadataAsValue(self.0, node)))
    }
}

/// A module is the IR of one translation unit.
pub struct Module {
    pub(super) raw: LLVMModuleRef,
    pub context: Context,
}

impl Module {
    pub fn parse(_: Library, bitcode: &[u8]) -> Result<Self, String> {
        let mut module = Self { raw: null_mut(), context: Context(ffi!(LLVMContextCreate())) };
        module.raw = module.read(bitcode)?;
        Ok(module)
    }

    /// Makes another module, which this one's context owns too.
    fn read(&self, bitcode: &[u8]) -> Result<LLVMModuleRef, String> {
        let buffer = ffi!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
            bitcode.as_ptr().cast(),
            bitcode.len(),
            c"".as_ptr()
        ));
        let (mut raw, mut message) = (null_mut(), null_mut());
        let failed = ffi!(LLVMParseIRInContext2(self.context.0, buffer, &mut raw, &mut message)) != 0;
        ffi!(LLVMDisposeMemoryBuffer(buffer));
        if failed { Err(take_message(message)) } else { Ok(raw) }
    }

    /// Copies in those definitions of a library that this module uses. `prepare` sees each function first.
    pub fn take_from(&self, library: &[u8], prepare: impl Fn(Value)) -> Result<(), String> {
        let library = std::mem::ManuallyDrop::new(Self { raw: self.read(library)?, context: self.context });
        library.definitions().into_iter().for_each(prepare);
        for value in library.definitions().into_iter().chain(library.globals()) {
            if value.is_defined() && value.linkage() == Linkage::LLVMExternalLinkage {
                value.set_linkage(Linkage::LLVMLinkOnceODRLinkage);
            }
        }
        let failed = ffi!(llvm_sys::linker::LLVMLinkModules2(self.raw, library.raw)) != 0;
        if failed { Err("its symbols clash with the program's".into()) } else { Ok(()) }
    }

    pub fn bitcode(&self) -> Vec<u8> {
        let buffer = ffi!(LLVMWriteBitcodeToMemoryBuffer(self.raw));
        let bytes =
            ffi!(std::slice::from_raw_parts(LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer)));
        let bytes = bytes.to_vec();
        ffi!(LLVMDisposeMemoryBuffer(buffer));
        bytes
    }

    /// The module in LLVM's assembly language.
    pub fn text(&self) -> String {
        take_message(ffi!(LLVMPrintModuleToString(self.raw)))
    }

    /// Adds a function that passes its parameters to `callee` and returns the result. Gives that call.
    pub fn add_forwarder(&self, name: &str, callee: Value) -> Value {
        let (signature, function) = (callee.signature(), self.declare(name, callee.signature()));
        let builder = ffi!(LLVMCreateBuilderInContext(self.context.0));
        ffi!(LLVMPositionBuilderAtEnd(
            builder,
            LLVMAppendBasicBlockInContext(self.context.0, function.0, c"".as_ptr())
        ));
        let mut arguments: Vec<_> = function.parameters().iter().map(|parameter| parameter.0).collect();
        let (count, arguments) = (arguments.len() as u32, arguments.as_mut_ptr());
        let call = ffi!(LLVMBuildCall2(builder, signature.0, callee.0, arguments, count, c"".as_ptr()));
        match signature.result().kind() {
            super::TypeKind::LLVMVoidTypeKind => ffi!(LLVMBuildRetVoid(builder)),
            _ => ffi!(LLVMBuildRet(builder, call)),
        };
        ffi!(LLVMDisposeBuilder(builder));
        Value(call)
    }

    pub fn verify(&self) -> Result<(), String> {
        let mut message = null_mut();
        let action = LLVMVerifierFailureAction::LLVMReturnStatusAction;
        let failed = ffi!(LLVMVerifyModule(self.raw, action, &mut message)) != 0;
        let message = take_message(message);
        if failed { Err(message) } else { Ok(()) }
    }

    /// Runs a pipeline, written as for `opt -passes`, with the costs of x86-64.
    pub fn run_passes(&self, pipeline: &str) -> Result<(), String> {
        static REGISTERED: std::sync::Once = std::sync::Once::new();
        REGISTERED.call_once(|| {
            ffi!(LLVMInitializeX86TargetInfo());
            ffi!(LLVMInitializeX86Target());
            ffi!(LLVMInitializeX86TargetMC());
        });
        let (triple, mut target, mut message) = (ffi!(LLVMGetTarget(self.raw)), null_mut(), null_mut());
        if ffi!(LLVMGetTargetFromTriple(triple, &mut target, &mut message)) != 0 {
            return Err(take_message(message));
        }
        let machine_options = ffi!(LLVMCreateTargetMachineOptions());
        let machine = ffi!(LLVMCreateTargetMachineWithOptions(target, triple, machine_options));
        let options = ffi!(LLVMCreatePassBuilderOptions());
        let error = ffi!(LLVMRunPasses(self.raw, c_string(pipeline).as_ptr(), machine, options));
        ffi!(LLVMDisposePassBuilderOptions(options));
        ffi!(LLVMDisposeTargetMachine(machine));
        ffi!(LLVMDisposeTargetMachineOptions(machine_options));
        if error.is_null() {
            return Ok(());
        }
        let message = ffi!(LLVMGetErrorMessage(error));
        let text = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
        ffi!(LLVMDisposeErrorMessage(message));
        Err(text)
    }

    pub fn functions(&self) -> Vec<Value> {
        list(ffi!(LLVMGetFirstFunction(self.raw)), LLVMGetNextFunction).map(Value).collect()
    }

    pub fn definitions(&self) -> Vec<Value> {
        self.functions().into_iter().filter(|function| function.is_defined()).collect()
    }

    pub fn function(&self, name: &str) -> Option<Value> {
        Value::present(ffi!(LLVMGetNamedFunction(self.raw, c_string(name).as_ptr())))
    }

    pub fn declare(&self, name: &str, signature: Type) -> Value {
        self.function(name)
            .unwrap_or_else(|| Value(ffi!(LLVMAddFunction(self.raw, c_string(name).as_ptr(), signature.0))))
    }

    pub fn private_global(&self, contents: Value, constant: bool) -> Value {
        let global = Value(ffi!(LLVMAddGlobal(self.raw, contents.ty().0, c"errflow".as_ptr())));
        ffi!(LLVMSetInitializer(global.0, contents.0));
        ffi!(LLVMSetGlobalConstant(global.0, constant.into()));
        ffi!(LLVMSetLinkage(global.0, Linkage::LLVMPrivateLinkage));
        ffi!(LLVMSetAlignment(global.0, 16));
        global
    }

    pub fn globals(&self) -> Vec<Value> {
        list(ffi!(LLVMGetFirstGlobal(self.raw)), LLVMGetNextGlobal).map(Value).collect()
    }

    /// Adds a function that only this module can call, and that returns zero if anything. Gives its `ret`.
    pub fn define(&self, name: &str, signature: Type) -> Value {
        let function = Value(ffi!(LLVMAddFunction(self.raw, c_string(name).as_ptr(), signature.0)));
        function.set_linkage(Linkage::LLVMInternalLinkage);
        let builder = ffi!(LLVMCreateBuilderInContext(self.context.0));
        ffi!(LLVMPositionBuilderAtEnd(
            builder,
            LLVMAppendBasicBlockInContext(self.context.0, function.0, c"".as_ptr())
        ));
        let end = Value(match signature.result().kind() {
            super::TypeKind::LLVMVoidTypeKind => ffi!(LLVMBuildRetVoid(builder)),
            _ => ffi!(LLVMBuildRet(builder, signature.result().zero().0)),
        });
        ffi!(LLVMDisposeBuilder(builder));
        end
    }

    /// Adds an entry to one of the lists that LLVM knows by name.
    fn append_to(&self, name: &CStr, entry: Value) -> Value {
        let earlier = Value::present(ffi!(LLVMGetNamedGlobal(self.raw, name.as_ptr())));
        let mut all = earlier.and_then(Value::initialiser).map(Value::operands).unwrap_or_default();
        all.push(entry);
        earlier.into_iter().for_each(|list| ffi!(LLVMDeleteGlobal(list.0)));
        let all = Value(ffi!(LLVMConstArray2(entry.ty().0, all.as_mut_ptr().cast(), all.len() as u64)));
        let list = Value(ffi!(LLVMAddGlobal(self.raw, all.ty().0, name.as_ptr())));
        list.set_initialiser(all);
        list.set_linkage(Linkage::LLVMAppendingLinkage);
        list
    }

    /// Keeps a function that nothing calls yet, but that the optimiser may come to call.
    pub fn keep_for_optimiser(&self, function: Value) {
        ffi!(LLVMSetSection(self.append_to(c"llvm.compiler.used", function).0, c"llvm.metadata".as_ptr()));
    }

    /// Adds an empty function that runs before every other constructor, and gives its `ret`.
    pub fn add_constructor(&self) -> Value {
        let end = self.define("errflow", self.context.void().function(&[]));
        let mut fields = [self.context.int(32).zero(), end.block().function(), self.context.pointer().zero()]
            .map(|field| field.0);
        let entry = Value(ffi!(LLVMConstStructInContext(self.context.0, fields.as_mut_ptr(), 3, 0)));
        self.append_to(c"llvm.global_ctors", entry);
        end
    }

    /// For each function, LLVM's estimate of how likely each edge is, in the order of blocks and successors.
    ///
    /// LLVM only prints these, so for a moment it has stderr to itself.
    pub fn edge_probabilities(&self) -> Result<Vec<Vec<f64>>, String> {
        // To print a block without a name, LLVM would number everything in the module each time.
        let blocks = |function: Value| list(ffi!(LLVMGetFirstBasicBlock(function.0)), LLVMGetNextBasicBlock);
        for block in self.definitions().into_iter().flat_map(blocks) {
            ffi!(LLVMSetValueName2(LLVMBasicBlockAsValue(block), c"b".as_ptr(), 1));
        }
        let print = || {
            let (mut file, stderr) = (tempfile::tempfile()?, rustix::io::dup(std::io::stderr())?);
            rustix::stdio::dup2_stderr(&file)?;
            let result = self.run_passes("function(print<branch-prob>)");
            rustix::stdio::dup2_stderr(stderr)?;
            std::io::Seek::rewind(&mut file)?;
            std::io::read_to_string(file).map(|text| result.map(|()| text))
        };
        let edge = |line: &str| {
            let share = line.rsplit_once(" probability is 0x")?.1.get(..8)?;
            Some(f64::from(u32::from_str_radix(share, 16).ok()?) / 2f64.powi(31))
        };
        let text = print().map_err(|error: std::io::Error| error.to_string())??;
        let functions = text.split("---- Branch Probabilities ----").skip(1);
        Ok(functions.map(|function| function.lines().filter_map(edge).collect()).collect())
    }

    pub fn append_assembly(&self, text: &str) {
        ffi!(LLVMAppendModuleInlineAsm(self.raw, text.as_ptr().cast(), text.len()));
    }

    /// In bytes, with padding.
    pub fn size_of(&self, ty: Type) -> u64 {
        ffi!(LLVMABISizeOfType(LLVMGetModuleDataLayout(self.raw), ty.0))
    }

    /// Where a field of a struct, or an element of an array, starts.
    pub fn offset_of(&self, aggregate: Type, index: u32) -> u64 {
        match aggregate.kind() {
            super::TypeKind::LLVMStructTypeKind => {
                ffi!(LLVMOffsetOfElement(LLVMGetModuleDataLayout(self.raw), aggregate.0, index))
            }
            _ => u64::from(index) * self.size_of(aggregate.field(0)),
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // The context owns the module.
        ffi!(LLVMContextDispose(self.context.0));
    }
}
