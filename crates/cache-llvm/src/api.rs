//! The part of LLVM's C API that is used. All of it is the same from LLVM 14 on.

#![expect(unsafe_code, reason = "an address becomes a function")]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem;

use crate::Error;

/// Any of LLVM's handles.
pub(crate) type Ref = *mut c_void;
/// A C string that is borrowed.
pub(crate) type Text = *const c_char;
/// A C string that its receiver disposes of.
pub(crate) type Message = *mut c_char;
pub(crate) type Handler = Option<unsafe extern "C" fn(Ref, Ref)>;

macro_rules! functions {
    ($(#[$doc:meta])* $table:ident { $($name:ident($($param:ty),*) $(-> $result:ty)?;)* }) => {
        $(#[$doc])*
        #[derive(Debug)]
        #[expect(non_snake_case, reason = "the names are LLVM's")]
        pub(crate) struct $table {
            $(pub(crate) $name: unsafe extern "C" fn($($param),*) $(-> $result)?,)*
        }

        impl $table {
            /// # Safety
            ///
            /// `find` gives null, or the address of LLVM's function of that name.
            pub(crate) unsafe fn find(find: &mut dyn FnMut(&CStr) -> Ref) -> Result<Self, Error> {
                Ok(Self { $($name: {
                    type Function = unsafe extern "C" fn($($param),*) $(-> $result)?;
                    let name = concat!(stringify!($name), "\0").as_bytes();
                    let address = find(CStr::from_bytes_until_nul(name).unwrap_or_default());
                    // SAFETY: The caller vouches for the address, and the type is from the headers.
                    unsafe { mem::transmute::<Ref, Option<Function>>(address) }
                        .ok_or(Error::MissingFunction(stringify!($name)))?
                },)* })
            }
        }
    };
}

functions! {
    /// What a compile needs.
    Api {
        LLVMContextCreate() -> Ref;
        LLVMContextDispose(Ref);
        LLVMContextGetDiagnosticContext(Ref) -> Ref;
        LLVMContextGetDiagnosticHandler(Ref) -> Handler;
        LLVMContextSetDiagnosticHandler(Ref, Handler, Ref);
        LLVMGetDiagInfoDescription(Ref) -> Message;
        LLVMGetDiagInfoSeverity(Ref) -> c_int;
        LLVMDisposeMessage(Message);
        LLVMGetErrorMessage(Ref) -> Message;
        LLVMDisposeErrorMessage(Message);
        LLVMGetBufferStart(Ref) -> *const u8;
        LLVMGetBufferSize(Ref) -> usize;
        LLVMDisposeMemoryBuffer(Ref);

        LLVMGetModuleContext(Ref) -> Ref;
        LLVMGetSourceFileName(Ref, *mut usize) -> *const u8;
        LLVMSetSourceFileName(Ref, *const u8, usize);
        LLVMGetModuleInlineAsm(Ref, *mut usize) -> *const u8;
        LLVMGetDataLayoutStr(Ref) -> Text;
        LLVMSetDataLayout(Ref, Text);
        LLVMGetTarget(Ref) -> Text;
        LLVMSetTarget(Ref, Text);
        LLVMWriteBitcodeToMemoryBuffer(Ref) -> Ref;
        LLVMParseBitcodeInContext2(Ref, Ref, *mut Ref) -> c_int;
        LLVMVerifyModule(Ref, c_int, *mut Message) -> c_int;

        LLVMGetDefaultTargetTriple() -> Message;
        LLVMGetHostCPUName() -> Message;
        LLVMGetHostCPUFeatures() -> Message;
        LLVMGetTargetFromTriple(Text, *mut Ref, *mut Message) -> c_int;
        LLVMCreateTargetMachine(Ref, Text, Text, Text, c_int, c_int, c_int) -> Ref;
        LLVMDisposeTargetMachine(Ref);
        LLVMCreateTargetDataLayout(Ref) -> Ref;
        LLVMCopyStringRepOfTargetData(Ref) -> Message;
        LLVMDisposeTargetData(Ref);
        LLVMGetModuleDataLayout(Ref) -> Ref;
        LLVMIntPtrTypeInContext(Ref, Ref) -> Ref;
        LLVMABISizeOfType(Ref, Ref) -> u64;
        LLVMPreferredAlignmentOfGlobal(Ref, Ref) -> c_uint;
        LLVMCreatePassBuilderOptions() -> Ref;
        LLVMDisposePassBuilderOptions(Ref);
        LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
        LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, *mut Message, *mut Ref) -> c_int;

        LLVMGetFirstGlobal(Ref) -> Ref;
        LLVMGetNextGlobal(Ref) -> Ref;
        LLVMGetFirstGlobalAlias(Ref) -> Ref;
        LLVMGetNextGlobalAlias(Ref) -> Ref;
        LLVMGetFirstGlobalIFunc(Ref) -> Ref;
        LLVMGetFirstFunction(Ref) -> Ref;
        LLVMGetNextFunction(Ref) -> Ref;
        LLVMGetFirstBasicBlock(Ref) -> Ref;
        LLVMGetNextBasicBlock(Ref) -> Ref;
        LLVMGetFirstInstruction(Ref) -> Ref;
        LLVMGetNextInstruction(Ref) -> Ref;
        LLVMGetNamedGlobal(Ref, Text) -> Ref;
        LLVMGetNamedFunction(Ref, Text) -> Ref;
        LLVMGetNumOperands(Ref) -> c_int;
        LLVMGetOperand(Ref, c_uint) -> Ref;
        LLVMGetValueKind(Ref) -> c_int;
        LLVMGetValueName2(Ref, *mut usize) -> *const u8;
        LLVMPrintValueToString(Ref) -> Message;
        LLVMTypeOf(Ref) -> Ref;
        LLVMGlobalGetValueType(Ref) -> Ref;
        LLVMIsDeclaration(Ref) -> c_int;
        LLVMIsNull(Ref) -> c_int;
        LLVMIsThreadLocal(Ref) -> c_int;
        LLVMGetInitializer(Ref) -> Ref;
        LLVMGetLinkage(Ref) -> c_int;
        LLVMGetVisibility(Ref) -> c_int;
        LLVMGetSection(Ref) -> Text;
        LLVMGetParam(Ref, c_uint) -> Ref;
        LLVMGetConstOpcode(Ref) -> c_int;
        LLVMGetICmpPredicate(Ref) -> c_int;
        LLVMGetGEPSourceElementType(Ref) -> Ref;
        LLVMConstIntGetZExtValue(Ref) -> u64;

        LLVMVoidTypeInContext(Ref) -> Ref;
        LLVMIntTypeInContext(Ref, c_uint) -> Ref;
        LLVMPointerType(Ref, c_uint) -> Ref;
        LLVMFunctionType(Ref, *const Ref, c_uint, c_int) -> Ref;
        LLVMConstInt(Ref, u64, c_int) -> Ref;
        LLVMConstNull(Ref) -> Ref;
        LLVMConstPointerCast(Ref, Ref) -> Ref;
        LLVMConstStructInContext(Ref, *const Ref, c_uint, c_int) -> Ref;
        LLVMAddGlobal(Ref, Ref, Text) -> Ref;
        LLVMAddFunction(Ref, Text, Ref) -> Ref;
        LLVMDeleteGlobal(Ref);
        LLVMDeleteFunction(Ref);
        LLVMInstructionEraseFromParent(Ref);
        LLVMReplaceAllUsesWith(Ref, Ref);
        LLVMGlobalClearMetadata(Ref);
        LLVMSetComdat(Ref, Ref);
        LLVMSetInitializer(Ref, Ref);
        LLVMSetLinkage(Ref, c_int);
        LLVMSetOperand(Ref, c_uint, Ref);
        LLVMSetSection(Ref, Text);
        LLVMSetThreadLocal(Ref, c_int);
        LLVMSetValueName2(Ref, *const u8, usize);
        LLVMSetVisibility(Ref, c_int);

        LLVMCreateBuilderInContext(Ref) -> Ref;
        LLVMDisposeBuilder(Ref);
        LLVMAppendBasicBlockInContext(Ref, Ref, Text) -> Ref;
        LLVMPositionBuilder(Ref, Ref, Ref);
        LLVMBuildBinOp(Ref, c_int, Ref, Ref, Text) -> Ref;
        LLVMBuildCall2(Ref, Ref, Ref, *const Ref, c_uint, Text) -> Ref;
        LLVMBuildCast(Ref, c_int, Ref, Ref, Text) -> Ref;
        LLVMBuildGEP2(Ref, Ref, Ref, *const Ref, c_uint, Text) -> Ref;
        LLVMBuildGlobalString(Ref, Text, Text) -> Ref;
        LLVMBuildICmp(Ref, c_int, Ref, Ref, Text) -> Ref;
        LLVMBuildInsertElement(Ref, Ref, Ref, Ref, Text) -> Ref;
        LLVMBuildInsertValue(Ref, Ref, Ref, c_uint, Text) -> Ref;
        LLVMBuildPointerCast(Ref, Ref, Ref, Text) -> Ref;
        LLVMBuildRet(Ref, Ref) -> Ref;
        LLVMBuildRetVoid(Ref) -> Ref;
        LLVMBuildSelect(Ref, Ref, Ref, Ref, Text) -> Ref;
    }
}

functions! {
    /// What only a host with an LLJIT needs.
    Orc {
        LLVMCreateMemoryBufferWithMemoryRangeCopy(*const u8, usize, Text) -> Ref;
        LLVMOrcLLJITGetMainJITDylib(Ref) -> Ref;
        LLVMOrcLLJITAddObjectFile(Ref, Ref, Ref) -> Ref;
        LLVMOrcLLJITLookup(Ref, *mut u64, Text) -> Ref;
    }
}

/// Values of `LLVMValueKind`.
pub(crate) mod kind {
    pub(crate) const FUNCTION: i32 = 5;
    pub(crate) const GLOBAL_VARIABLE: i32 = 8;
    pub(crate) const CONSTANT_EXPRESSION: i32 = 10;
    pub(crate) const CONSTANT_ARRAY: i32 = 11;
    pub(crate) const CONSTANT_STRUCT: i32 = 12;
    pub(crate) const CONSTANT_VECTOR: i32 = 13;
    pub(crate) const INLINE_ASSEMBLY: i32 = 23;
}

/// Values of `LLVMLinkage`.
pub(crate) mod linkage {
    pub(crate) const EXTERNAL: i32 = 0;
    pub(crate) const WEAK: i32 = 5;
    pub(crate) const INTERNAL: i32 = 8;
    pub(crate) const COMMON: i32 = 14;
}

/// Values of `LLVMOpcode`.
pub(crate) mod opcode {
    pub(crate) const ADD: i32 = 8;
    pub(crate) const XOR: i32 = 25;
    pub(crate) const GET_ELEMENT_POINTER: i32 = 29;
    pub(crate) const TRUNCATE: i32 = 30;
    pub(crate) const BIT_CAST: i32 = 41;
    pub(crate) const COMPARE_INTEGERS: i32 = 42;
    pub(crate) const SELECT: i32 = 46;
    pub(crate) const ADDRESS_SPACE_CAST: i32 = 60;
}
