#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <preheat/compilers/llvm.hpp>

#include "support/compare.hpp"

namespace preheat::bench {
namespace {

/// Functions that each scale and add two arrays, in a loop.
std::string hundred_functions() {
  std::string source;
  for (int i = 0; i < 100; ++i) {
    source += llvm::formatv(R"(
define void @f{0}(ptr %x, ptr %y, i64 %n) {{
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %px = getelementptr float, ptr %x, i64 %i
  %py = getelementptr float, ptr %y, i64 %i
  %a = load float, ptr %px
  %b = load float, ptr %py
  %scaled = fmul float %a, {0}.0
  %sum = fadd float %scaled, %b
  store float %sum, ptr %py
  %next = add i64 %i, 1
  %done = icmp uge i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
})",
                            i)
                  .str();
  }
  return source;
}

/// The seconds until a new JIT has the module's object or, if it `links`, its functions.
double seconds_in_orc(bool is_cached, bool links) {
  llvm::orc::LLJITBuilder builder;
  if (is_cached) builder.setCompileFunctionCreator(cached_llvm_compiler());
  const auto jit = cantFail(builder.create());
  auto context = std::make_unique<llvm::LLVMContext>();
  llvm::SMDiagnostic fault;
  auto module = llvm::parseAssemblyString(hundred_functions(), fault, *context);
  module->setDataLayout(jit->getDataLayout());
  if (!links) {
    return seconds_of([&] { cantFail(jit->getIRCompileLayer().getCompiler()(*module)); });
  }
  return seconds_of([&] {
    cantFail(jit->addIRModule({std::move(module), std::move(context)}));
    cantFail(jit->lookup("f0"));
  });
}

void orc(benchmark::State& state, bool links) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  compare(
      state, [&] { return seconds_in_orc(true, links); },
      [&] { return seconds_in_orc(false, links); });
}

BENCHMARK_CAPTURE(orc, object, false)->Iterations(31);
BENCHMARK_CAPTURE(orc, linked, true)->Iterations(31);

}  // namespace
}  // namespace preheat::bench
