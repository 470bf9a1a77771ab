#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include <llvm/ExecutionEngine/ObjectCache.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>

#include <preheat/detail/compilers/llvm_claims.hpp>

// Cached code generation for LLVM's JITs. An object is keyed on its module before code generation,
// on the whole target machine and on this very build of LLVM. Of all threads and processes that
// want one, one compiles it. This header stands on the C API, so that it builds as C++17 and
// without exceptions.

namespace preheat {

struct LlvmOptions {
  /// Null for the process-wide manager. `c_handle_of` gives that of a C++ manager.
  preheat_manager* manager = nullptr;
  /// Text that stands for the `llvm::cl` options that the program sets, or empty text if none of
  /// them changes code. If one is set and this is not, nothing is cached, with a warning. Set such
  /// options before you make the adapter.
  std::optional<std::string> flags{};
};

/// An ORC compiler that is safe from many threads, in place of `ConcurrentIRCompiler`.
class LlvmCompiler final : public llvm::orc::IRCompileLayer::IRCompiler {
 public:
  /// `machine` is one that `builder` has made. `cached_llvm_compiler` does that for you.
  LlvmCompiler(llvm::orc::JITTargetMachineBuilder builder, const llvm::TargetMachine& machine,
               const LlvmOptions& options = {})
      : IRCompiler(llvm::orc::irManglingOptionsFromTargetOptions(builder.getOptions())),
        claims_(machine, options.manager, options.flags),
        builder_(std::move(builder)) {}

  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> operator()(llvm::Module& module) override {
    const detail::LlvmClaim claim = claims_.claim(module);
    if (auto hit = detail::CachedObject::of(claim, module)) return hit;
    if (claim && preheat_claim_status_of(claim.get()) == PREHEAT_CLAIM_FAILED) {
      return llvm::createStringError(llvm::Twine(preheat_claim_failure(claim.get())));
    }

    auto machine = builder_.createTargetMachine();
    if (!machine) return machine.takeError();
    auto object = llvm::orc::SimpleCompiler(**machine)(module);
    if (!object) {
      const std::string message = llvm::toString(object.takeError());
      if (claim) preheat_claim_fail(claim.get(), message.c_str());
      return llvm::createStringError(llvm::Twine(message));
    }
    detail::LlvmClaims::commit(claim, module, (*object)->getBuffer());
    return object;
  }

 private:
  detail::LlvmClaims claims_;
  llvm::orc::JITTargetMachineBuilder builder_;
};

/// For `LLJITBuilder::setCompileFunctionCreator`.
inline auto cached_llvm_compiler(LlvmOptions options = {}) {
  using Compiler = std::unique_ptr<llvm::orc::IRCompileLayer::IRCompiler>;
  return [options = std::move(options)](
             llvm::orc::JITTargetMachineBuilder builder) -> llvm::Expected<Compiler> {
    auto machine = builder.createTargetMachine();
    if (!machine) return machine.takeError();
    return std::make_unique<LlvmCompiler>(std::move(builder), **machine, options);
  };
}

/// A cache for MCJIT, `SimpleCompiler` and whatever else takes an `ObjectCache`.
///
/// LLVM tells such a cache nothing of a compile that fails. Others then wait until the thread asks
/// for its next module, or the cache or the process ends.
class LlvmObjectCache final : public llvm::ObjectCache {
 public:
  /// Every module must be compiled for `machine` as it is now, before its first compile.
  explicit LlvmObjectCache(const llvm::TargetMachine& machine, const LlvmOptions& options = {})
      : claims_(machine, options.manager, options.flags) {}

  std::unique_ptr<llvm::MemoryBuffer> getObject(const llvm::Module* module) override {
    take_open_claim();
    detail::LlvmClaim claim = claims_.claim(*module);
    if (auto hit = detail::CachedObject::of(claim, *module)) return hit;
    const std::scoped_lock lock(mutex_);
    open_[std::this_thread::get_id()] = {module, std::move(claim)};
    return nullptr;
  }

  // Code generation has changed the module by now, so its key cannot be made again.
  void notifyObjectCompiled(const llvm::Module* module, llvm::MemoryBufferRef object) override {
    const OpenClaim open = take_open_claim();
    if (open.module == module) detail::LlvmClaims::commit(open.claim, *module, object.getBuffer());
  }

 private:
  struct OpenClaim {
    const llvm::Module* module = nullptr;
    detail::LlvmClaim claim;
  };

  OpenClaim take_open_claim() {
    const std::scoped_lock lock(mutex_);
    auto node = open_.extract(std::this_thread::get_id());
    return node ? std::move(node.mapped()) : OpenClaim();
  }

  detail::LlvmClaims claims_;
  std::mutex mutex_;
  std::map<std::thread::id, OpenClaim> open_;
};

}  // namespace preheat
