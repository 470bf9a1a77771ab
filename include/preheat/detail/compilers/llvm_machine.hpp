#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include <llvm/Config/llvm-config.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

// A target machine's options as text. This is C++17, and throws nothing.

namespace preheat::detail {

/// The last release whose options are all listed here.
inline constexpr int newest_known_llvm = 22;
static_assert(LLVM_VERSION_MAJOR >= 19, "preheat's adapter needs LLVM 19 or later");

/// Writes values so that different ones give different text.
class LlvmOptionText {
 public:
  template <class T>
  void add(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      text_ += std::to_string(static_cast<long long>(value)) + ' ';
    } else if constexpr (std::is_convertible_v<T, llvm::StringRef>) {
      add(llvm::StringRef(value).size());
      text_ += llvm::StringRef(value);
    } else {
      add(value.size());
      for (const auto& item : value) add(item);
    }
  }
  template <class T>
  void add(const std::optional<T>& value) {
    add(value.has_value());
    if (value) add(*value);
  }
  void add(const std::pair<int, int>& version) { add(std::vector{version.first, version.second}); }
  void add(llvm::DenormalMode mode) { add(mode.str()); }
  void add(const std::shared_ptr<llvm::MemoryBuffer>& file) {
    add(file ? std::optional(file->getBuffer()) : std::nullopt);
  }

  /// Adds what `read(options)` gives, if this release of LLVM has such a member.
  template <class Options, class Read>
  void add_member(const Options& options, Read read) {
    if constexpr (std::is_invocable_v<Read, const Options&>) add(read(options));
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

#define PREHEAT_MEMBER(name) \
  [](const auto& of) -> std::decay_t<decltype(of.name)> { return of.name; }

inline void add_code_options(LlvmOptionText& text, const llvm::TargetOptions& options) {
  const auto add = [&](auto... read) { (text.add_member(options, read), ...); };
  add(PREHEAT_MEMBER(BinutilsVersion), PREHEAT_MEMBER(UnsafeFPMath), PREHEAT_MEMBER(NoInfsFPMath),
      PREHEAT_MEMBER(NoNaNsFPMath), PREHEAT_MEMBER(NoTrappingFPMath),
      PREHEAT_MEMBER(NoSignedZerosFPMath), PREHEAT_MEMBER(ApproxFuncFPMath),
      PREHEAT_MEMBER(EnableAIXExtendedAltivecABI),
      PREHEAT_MEMBER(HonorSignDependentRoundingFPMathOption), PREHEAT_MEMBER(NoZerosInBSS),
      PREHEAT_MEMBER(GuaranteedTailCallOpt), PREHEAT_MEMBER(StackSymbolOrdering),
      PREHEAT_MEMBER(EnableFastISel), PREHEAT_MEMBER(EnableGlobalISel),
      PREHEAT_MEMBER(GlobalISelAbort), PREHEAT_MEMBER(SwiftAsyncFramePointer),
      PREHEAT_MEMBER(UseInitArray), PREHEAT_MEMBER(DisableIntegratedAS),
      PREHEAT_MEMBER(FunctionSections), PREHEAT_MEMBER(DataSections),
      PREHEAT_MEMBER(IgnoreXCOFFVisibility), PREHEAT_MEMBER(XCOFFTracebackTable),
      PREHEAT_MEMBER(UniqueSectionNames), PREHEAT_MEMBER(UniqueBasicBlockSectionNames),
      PREHEAT_MEMBER(SeparateNamedSections), PREHEAT_MEMBER(TrapUnreachable),
      PREHEAT_MEMBER(NoTrapAfterNoreturn), PREHEAT_MEMBER(TLSSize), PREHEAT_MEMBER(EmulatedTLS),
      PREHEAT_MEMBER(EnableTLSDESC), PREHEAT_MEMBER(EnableIPRA),
      PREHEAT_MEMBER(EmitStackSizeSection), PREHEAT_MEMBER(EnableMachineOutliner),
      PREHEAT_MEMBER(EnableMachineFunctionSplitter), PREHEAT_MEMBER(SupportsDefaultOutlining),
      PREHEAT_MEMBER(EmitAddrsig), PREHEAT_MEMBER(BBAddrMap), PREHEAT_MEMBER(BBSections),
      PREHEAT_MEMBER(BBSectionsFuncListBuf), PREHEAT_MEMBER(EmitCallSiteInfo),
      PREHEAT_MEMBER(SupportsDebugEntryValues), PREHEAT_MEMBER(EnableDebugEntryValues),
      PREHEAT_MEMBER(ValueTrackingVariableLocations), PREHEAT_MEMBER(ForceDwarfFrameSection),
      PREHEAT_MEMBER(XRayFunctionIndex), PREHEAT_MEMBER(DebugStrictDwarf), PREHEAT_MEMBER(Hotpatch),
      PREHEAT_MEMBER(PPCGenScalarMASSEntries), PREHEAT_MEMBER(JMCInstrument),
      PREHEAT_MEMBER(EnableCFIFixup), PREHEAT_MEMBER(MisExpect),
      PREHEAT_MEMBER(XCOFFReadOnlyPointers), PREHEAT_MEMBER(StackUsageOutput),
      PREHEAT_MEMBER(LoopAlignment), PREHEAT_MEMBER(FloatABIType), PREHEAT_MEMBER(AllowFPOpFusion),
      PREHEAT_MEMBER(ThreadModel), PREHEAT_MEMBER(EABIVersion), PREHEAT_MEMBER(DebuggerTuning),
      PREHEAT_MEMBER(ExceptionModel), PREHEAT_MEMBER(ObjectFilenameForDebug),
      PREHEAT_MEMBER(EnableStaticDataPartitioning), PREHEAT_MEMBER(EmitCallGraphSection),
      PREHEAT_MEMBER(VerifyArgABICompliance), PREHEAT_MEMBER(VecLib),
      PREHEAT_MEMBER(getRawFPDenormalMode()), PREHEAT_MEMBER(getRawFP32DenormalMode()));
}

inline void add_assembler_options(LlvmOptionText& text, const llvm::MCTargetOptions& options) {
  const auto add = [&](auto... read) { (text.add_member(options, read), ...); };
  add(PREHEAT_MEMBER(MCRelaxAll), PREHEAT_MEMBER(MCNoExecStack), PREHEAT_MEMBER(MCFatalWarnings),
      PREHEAT_MEMBER(MCNoWarn), PREHEAT_MEMBER(MCNoDeprecatedWarn), PREHEAT_MEMBER(MCNoTypeCheck),
      PREHEAT_MEMBER(MCSaveTempLabels), PREHEAT_MEMBER(MCIncrementalLinkerCompatible),
      PREHEAT_MEMBER(FDPIC), PREHEAT_MEMBER(ShowMCEncoding), PREHEAT_MEMBER(ShowMCInst),
      PREHEAT_MEMBER(AsmVerbose), PREHEAT_MEMBER(PreserveAsmComments), PREHEAT_MEMBER(Dwarf64),
      PREHEAT_MEMBER(Crel), PREHEAT_MEMBER(X86RelaxRelocations), PREHEAT_MEMBER(X86Sse2Avx),
      PREHEAT_MEMBER(EmitDwarfUnwind), PREHEAT_MEMBER(DwarfVersion),
      PREHEAT_MEMBER(MCUseDwarfDirectory), PREHEAT_MEMBER(CompressDebugSections),
      PREHEAT_MEMBER(ABIName), PREHEAT_MEMBER(AssemblyLanguage), PREHEAT_MEMBER(SplitDwarfFile),
      PREHEAT_MEMBER(AsSecureLogFile), PREHEAT_MEMBER(CommandLineArgs),
      PREHEAT_MEMBER(IASSearchPaths), PREHEAT_MEMBER(EmitCompactUnwindNonCanonical),
      PREHEAT_MEMBER(PPCUseFullRegisterNames), PREHEAT_MEMBER(ImplicitMapSyms),
      PREHEAT_MEMBER(OutputAsmVariant), PREHEAT_MEMBER(CommandlineArgs),
      PREHEAT_MEMBER(InstPrinterOptions), PREHEAT_MEMBER(EmitSFrameUnwind));
}

#undef PREHEAT_MEMBER

/// LLVM gives this one no getter.
struct ProtectedMembers : llvm::TargetMachine {
  static constexpr auto large_data_threshold = &ProtectedMembers::LargeDataThreshold;
};

/// All of the machine but its triple, CPU and features, which the key names by themselves.
inline std::string options_of(const llvm::TargetMachine& machine) {
  LlvmOptionText text;
  text.add(machine.createDataLayout().getStringRepresentation());
  text.add(machine.getRelocationModel());
  text.add(machine.getCodeModel());
  text.add(machine.*ProtectedMembers::large_data_threshold);
  text.add(machine.requiresStructuredCFG());
  text.add(const_cast<llvm::TargetMachine&>(machine).getO0WantsFastISel());
  add_code_options(text, machine.Options);
  add_assembler_options(text, machine.Options.MCOptions);
  return text.text();
}

}  // namespace preheat::detail
