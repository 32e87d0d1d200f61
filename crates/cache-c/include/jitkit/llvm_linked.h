/* `cargo xtask codegen` writes this file from the Rust source: do not edit it. */

/* For a host that links LLVM statically: `options.functions = jitkit_llvm_linked();` */

#ifndef JITKIT_LLVM_LINKED_H
#define JITKIT_LLVM_LINKED_H

#include <jitkit.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/Core.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Error.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

/* Registers the backend for this processor, and lists the functions that jitkit calls. */
static inline const jitkit_llvm_function *jitkit_llvm_linked(void) {
  static const jitkit_llvm_function functions[] = {
    {"LLVMContextCreate", (void (*)(void))LLVMContextCreate},
    {"LLVMContextDispose", (void (*)(void))LLVMContextDispose},
    {"LLVMContextGetDiagnosticContext", (void (*)(void))LLVMContextGetDiagnosticContext},
    {"LLVMContextGetDiagnosticHandler", (void (*)(void))LLVMContextGetDiagnosticHandler},
    {"LLVMContextSetDiagnosticHandler", (void (*)(void))LLVMContextSetDiagnosticHandler},
    {"LLVMGetDiagInfoDescription", (void (*)(void))LLVMGetDiagInfoDescription},
    {"LLVMGetDiagInfoSeverity", (void (*)(void))LLVMGetDiagInfoSeverity},
    {"LLVMDisposeMessage", (void (*)(void))LLVMDisposeMessage},
    {"LLVMGetErrorMessage", (void (*)(void))LLVMGetErrorMessage},
    {"LLVMDisposeErrorMessage", (void (*)(void))LLVMDisposeErrorMessage},
    {"LLVMGetBufferStart", (void (*)(void))LLVMGetBufferStart},
    {"LLVMGetBufferSize", (void (*)(void))LLVMGetBufferSize},
    {"LLVMDisposeMemoryBuffer", (void (*)(void))LLVMDisposeMemoryBuffer},
    {"LLVMGetModuleContext", (void (*)(void))LLVMGetModuleContext},
    {"LLVMGetSourceFileName", (void (*)(void))LLVMGetSourceFileName},
    {"LLVMSetSourceFileName", (void (*)(void))LLVMSetSourceFileName},
    {"LLVMGetModuleInlineAsm", (void (*)(void))LLVMGetModuleInlineAsm},
    {"LLVMGetDataLayoutStr", (void (*)(void))LLVMGetDataLayoutStr},
    {"LLVMSetDataLayout", (void (*)(void))LLVMSetDataLayout},
    {"LLVMGetTarget", (void (*)(void))LLVMGetTarget},
    {"LLVMSetTarget", (void (*)(void))LLVMSetTarget},
    {"LLVMWriteBitcodeToMemoryBuffer", (void (*)(void))LLVMWriteBitcodeToMemoryBuffer},
    {"LLVMParseBitcodeInContext2", (void (*)(void))LLVMParseBitcodeInContext2},
    {"LLVMVerifyModule", (void (*)(void))LLVMVerifyModule},
    {"LLVMGetDefaultTargetTriple", (void (*)(void))LLVMGetDefaultTargetTriple},
    {"LLVMGetHostCPUName", (void (*)(void))LLVMGetHostCPUName},
    {"LLVMGetHostCPUFeatures", (void (*)(void))LLVMGetHostCPUFeatures},
    {"LLVMGetTargetFromTriple", (void (*)(void))LLVMGetTargetFromTriple},
    {"LLVMCreateTargetMachine", (void (*)(void))LLVMCreateTargetMachine},
    {"LLVMDisposeTargetMachine", (void (*)(void))LLVMDisposeTargetMachine},
    {"LLVMCreateTargetDataLayout", (void (*)(void))LLVMCreateTargetDataLayout},
    {"LLVMCopyStringRepOfTargetData", (void (*)(void))LLVMCopyStringRepOfTargetData},
    {"LLVMDisposeTargetData", (void (*)(void))LLVMDisposeTargetData},
    {"LLVMGetModuleDataLayout", (void (*)(void))LLVMGetModuleDataLayout},
    {"LLVMIntPtrTypeInContext", (void (*)(void))LLVMIntPtrTypeInContext},
    {"LLVMABISizeOfType", (void (*)(void))LLVMABISizeOfType},
    {"LLVMPreferredAlignmentOfGlobal", (void (*)(void))LLVMPreferredAlignmentOfGlobal},
    {"LLVMCreatePassBuilderOptions", (void (*)(void))LLVMCreatePassBuilderOptions},
    {"LLVMDisposePassBuilderOptions", (void (*)(void))LLVMDisposePassBuilderOptions},
    {"LLVMRunPasses", (void (*)(void))LLVMRunPasses},
    {"LLVMTargetMachineEmitToMemoryBuffer", (void (*)(void))LLVMTargetMachineEmitToMemoryBuffer},
    {"LLVMGetFirstGlobal", (void (*)(void))LLVMGetFirstGlobal},
    {"LLVMGetNextGlobal", (void (*)(void))LLVMGetNextGlobal},
    {"LLVMGetFirstGlobalAlias", (void (*)(void))LLVMGetFirstGlobalAlias},
    {"LLVMGetNextGlobalAlias", (void (*)(void))LLVMGetNextGlobalAlias},
    {"LLVMGetFirstGlobalIFunc", (void (*)(void))LLVMGetFirstGlobalIFunc},
    {"LLVMGetFirstFunction", (void (*)(void))LLVMGetFirstFunction},
    {"LLVMGetNextFunction", (void (*)(void))LLVMGetNextFunction},
    {"LLVMGetFirstBasicBlock", (void (*)(void))LLVMGetFirstBasicBlock},
    {"LLVMGetNextBasicBlock", (void (*)(void))LLVMGetNextBasicBlock},
    {"LLVMGetFirstInstruction", (void (*)(void))LLVMGetFirstInstruction},
    {"LLVMGetNextInstruction", (void (*)(void))LLVMGetNextInstruction},
    {"LLVMGetNamedGlobal", (void (*)(void))LLVMGetNamedGlobal},
    {"LLVMGetNamedFunction", (void (*)(void))LLVMGetNamedFunction},
    {"LLVMGetNumOperands", (void (*)(void))LLVMGetNumOperands},
    {"LLVMGetOperand", (void (*)(void))LLVMGetOperand},
    {"LLVMGetValueKind", (void (*)(void))LLVMGetValueKind},
    {"LLVMGetValueName2", (void (*)(void))LLVMGetValueName2},
    {"LLVMPrintValueToString", (void (*)(void))LLVMPrintValueToString},
    {"LLVMTypeOf", (void (*)(void))LLVMTypeOf},
    {"LLVMGlobalGetValueType", (void (*)(void))LLVMGlobalGetValueType},
    {"LLVMIsDeclaration", (void (*)(void))LLVMIsDeclaration},
    {"LLVMIsNull", (void (*)(void))LLVMIsNull},
    {"LLVMIsThreadLocal", (void (*)(void))LLVMIsThreadLocal},
    {"LLVMGetInitializer", (void (*)(void))LLVMGetInitializer},
    {"LLVMGetLinkage", (void (*)(void))LLVMGetLinkage},
    {"LLVMGetVisibility", (void (*)(void))LLVMGetVisibility},
    {"LLVMGetSection", (void (*)(void))LLVMGetSection},
    {"LLVMGetParam", (void (*)(void))LLVMGetParam},
    {"LLVMGetConstOpcode", (void (*)(void))LLVMGetConstOpcode},
    {"LLVMGetICmpPredicate", (void (*)(void))LLVMGetICmpPredicate},
    {"LLVMGetGEPSourceElementType", (void (*)(void))LLVMGetGEPSourceElementType},
    {"LLVMConstIntGetZExtValue", (void (*)(void))LLVMConstIntGetZExtValue},
    {"LLVMVoidTypeInContext", (void (*)(void))LLVMVoidTypeInContext},
    {"LLVMIntTypeInContext", (void (*)(void))LLVMIntTypeInContext},
    {"LLVMPointerType", (void (*)(void))LLVMPointerType},
    {"LLVMFunctionType", (void (*)(void))LLVMFunctionType},
    {"LLVMConstInt", (void (*)(void))LLVMConstInt},
    {"LLVMConstNull", (void (*)(void))LLVMConstNull},
    {"LLVMConstPointerCast", (void (*)(void))LLVMConstPointerCast},
    {"LLVMConstStructInContext", (void (*)(void))LLVMConstStructInContext},
    {"LLVMAddGlobal", (void (*)(void))LLVMAddGlobal},
    {"LLVMAddFunction", (void (*)(void))LLVMAddFunction},
    {"LLVMDeleteGlobal", (void (*)(void))LLVMDeleteGlobal},
    {"LLVMDeleteFunction", (void (*)(void))LLVMDeleteFunction},
    {"LLVMInstructionEraseFromParent", (void (*)(void))LLVMInstructionEraseFromParent},
    {"LLVMReplaceAllUsesWith", (void (*)(void))LLVMReplaceAllUsesWith},
    {"LLVMGlobalClearMetadata", (void (*)(void))LLVMGlobalClearMetadata},
    {"LLVMSetComdat", (void (*)(void))LLVMSetComdat},
    {"LLVMSetInitializer", (void (*)(void))LLVMSetInitializer},
    {"LLVMSetLinkage", (void (*)(void))LLVMSetLinkage},
    {"LLVMSetOperand", (void (*)(void))LLVMSetOperand},
    {"LLVMSetSection", (void (*)(void))LLVMSetSection},
    {"LLVMSetThreadLocal", (void (*)(void))LLVMSetThreadLocal},
    {"LLVMSetValueName2", (void (*)(void))LLVMSetValueName2},
    {"LLVMSetVisibility", (void (*)(void))LLVMSetVisibility},
    {"LLVMCreateBuilderInContext", (void (*)(void))LLVMCreateBuilderInContext},
    {"LLVMDisposeBuilder", (void (*)(void))LLVMDisposeBuilder},
    {"LLVMAppendBasicBlockInContext", (void (*)(void))LLVMAppendBasicBlockInContext},
    {"LLVMPositionBuilder", (void (*)(void))LLVMPositionBuilder},
    {"LLVMBuildBinOp", (void (*)(void))LLVMBuildBinOp},
    {"LLVMBuildCall2", (void (*)(void))LLVMBuildCall2},
    {"LLVMBuildCast", (void (*)(void))LLVMBuildCast},
    {"LLVMBuildGEP2", (void (*)(void))LLVMBuildGEP2},
    {"LLVMBuildGlobalString", (void (*)(void))LLVMBuildGlobalString},
    {"LLVMBuildICmp", (void (*)(void))LLVMBuildICmp},
    {"LLVMBuildInsertElement", (void (*)(void))LLVMBuildInsertElement},
    {"LLVMBuildInsertValue", (void (*)(void))LLVMBuildInsertValue},
    {"LLVMBuildPointerCast", (void (*)(void))LLVMBuildPointerCast},
    {"LLVMBuildRet", (void (*)(void))LLVMBuildRet},
    {"LLVMBuildRetVoid", (void (*)(void))LLVMBuildRetVoid},
    {"LLVMBuildSelect", (void (*)(void))LLVMBuildSelect},
    {"LLVMCreateMemoryBufferWithMemoryRangeCopy", (void (*)(void))LLVMCreateMemoryBufferWithMemoryRangeCopy},
    {"LLVMOrcLLJITGetMainJITDylib", (void (*)(void))LLVMOrcLLJITGetMainJITDylib},
    {"LLVMOrcLLJITAddObjectFile", (void (*)(void))LLVMOrcLLJITAddObjectFile},
    {"LLVMOrcLLJITLookup", (void (*)(void))LLVMOrcLLJITLookup},
    {NULL, NULL},
  };
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  LLVMInitializeNativeAsmParser();
  return functions;
}

#endif
