// What an llvm::TargetMachine puts into a key. Part of jitkit/object_cache.hpp.

#ifndef JITKIT_TARGET_KEY_HPP
#define JITKIT_TARGET_KEY_HPP

#include <string>

#include <llvm/Config/llvm-config.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Target/TargetMachine.h>

#if LLVM_VERSION_MAJOR > 22
#pragma message("jitkit keys the TargetOptions of LLVM 22: add any newer one that you set as an input")
#endif

namespace jitkit::detail {

inline std::string spell(const std::string &text) { return std::to_string(text.size()) + ":" + text; }

inline std::string spell(const llvm::DenormalMode &mode) { return mode.str(); }

template <class T> auto spell(T number) -> decltype(std::to_string(static_cast<long long>(number))) {
  return std::to_string(static_cast<long long>(number));
}

// Spells what `read` gives, or nothing if this version of LLVM has no such member.
template <class Read> auto member(const llvm::TargetMachine &machine, Read read, int)
    -> decltype(read(machine), std::string()) {
  return spell(read(machine));
}

template <class Read> std::string member(const llvm::TargetMachine &, Read, long) { return {}; }

// The models, and each option of LLVM 14 to 22 that can shape an object file.
inline std::string target_options(const llvm::TargetMachine &machine) {
  std::string key;
#define JITKIT_KEY(path) \
  key += member(machine, [](const auto &it) -> decltype(it.path) { return it.path; }, 0) + ",";
  JITKIT_KEY(getOptLevel()) JITKIT_KEY(getRelocationModel()) JITKIT_KEY(getCodeModel())
  JITKIT_KEY(getLargeDataThreshold()) JITKIT_KEY(Options.BinutilsVersion.first)
  JITKIT_KEY(Options.BinutilsVersion.second) JITKIT_KEY(Options.getRawFPDenormalMode())
  JITKIT_KEY(Options.getRawFP32DenormalMode())
  JITKIT_KEY(Options.AllowFPOpFusion) JITKIT_KEY(Options.ApproxFuncFPMath)
  JITKIT_KEY(Options.BBAddrMap) JITKIT_KEY(Options.BBSections)
  JITKIT_KEY(Options.CompressDebugSections) JITKIT_KEY(Options.DataSections)
  JITKIT_KEY(Options.DebugStrictDwarf) JITKIT_KEY(Options.DebuggerTuning)
  JITKIT_KEY(Options.DisableIntegratedAS) JITKIT_KEY(Options.EABIVersion)
  JITKIT_KEY(Options.EmitAddrsig) JITKIT_KEY(Options.EmitCallGraphSection)
  JITKIT_KEY(Options.EmitCallSiteInfo) JITKIT_KEY(Options.EmitStackSizeSection)
  JITKIT_KEY(Options.EmulatedTLS) JITKIT_KEY(Options.EnableAIXExtendedAltivecABI)
  JITKIT_KEY(Options.EnableCFIFixup) JITKIT_KEY(Options.EnableDebugEntryValues)
  JITKIT_KEY(Options.EnableFastISel) JITKIT_KEY(Options.EnableGlobalISel)
  JITKIT_KEY(Options.EnableIPRA) JITKIT_KEY(Options.EnableMachineFunctionSplitter)
  JITKIT_KEY(Options.EnableMachineOutliner) JITKIT_KEY(Options.EnableStaticDataPartitioning)
  JITKIT_KEY(Options.EnableTLSDESC) JITKIT_KEY(Options.ExceptionModel)
  JITKIT_KEY(Options.ExplicitEmulatedTLS) JITKIT_KEY(Options.FloatABIType)
  JITKIT_KEY(Options.ForceDwarfFrameSection) JITKIT_KEY(Options.FunctionSections)
  JITKIT_KEY(Options.GlobalISelAbort) JITKIT_KEY(Options.GuaranteedTailCallOpt)
  JITKIT_KEY(Options.HonorSignDependentRoundingFPMathOption) JITKIT_KEY(Options.Hotpatch)
  JITKIT_KEY(Options.IgnoreXCOFFVisibility) JITKIT_KEY(Options.JMCInstrument)
  JITKIT_KEY(Options.LoopAlignment) JITKIT_KEY(Options.LowerGlobalDtorsViaCxaAtExit)
  JITKIT_KEY(Options.MisExpect) JITKIT_KEY(Options.NoInfsFPMath) JITKIT_KEY(Options.NoNaNsFPMath)
  JITKIT_KEY(Options.NoSignedZerosFPMath) JITKIT_KEY(Options.NoTrapAfterNoreturn)
  JITKIT_KEY(Options.NoTrappingFPMath) JITKIT_KEY(Options.NoZerosInBSS)
  JITKIT_KEY(Options.ObjectFilenameForDebug) JITKIT_KEY(Options.PPCGenScalarMASSEntries)
  JITKIT_KEY(Options.RelaxELFRelocations) JITKIT_KEY(Options.SeparateNamedSections)
  JITKIT_KEY(Options.StackSymbolOrdering) JITKIT_KEY(Options.SupportsDebugEntryValues)
  JITKIT_KEY(Options.SupportsDefaultOutlining) JITKIT_KEY(Options.SwiftAsyncFramePointer)
  JITKIT_KEY(Options.TLSSize) JITKIT_KEY(Options.ThreadModel) JITKIT_KEY(Options.TrapUnreachable)
  JITKIT_KEY(Options.UniqueBasicBlockSectionNames) JITKIT_KEY(Options.UniqueSectionNames)
  JITKIT_KEY(Options.UnsafeFPMath) JITKIT_KEY(Options.UseInitArray)
  JITKIT_KEY(Options.ValueTrackingVariableLocations) JITKIT_KEY(Options.VecLib)
  JITKIT_KEY(Options.VerifyArgABICompliance) JITKIT_KEY(Options.XCOFFReadOnlyPointers)
  JITKIT_KEY(Options.XCOFFTracebackTable) JITKIT_KEY(Options.XRayFunctionIndex)
  JITKIT_KEY(Options.XRayOmitFunctionIndex)
  JITKIT_KEY(Options.MCOptions.ABIName) JITKIT_KEY(Options.MCOptions.AssemblyLanguage)
  JITKIT_KEY(Options.MCOptions.CompressDebugSections) JITKIT_KEY(Options.MCOptions.Crel)
  JITKIT_KEY(Options.MCOptions.Dwarf64) JITKIT_KEY(Options.MCOptions.DwarfVersion)
  JITKIT_KEY(Options.MCOptions.EmitCompactUnwindNonCanonical)
  JITKIT_KEY(Options.MCOptions.EmitDwarfUnwind) JITKIT_KEY(Options.MCOptions.EmitSFrameUnwind)
  JITKIT_KEY(Options.MCOptions.FDPIC) JITKIT_KEY(Options.MCOptions.ImplicitMapSyms)
  JITKIT_KEY(Options.MCOptions.MCFatalWarnings)
  JITKIT_KEY(Options.MCOptions.MCIncrementalLinkerCompatible)
  JITKIT_KEY(Options.MCOptions.MCNoExecStack) JITKIT_KEY(Options.MCOptions.MCNoTypeCheck)
  JITKIT_KEY(Options.MCOptions.MCRelaxAll) JITKIT_KEY(Options.MCOptions.MCSaveTempLabels)
  JITKIT_KEY(Options.MCOptions.MCUseDwarfDirectory) JITKIT_KEY(Options.MCOptions.SplitDwarfFile)
  JITKIT_KEY(Options.MCOptions.X86RelaxRelocations) JITKIT_KEY(Options.MCOptions.X86Sse2Avx)
#undef JITKIT_KEY
  key += machine.getPGOOption() ? "profile," : ",";
  if (const auto &functions = machine.Options.BBSectionsFuncListBuf) key += functions->getBuffer().str();
  return key;
}

} // namespace jitkit::detail

#endif
