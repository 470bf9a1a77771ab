#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <llvm/ADT/SmallVector.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/MemoryBuffer.h>

#include <preheat/detail/compilers/llvm_machine.hpp>
#include <preheat/preheat.h>

// The C API as the LLVM adapters use it. This is C++17, and throws nothing.

namespace preheat::detail {

template <class T, void (*Free)(T*)>
struct FreeWith {
  void operator()(T* handle) const { Free(handle); }
};

template <class T, void (*Free)(T*)>
using CHandle = std::unique_ptr<T, FreeWith<T, Free>>;

using LlvmClaim = CHandle<preheat_claim, preheat_claim_free>;

/// A hit as LLVM takes it, with no copy.
class CachedObject final : public llvm::MemoryBuffer {
 public:
  /// Null unless the claim is a hit.
  static std::unique_ptr<llvm::MemoryBuffer> of(const LlvmClaim& claim,
                                                const llvm::Module& module) {
    preheat_bytes* bytes = nullptr;
    if (claim) preheat_claim_content(claim.get(), &bytes);
    return bytes ? std::make_unique<CachedObject>(bytes, module.getModuleIdentifier()) : nullptr;
  }

  CachedObject(preheat_bytes* bytes, std::string name) : bytes_(bytes), name_(std::move(name)) {
    const char* start = preheat_bytes_data(bytes);
    init(start, start + preheat_bytes_size(bytes), /*RequiresNullTerminator=*/false);
  }

  llvm::StringRef getBufferIdentifier() const override { return name_; }
  BufferKind getBufferKind() const override { return MemoryBuffer_MMap; }

 private:
  CHandle<preheat_bytes, preheat_bytes_free> bytes_;
  std::string name_;
};

/// Claims the objects of modules for one target machine, as it is when this object is made.
class LlvmClaims {
 public:
  LlvmClaims(const llvm::TargetMachine& machine, preheat_manager* manager,
             const std::optional<std::string>& flags)
      : manager_(manager),
        library_(machine.getTarget().getName()),
        triple_(machine.getTargetTriple().str()),
        cpu_(machine.getTargetCPU()),
        features_(machine.getTargetFeatureString()),
        level_(static_cast<int>(machine.getOptLevel())),
        options_(options_of(machine)),
        flags_(flags.value_or("")) {
    const std::string obstacle = obstacle_for(machine, flags.has_value());
    can_cache_ = obstacle.empty();
    if (!can_cache_) preheat_warn(("LLVM's objects are not cached: " + obstacle).c_str());
  }

  /// Null if the module can't be cached.
  LlvmClaim claim(const llvm::Module& module) const {
    if (!can_cache_ || !module.isMaterialized() || embeds_files(module)) return nullptr;
    const CHandle<preheat_key, preheat_key_free> key(key_of(module));
    preheat_claim* claim = nullptr;
    if (!key || preheat_claim_new(manager_, "inductor", key.get(), nullptr, &claim) != PREHEAT_OK) {
      preheat_warn(preheat_last_error());
    }
    return LlvmClaim(claim);
  }

  static void commit(const LlvmClaim& claim, const llvm::Module& module, llvm::StringRef object) {
    // After an error in inline assembly, say, LLVM tells only the context and still gives an
    // object.
    if (module.getContext().getDiagHandlerPtr()->HasErrors) return;
    if (claim && preheat_claim_commit(claim.get(), object.data(), object.size()) != PREHEAT_OK) {
      preheat_warn(preheat_last_error());
    }
  }

 private:
  /// Whether its assembly has the assembler read a file, which the key would not cover.
  static bool embeds_files(const llvm::Module& module) {
    const auto embeds = [](llvm::StringRef text) {
      return text.contains(".incbin") || text.contains(".include");
    };
    for (const llvm::Function& function : module) {
      for (const llvm::Instruction& instruction : llvm::instructions(function)) {
        const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        const auto* code =
            call ? llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand()) : nullptr;
        if (code && embeds(code->getAsmString())) return true;
      }
    }
    return embeds(module.getModuleInlineAsm());
  }

  /// Why no complete key can be made; empty if one can.
  static std::string obstacle_for(const llvm::TargetMachine& machine, bool has_flags) {
    if constexpr (LLVM_VERSION_MAJOR > newest_known_llvm) {
      return "this release of preheat does not know the options of LLVM " LLVM_VERSION_STRING;
    }
    if (machine.getPGOOption()) return "the target machine reads a profile";
    if (has_flags) return "";
    for (const auto& entry : llvm::cl::getRegisteredOptions()) {
      if (entry.second->getNumOccurrences() == 0) continue;
      return "the option -" + entry.second->ArgStr.str() +
             " is set, and LLVM does not tell to what; name such options in LlvmOptions::flags";
    }
    return "";
  }

  preheat_key* key_of(const llvm::Module& module) const {
    llvm::SmallVector<char, 0> bitcode;
    llvm::BitcodeWriter writer(bitcode);
    writer.writeModule(module);
    writer.writeStrtab();

    constexpr std::size_t longest_subject = 200;
    const CHandle<preheat_key_builder, preheat_key_builder_free> builder(
        preheat_key_builder_new(module.getSourceFileName().substr(0, longest_subject).c_str()));
    preheat_key_builder* fields = builder.get();
    preheat_key_add_bytes(fields, "module", bitcode.data(), bitcode.size());
    preheat_key_add_shown(fields, "triple", triple_.c_str());
    preheat_key_add_shown(fields, "cpu", cpu_.c_str());
    preheat_key_add_bytes(fields, "features", features_.data(), features_.size());
    preheat_key_add_int(fields, "level", level_);
    preheat_key_add_bytes(fields, "options", options_.data(), options_.size());
    preheat_key_add_bytes(fields, "flags", flags_.data(), flags_.size());
    preheat_key_add_shown(fields, "compiler", "LLVM " LLVM_VERSION_STRING);
    preheat_key_add_library(fields, "compiler_build", library_);
    preheat_key* key = nullptr;
    preheat_key_build(fields, &key);
    return key;
  }

  preheat_manager* manager_;
  const void* library_;  ///< Points into the code generator's library.
  std::string triple_;
  std::string cpu_;
  std::string features_;
  int level_;
  std::string options_;
  std::string flags_;
  bool can_cache_;
};

}  // namespace preheat::detail
