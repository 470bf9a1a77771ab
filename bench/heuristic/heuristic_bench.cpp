// Our side of the comparisons with PyTorch. The decisions need SPLIT_DIR, a folder that holds a
// `model` and `questions.txt`.

#include <benchmark/benchmark.h>

#include <preheat/detail/core/environment.hpp>
#include <preheat/heuristic/auto_heuristic.hpp>
#include <preheat/heuristic/log.hpp>

#include "support/scratch.hpp"

namespace preheat::heuristic {
namespace {

/// An installed model, and the questions to put to it in turn.
struct Exam {
  testing::Scratch scratch;
  std::filesystem::path folder = detail::environment("SPLIT_DIR").value_or(".");
  Model model = Model::load(folder / "model");
  Log log = Log::read({folder / "questions.txt"});
  ArtifactManager manager{{.dir = scratch.path(), .heuristic_use = std::vector{log.metadata.name}}};
  Runtime runtime{manager,
                  Device{"GPU", log.metadata.capability[0] * 10 + log.metadata.capability[1],
                         log.metadata.shared_memory}};
  std::vector<AutoHeuristic::Options> questions;

  // With no fallback, a question that the model does not answer throws.
  Exam() {
    runtime.models().install(model);
    for (const Log::Case& one : log.cases) {
      questions.push_back({.name = log.metadata.name,
                           .choices = log.choices_of(one),
                           .context = log.context_of(one)});
    }
  }
};

void decide(benchmark::State& state) {
  Exam exam;
  std::vector<AutoHeuristic> heuristics;
  heuristics.reserve(exam.questions.size());
  for (const auto& question : exam.questions) heuristics.emplace_back(question, exam.runtime);
  while (state.KeepRunningBatch(std::ssize(heuristics))) {
    for (const AutoHeuristic& heuristic : heuristics) benchmark::DoNotOptimize(heuristic.choice());
  }
}
BENCHMARK(decide);

void decide_again(benchmark::State& state) {
  Exam exam;
  const AutoHeuristic heuristic(exam.questions.front(), exam.runtime);
  while (state.KeepRunning()) benchmark::DoNotOptimize(heuristic.choice());
}
BENCHMARK(decide_again);

void construct_and_decide(benchmark::State& state) {
  Exam exam;
  while (state.KeepRunningBatch(std::ssize(exam.questions))) {
    for (const auto& question : exam.questions) {
      benchmark::DoNotOptimize(AutoHeuristic(question, exam.runtime).choice());
    }
  }
}
BENCHMARK(construct_and_decide);

void log_a_row(benchmark::State& state) {
  const testing::Scratch scratch;
  ArtifactManager manager(
      {.dir = scratch.path(), .heuristic_collect = std::vector<std::string>{"mm"}});
  Runtime runtime(manager, Device{});
  Context context;
  for (const char* size : {"m", "k", "n", "stride_0", "stride_1", "stride_2", "stride_3"})
    context.add(size, 4096);
  for (const char* dtype : {"dtype_0", "dtype_1"}) context.add_category(dtype, "torch.float16");
  const Timing timing{"extern_mm", 0.11929599940776825};
  AutoHeuristic heuristic({.name = "mm", .choices = {timing.choice}, .context = context}, runtime);
  while (state.KeepRunning()) heuristic.record(timing);
  if (Log::read({runtime.log_path("mm")}).cases.empty()) state.SkipWithError("nothing was logged");
}
BENCHMARK(log_a_row);

}  // namespace
}  // namespace preheat::heuristic
