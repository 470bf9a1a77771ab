#include <future>

#include <preheat/compilers/nvrtc.hpp>

#include "store/fixture.hpp"
#include "support/working_folder.hpp"

namespace preheat::testing {
namespace {

class Nvrtc : public WithCacheFolder {
 protected:
  Nvrtc() {
    write_source("second/outer.cuh",
                 "#define INNER <parts/inner.cuh>\n#include INNER\n#include \"near.cuh\"");
    write_source("second/parts/inner.cuh", "constexpr int inner = 1;");
    write_source("first/near.cuh", "constexpr int near = 1;");
  }

  /// Expects a miss, a hit with the same result, and code other than the last.
  void expect_new_code() {
    const Bytes before = std::exchange(last, expect_miss_and_hit());
    EXPECT_NE(last, before);
  }

  Bytes expect_miss_and_hit() {
    const NvrtcResult cold = compile_nvrtc(program, manager);
    const NvrtcResult warm = compile_nvrtc(program, manager);
    EXPECT_FALSE(cold.was_cached);
    EXPECT_TRUE(warm.was_cached);
    EXPECT_EQ(std::tie(cold.kind, cold.code, cold.log, cold.lowered_names),
              std::tie(warm.kind, warm.code, warm.log, warm.lowered_names));
    return cold.code;
  }

  WorkingFolder checkout{scratch / "checkout"};
  ArtifactManager manager{config};
  Bytes last;
  NvrtcProgram program{.source = R"(
#include <outer.cuh>
#include "memory.cuh"
#if __has_include(<optional.cuh>)
#define EXTRA 1000
#else
#define EXTRA 0
#endif
template <int N> __global__ void fill(int* out) { int unused; *out = N + inner + near + memory + FLAG + EXTRA; })",
                       .options = {"-arch=sm_90", "-DFLAG=1", "-Ifirst", "--include-path=second"},
                       .headers = {{"memory.cuh", "constexpr int memory = 1;"}},
                       .name_expressions = {"fill<1>"}};
};

TEST_F(Nvrtc, EachInputInTurnIsAMiss) {
  expect_new_code();
  const std::vector<std::function<void()>> changes = {
      [&] { program.source += "\n__global__ void more() {}"; },
      [&] { program.options[1] = "-DFLAG=2"; },
      [&] { program.options[0] = "-arch=sm_80"; },
      [&] { program.headers["memory.cuh"] = "constexpr int memory = 2;"; },
      [&] { program.name_expressions = {"fill<2>"}; },
      [] { write_source("second/parts/inner.cuh", "constexpr int inner = 2;"); },
      [] { write_source("first/parts/inner.cuh", "constexpr int inner = 3;"); },
      [] { write_source("second/near.cuh", "constexpr int near = 2;"); },
      [] { write_source("second/optional.cuh", ""); }};
  for (std::size_t i = 0; i < changes.size(); ++i) {
    SCOPED_TRACE(i);
    changes[i]();
    expect_new_code();
  }
  const ScopedVariable flags("NVRTC_APPEND_FLAGS", "-lineinfo");
  expect_miss_and_hit();
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(Nvrtc, AHeaderThatAppearsBesideOneInMemoryIsAMiss) {
  program = {.source = "#include \"sub/m.cuh\"\n__global__ void k(int* out) { *out = near; }",
             .options = {"-arch=sm_90", "-Ifirst"},
             .headers = {{"sub/m.cuh", "#include \"near.cuh\""}}};
  expect_new_code();
  write_source("sub/near.cuh", "constexpr int near = 2;");
  expect_new_code();
}

TEST_F(Nvrtc, GivesACubinOrPtxWithTheLogAndTheLoweredNames) {
  const NvrtcResult cubin = compile_nvrtc(program, manager);
  EXPECT_EQ(cubin.code, detail::NvrtcCompilation(program, "").result().code);
  EXPECT_TRUE(cubin.code.view().starts_with("\177ELF"));
  EXPECT_THAT(cubin.log, HasSubstr("unused"));
  EXPECT_EQ(cubin.lowered_names.at("fill<1>"), "_Z4fillILi1EEvPi");

  program.options[0] = "-arch=compute_90";
  const NvrtcResult ptx = compile_nvrtc(program, manager);
  EXPECT_EQ(ptx.kind, NvrtcResult::Kind::ptx);
  EXPECT_THAT(ptx.code.data(), HasSubstr(".target sm_90"));
}

TEST_F(Nvrtc, AnEditDeepInsideCubIsAMiss) {
  const fs::path toolkit = TOOLKIT_HEADERS;
  const fs::path cccl = exists(toolkit / "cccl") ? toolkit / "cccl" : toolkit;
  fs::copy(cccl / "cub", "cub", fs::copy_options::recursive);
  program = {.source = R"(
#include <cub/warp/warp_reduce.cuh>
extern "C" __global__ void sum(int* data) {
  __shared__ cub::WarpReduce<int>::TempStorage storage;
  *data = cub::WarpReduce<int>(storage).Sum(data[threadIdx.x]);
})",
             .options = {"-arch=sm_90", "-I.", "-I" + cccl.string(), "-I" + toolkit.string()}};
  expect_new_code();
  const fs::path header = "cub/warp/specializations/warp_reduce_shfl.cuh";
  const std::string original(read_file(header).view());
  write_source(header, original + "\n#error edited\n");
  EXPECT_THAT([&] { compile_nvrtc(program, manager); },
              ::testing::ThrowsMessage<CompileError>(HasSubstr("edited")));
  write_source(header, original);
  EXPECT_TRUE(compile_nvrtc(program, manager).was_cached);
}

TEST_F(Nvrtc, ThreadsThatCompileAtOnceEachLearnTheirOwnHeaders) {
  std::vector<NvrtcProgram> programs;
  for (const std::string name : {"a", "b", "c", "d"}) {
    write_source(name, "");
    programs.push_back(
        {.source = "#include \"" + name + "\"\n__global__ void k() {}", .options = {"-I."}});
  }
  std::vector<std::future<NvrtcResult>> results;
  results.reserve(programs.size());
  for (const NvrtcProgram& each : programs) {
    results.push_back(std::async(std::launch::async, [&] { return compile_nvrtc(each, manager); }));
  }
  for (auto& result : results) result.get();
  EXPECT_THAT(warnings.lines(), IsEmpty());
  write_source("c", "// edited");
  for (const NvrtcProgram& each : programs) {
    EXPECT_EQ(compile_nvrtc(each, manager).was_cached, &each != &programs[2]);
  }
}

TEST_F(Nvrtc, WhereHeadersCannotBeKnownItCompilesAndStoresNothing) {
  const ScopedVariable nowhere("TMPDIR", scratch / "absent");
  EXPECT_FALSE(compile_nvrtc(program, manager).code.empty());
  EXPECT_THAT(entry_files(), IsEmpty());
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("is not stored")));
}

TEST_F(Nvrtc, ABadOptionOrANulIsAnError) {
  program.options.emplace_back("--nonsense");
  EXPECT_THAT([&] { compile_nvrtc(program, manager); },
              ::testing::ThrowsMessage<CompileError>(HasSubstr("--nonsense")));
  program.source += '\0';
  EXPECT_THROW(compile_nvrtc(program, manager), Error);
}

}  // namespace
}  // namespace preheat::testing
