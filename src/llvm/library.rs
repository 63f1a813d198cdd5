//! Loads libLLVM when it is first needed, since linking to it would slow every start of errflow.
//!
//! Each function that `llvm-sys` declares and we call is defined here as a jump through a pointer,
//! which [`Library::load`] fills. One that is missing from the list is an error at link time.

use crate::failure::{Failure, Result};
use crate::toolchain::{Clang, package_help};
use std::ffi::c_void;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::{error::Error, sync::LazyLock};

const FILE_NAME: &str = "libLLVM.so.22.1";

/// A value of this type proves that LLVM's functions can be called.
#[derive(Clone, Copy)]
pub struct Library(());

impl Library {
    pub fn load() -> Result<Self> {
        static LOADED: LazyLock<Result<Library>> = LazyLock::new(|| {
            bind().map_err(|error| {
                Failure::subject(format!("cannot load {FILE_NAME}: {}", error.source().unwrap_or(&error)))
                    .help(package_help("clang-22", "clangxx=22 libclang13=22"))
            })
        });
        LOADED.clone()
    }
}

fn bind() -> std::result::Result<Library, libloading::Error> {
    let library = ffi!(libloading::Library::new(Clang::library(FILE_NAME)))?;
    for (name, pointer) in FUNCTIONS {
        pointer.store(*ffi!(library.get(*name))?, Relaxed);
    }
    // The pointers must stay valid until errflow exits.
    std::mem::forget(library);
    Ok(Library(()))
}

macro_rules! functions {
    ($($name:ident)*) => {
        static FUNCTIONS: &[(&str, &AtomicPtr<c_void>)] = &[$({
            static POINTER: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
            // SAFETY: a jump leaves the arguments and the stack as the caller made them, and nothing
            // else in errflow has this name.
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name() {
                std::arch::naked_asm!("jmp [rip + {}]", sym POINTER)
            }
            (stringify!($name), &POINTER)
        }),*];
    };
}

functions! {
    LLVMABISizeOfType LLVMAddAttributeAtIndex LLVMAddCallSiteAttribute LLVMAddFunction LLVMAddGlobal
    LLVMAddIncoming LLVMAppendBasicBlockInContext LLVMAppendModuleInlineAsm LLVMArrayType2
    LLVMBasicBlockAsValue LLVMBuildAlloca LLVMBuildBinOp LLVMBuildBr LLVMBuildCall2 LLVMBuildCast
    LLVMBuildCondBr LLVMBuildExtractElement LLVMBuildExtractValue LLVMBuildFCmp LLVMBuildFNeg LLVMBuildFPCast
    LLVMBuildFreeze LLVMBuildICmp LLVMBuildInBoundsGEP2 LLVMBuildInsertElement LLVMBuildInsertValue LLVMBuildIntCast2
    LLVMBuildLoad2 LLVMBuildMemMove LLVMBuildMemSet LLVMBuildNot LLVMBuildPhi LLVMBuildRet
    LLVMBuildRetVoid LLVMBuildSelect
    LLVMBuildShuffleVector LLVMBuildStore LLVMCanValueUseFastMathFlags LLVMConstArray2
    LLVMConstIntGetZExtValue LLVMConstIntOfArbitraryPrecision LLVMConstNull LLVMConstReal
    LLVMConstRealGetDouble LLVMConstStringInContext2 LLVMConstStructInContext LLVMConstVector
    LLVMContextCreate LLVMContextDispose LLVMCountIncoming LLVMCountParamTypes LLVMCountStructElementTypes
    LLVMCreateBuilderInContext LLVMCreateEnumAttribute LLVMCreateMemoryBufferWithMemoryRangeCopy
    LLVMCreatePassBuilderOptions LLVMCreateStringAttribute LLVMCreateTargetMachineOptions
    LLVMCreateTargetMachineWithOptions LLVMDIFileGetDirectory LLVMDIFileGetFilename
    LLVMDIGlobalVariableExpressionGetVariable LLVMDILocationGetColumn LLVMDILocationGetInlinedAt
    LLVMDILocationGetLine LLVMDILocationGetScope LLVMDIScopeGetFile LLVMDISubprogramGetLine LLVMDITypeGetFlags
    LLVMDITypeGetLine LLVMDITypeGetName LLVMDITypeGetOffsetInBits LLVMDITypeGetSizeInBits
    LLVMDIVariableGetFile LLVMDIVariableGetLine LLVMDIVariableGetScope LLVMDbgRecordGetKind
    LLVMDbgVariableRecordGetValue LLVMDbgVariableRecordGetVariable LLVMDeleteGlobal LLVMDisposeBuilder
    LLVMDisposeErrorMessage LLVMDisposeMemoryBuffer LLVMDisposeMessage LLVMDisposePassBuilderOptions
    LLVMDisposeTargetMachine LLVMDisposeTargetMachineOptions LLVMDisposeValueMetadataEntries
    LLVMDoubleTypeInContext LLVMFP128TypeInContext LLVMFunctionType LLVMGetAlignment LLVMGetAllocatedType
    LLVMGetArrayLength2 LLVMGetAsString LLVMGetAtomicRMWBinOp LLVMGetBasicBlockParent
    LLVMGetBasicBlockTerminator LLVMGetBufferSize LLVMGetBufferStart LLVMGetCallSiteEnumAttribute
    LLVMGetCalledFunctionType LLVMGetCalledValue LLVMGetCondition LLVMGetConstOpcode LLVMGetDINodeTag
    LLVMGetElementType LLVMGetEntryBasicBlock LLVMGetEnumAttributeAtIndex LLVMGetEnumAttributeKindForName
    LLVMGetErrorMessage LLVMGetFCmpPredicate LLVMGetFastMathFlags LLVMGetFirstBasicBlock LLVMGetFirstDbgRecord
    LLVMGetFirstFunction LLVMGetFirstGlobal LLVMGetFirstInstruction LLVMGetFirstParam LLVMGetFirstUse
    LLVMGetGEPSourceElementType LLVMGetICmpPredicate LLVMGetIncomingBlock LLVMGetIndices LLVMGetInitializer
    LLVMGetInlineAsmAsmString LLVMGetInstructionOpcode LLVMGetInstructionParent LLVMGetIntTypeWidth
    LLVMGetIntrinsicDeclaration LLVMGetLinkage LLVMGetMDKindIDInContext LLVMGetMDString LLVMGetMaskValue
    LLVMGetMetadata LLVMGetMetadataKind LLVMGetModuleDataLayout LLVMGetNamedFunction LLVMGetNamedGlobal
    LLVMGetNextBasicBlock LLVMGetNextDbgRecord LLVMGetNextFunction LLVMGetNextGlobal LLVMGetNextInstruction
    LLVMGetNextParam LLVMGetNextUse LLVMGetNumArgOperands LLVMGetNumIndices LLVMGetNumMaskElements
    LLVMGetNumOperands LLVMGetNumSuccessors LLVMGetOperand LLVMGetParamParent LLVMGetPreviousInstruction
    LLVMGetReturnType LLVMGetSection LLVMGetStringAttributeAtIndex LLVMGetStringAttributeValue
    LLVMGetSubprogram LLVMGetSuccessor LLVMGetSwitchCaseValue LLVMGetTailCallKind LLVMGetTarget
    LLVMGetTargetFromTriple LLVMGetTypeAttributeValue LLVMGetTypeContext LLVMGetTypeKind LLVMGetUser
    LLVMGetValueName2 LLVMGetVectorSize LLVMGetVersion LLVMGlobalCopyAllMetadata LLVMGlobalGetValueType
    LLVMInitializeX86Target LLVMInitializeX86TargetInfo LLVMInitializeX86TargetMC
    LLVMInsertBasicBlockInContext LLVMInsertIntoBuilder LLVMInstructionEraseFromParent
    LLVMInstructionGetDebugLoc LLVMInstructionRemoveFromParent LLVMIntTypeInContext LLVMIsAArgument
    LLVMIsAConstantDataArray LLVMIsAConstantExpr LLVMIsAConstantFP LLVMIsAConstantInt LLVMIsAFunction
    LLVMIsAGlobalVariable LLVMIsAInlineAsm LLVMIsAInstruction LLVMIsConditional LLVMIsConstant
    LLVMIsDeclaration LLVMIsFunctionVarArg LLVMIsGlobalConstant LLVMIsNull LLVMIsThreadLocal
    LLVMLinkModules2
    LLVMLookupIntrinsicID LLVMMDNodeInContext2 LLVMMDStringInContext2 LLVMMetadataAsValue LLVMOffsetOfElement
    LLVMParseIRInContext2 LLVMPointerTypeInContext LLVMPositionBuilderAtEnd
    LLVMPositionBuilderBeforeInstrAndDbgRecords LLVMPrintModuleToString
    LLVMRemoveCallSiteEnumAttribute LLVMRemoveEnumAttributeAtIndex
    LLVMReplaceAllUsesWith LLVMRunPasses LLVMSetAlignment LLVMSetCurrentDebugLocation2 LLVMSetGlobalConstant
    LLVMSetInitializer LLVMSetLinkage LLVMSetMetadata LLVMSetSuccessor LLVMSetOperand LLVMSetPrefixData
    LLVMSetValueName2 LLVMSetVisibility LLVMSetVolatile LLVMStructGetTypeAtIndex LLVMTypeOf
    LLVMGetFunctionCallConv LLVMSetInstructionCallConv LLVMSetFunctionCallConv LLVMStructTypeInContext
    LLVMValueAsMetadata LLVMValueMetadataEntriesGetMetadata LLVMVectorType LLVMVerifyModule
    LLVMVoidTypeInContext LLVMWriteBitcodeToMemoryBuffer
    LLVMFloatTypeInContext LLVMGetEnumAttributeValue LLVMInstructionClone LLVMX86FP80TypeInContext
    LLVMGetOrdering LLVMGetVolatile LLVMSetSection
}
