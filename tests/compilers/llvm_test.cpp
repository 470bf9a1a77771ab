#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <preheat/compilers/llvm.hpp>

#include "store/fixture.hpp"
#include "support/child.hpp"

namespace preheat::testing {
namespace {

class Llvm : public WithCacheFolder {
 protected:
  Llvm() {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::InitializeNativeTargetAsmParser();
    manager.add_observer([this](const Event& event) {
      if (event.kind == Event::Kind::miss) misses.add();
    });
  }

  std::unique_ptr<llvm::Module> parse(llvm::LLVMContext& context) const {
    llvm::SMDiagnostic fault;
    return llvm::parseAssemblyString(source, fault, context);
  }

  int run_with_orc() {
    auto jit = cantFail(llvm::orc::LLJITBuilder()
                            .setJITTargetMachineBuilder(builder)
                            .setCompileFunctionCreator(cached_llvm_compiler(options))
                            .create());
    auto context = std::make_unique<llvm::LLVMContext>();
    auto module = parse(*context);
    cantFail(jit->addIRModule({std::move(module), std::move(context)}));
    return cantFail(jit->lookup("answer")).toPtr<int()>()();
  }

  std::string object_through_cache(llvm::LLVMContext&& context = {}) {
    const auto machine = cantFail(builder.createTargetMachine());
    LlvmObjectCache cache(*machine, options);
    const auto module = parse(context);
    module->setDataLayout(machine->createDataLayout());
    return cantFail(llvm::orc::SimpleCompiler(*machine, &cache)(*module))->getBuffer().str();
  }

  /// Changes each input in turn. `compile` must then miss once, and hit afterwards.
  void expect_each_input_to_count(const std::function<void()>& compile) {
    const std::vector<std::function<void()>> changes = {
        [] {},
        [&] { source = "define i32 @answer() { ret i32 43 }"; },
        [&] { source = R"(define i32 @answer() "frame-pointer"="all" { ret i32 43 })"; },
        [&] { builder.setCPU("generic"); },
        [&] { builder.setFeatures(""); },
        [&] { builder.setCodeGenOptLevel(llvm::CodeGenOptLevel::None); },
        [&] { builder.getOptions().FunctionSections = 1; },
        [&] { builder.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Fast; },
        [&] { builder.getOptions().MCOptions.MCRelaxAll = true; },
        [&] {
          builder.setCodeModel(llvm::CodeModel::Medium),
              builder.setRelocationModel(llvm::Reloc::PIC_);
        },
        [&] { options.flags = "-enable-misched=0"; }};
    for (std::size_t i = 0; i < changes.size(); ++i) {
      changes[i]();
      compile();
      compile();
      ASSERT_EQ(misses.value(), i + 1);
    }
  }

  ArtifactManager manager{config};
  SharedCount misses;
  LlvmOptions options{.manager = c_handle_of(manager)};
  llvm::orc::JITTargetMachineBuilder builder =
      cantFail(llvm::orc::JITTargetMachineBuilder::detectHost());
  std::string source = "define i32 @answer() { ret i32 42 }";
};

TEST_F(Llvm, EachInputInTurnIsAMissForOrc) {
  expect_each_input_to_count(
      [&] { EXPECT_EQ(run_with_orc(), source.find("42") != std::string::npos ? 42 : 43); });
}

TEST_F(Llvm, EachInputInTurnIsAMissForAnObjectCache) {
  expect_each_input_to_count([&] { EXPECT_THAT(object_through_cache(), HasSubstr("answer")); });
}

TEST_F(Llvm, ProcessesThatStartTogetherCompileOnce) {
  const auto run = [&] { return run_with_orc() == 42; };
  std::array children = {Child(run), Child(run), Child(run), Child(run)};
  for (Child& child : children) EXPECT_TRUE(child.passed());
  EXPECT_EQ(misses.value(), 1);
}

TEST_F(Llvm, AnObjectThatCameWithAnErrorIsNotStored) {
  source = "define void @answer() { call void asm sideeffect \"nonsense\", \"\"()\n ret void }";
  llvm::LLVMContext context;
  context.setDiagnosticHandlerCallBack([](auto /*info*/, void* /*context*/) {});
  object_through_cache(std::move(context));
  EXPECT_EQ(misses.value(), 1);
  EXPECT_THAT(entry_files(), IsEmpty());
}

TEST_F(Llvm, ACommandLineOptionThatTheKeyLacksTurnsCachingOff) {
  EXPECT_TRUE(Child([&] {
                const std::array words = {"test", "-enable-misched=0"};
                llvm::cl::ParseCommandLineOptions(words.size(), words.data());
                return run_with_orc() == 42 && entry_files().empty() &&
                       warnings.lines().at(0).find("-enable-misched") != std::string::npos;
              }).passed());
}

}  // namespace
}  // namespace preheat::testing
