#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <preheat/heuristic/auto_heuristic.hpp>

namespace preheat::heuristic {

/// An `AutoHeuristic` over a compiler's own kernels, which its autotuner times later.
///
/// When collecting, it logs what `Runtime::reports()` is told about its name, inputs and kernels,
/// for as long as it lives. `Kernel` is copied, so it is a handle or a pointer.
template <class Kernel>
class Selector {
 public:
  /// Those not described here are as in `AutoHeuristic::Options`.
  struct Options {
    std::string name{};
    std::vector<Kernel> kernels{};
    /// A kernel's name in logs and reports. No two kernels may share one.
    std::function<std::string(const Kernel&)> id{};
    /// As in the autotuner's report.
    std::string inputs{};
    /// Without one, `choice` gives nothing where the model does not decide.
    std::function<std::optional<Kernel>()> fallback{};
    Context context{};
    std::vector<DerivedFeature> derived{};
    Precondition precondition{};
    std::optional<std::filesystem::path> log_path{};
  };

  explicit Selector(Options options, Runtime& runtime = Runtime::global())
      : fallback_(std::move(options.fallback)) {
    if (!options.id) {
      throw Error(ErrorCode::invalid_argument, "the selector {} needs an id function",
                  detail::quote(options.name));
    }
    std::vector<std::string> ids;
    for (Kernel& kernel : options.kernels) {
      ids.push_back(options.id(kernel));
      if (kernels_.emplace(ids.back(), std::move(kernel)).second) continue;
      throw Error(ErrorCode::invalid_argument, "two kernels of {} have the id {}",
                  detail::quote(options.name), detail::quote(ids.back()));
    }
    heuristic_ = std::make_shared<AutoHeuristic>(
        AutoHeuristic::Options{.name = options.name,
                               .choices = ids,
                               .context = std::move(options.context),
                               .derived = std::move(options.derived),
                               .precondition = std::move(options.precondition),
                               .log_path = std::move(options.log_path)},
        runtime);
    if (!heuristic_->is_collecting()) return;
    // The listener shares the heuristic, since a report may be under way when this object ends.
    subscription_ = runtime.reports().subscribe(
        {std::move(options.name), std::move(options.inputs), std::move(ids)},
        [heuristic = heuristic_](std::span<const Timing> timings) { heuristic->record(timings); });
  }

  /// The model's pick, or else the fallback's.
  std::optional<Kernel> choice() const {
    if (const auto best = heuristic_->top_k(1)) return kernels_.at(best->front());
    return fallback_ ? fallback_() : std::nullopt;
  }

  /// As `AutoHeuristic::top_k`. An always-included id that no kernel has is passed over.
  std::optional<std::vector<Kernel>> top_k(
      std::size_t k, const std::vector<std::string>& always_included = {}) const {
    const auto ids = heuristic_->top_k(k, always_included);
    if (!ids) return std::nullopt;
    std::vector<Kernel> best;
    for (const std::string& id : *ids) {
      if (const auto found = kernels_.find(id); found != kernels_.end())
        best.push_back(found->second);
    }
    return best;
  }

  bool is_collecting() const noexcept { return heuristic_->is_collecting(); }
  std::optional<double> collected_feedback(const std::string& id) const {
    return heuristic_->collected_feedback(id);
  }

 private:
  std::map<std::string, Kernel> kernels_;
  std::function<std::optional<Kernel>()> fallback_;
  std::shared_ptr<AutoHeuristic> heuristic_;
  TimingReports::Subscription subscription_;
};

}  // namespace preheat::heuristic
