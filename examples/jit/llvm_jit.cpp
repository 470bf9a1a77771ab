// A JIT on LLVM's ORC. It runs the `main` of an IR file, or of a module of its own, and generates
// machine code only if no process has done that before. It builds as C++17, without exceptions.

#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <preheat/compilers/llvm.hpp>

int main(int argc, char** argv) {
  const llvm::ExitOnError check("llvm_jit: ");
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::InitializeNativeTargetAsmParser();

  auto context = std::make_unique<llvm::LLVMContext>();
  llvm::SMDiagnostic fault;
  auto module =
      argc > 1 ? llvm::parseIRFile(argv[1], fault, *context)
               : llvm::parseAssemblyString("define i32 @main() { ret i32 42 }", fault, *context);
  if (!module) {
    fault.print("llvm_jit", llvm::errs());
    return 1;
  }

  const auto jit = check(llvm::orc::LLJITBuilder()
                             .setCompileFunctionCreator(preheat::cached_llvm_compiler())
                             .create());
  check(jit->addIRModule({std::move(module), std::move(context)}));
  const int result = check(jit->lookup("main")).toPtr<int()>()();

  preheat_stats stats{};
  preheat_stats_of(nullptr, "inductor", &stats);
  llvm::outs() << "main returned " << result << "; the cache has had " << stats.total.hits
               << " hits and " << stats.total.misses << " misses\n";
}
