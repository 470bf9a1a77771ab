#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <preheat/heuristic/log_writer.hpp>
#include <preheat/heuristic/runtime.hpp>

namespace preheat::heuristic {

/// Says whether a heuristic applies. If not, it neither collects nor decides.
using Precondition = std::function<bool(const Device&, const Context&)>;

/// One choice among named alternatives, made by a learned model where there is one.
///
/// `PREHEAT_HEURISTIC_COLLECT` and `PREHEAT_HEURISTIC_USE` switch logging and deciding on by name.
/// With both off it only ever calls the fallback. Safe from many threads.
class AutoHeuristic {
 public:
  struct Options {
    std::string name{};
    std::vector<std::string> choices{};
    /// Decides when the model does not.
    std::function<std::string()> fallback{};
    Context context{};
    /// Times a choice. Without it, timings come through `record`.
    std::function<double(const std::string& choice)> feedback{};
    /// The model may read these. As in PyTorch, they are not logged.
    std::vector<DerivedFeature> derived{};
    /// Sees the context without the derived features.
    Precondition precondition{};
    /// In place of the log in the cache folder. A failure to write here throws.
    std::optional<std::filesystem::path> log_path{};
  };

  /// When collecting, this runs the feedback for each choice, and logs it.
  explicit AutoHeuristic(Options options, Runtime& runtime = Runtime::global())
      : options_(std::move(options)), runtime_(&runtime) {
    const bool collects = runtime.collects(options_.name);
    const bool uses = runtime.uses(options_.name);
    if (!collects && !uses) return;
    const Device* known = runtime.device_if_known();
    if (known == nullptr) return;
    const Device& device = *known;
    if (options_.precondition && !options_.precondition(device, options_.context)) return;

    const Metadata metadata = Runtime::metadata_of(options_.name, device, options_.context);
    if (collects) start_collecting(device, metadata);
    if (uses) model_ = runtime.models().find(metadata);
    if (model_) options_.context.derive(options_.derived);
  }

  /// The model's pick, or else the fallback's. Throws an `Error` if it takes a fallback and there
  /// is none.
  std::string choice() const {
    if (const auto order = ranked(1)) return options_.choices[order->front()];
    if (options_.fallback) return options_.fallback();
    throw Error(ErrorCode::invalid_argument, "the heuristic {} needs a fallback",
                detail::quote(options_.name));
  }

  /// The `k` best choices, best first, and then those of `always_included` that are not among
  /// them. Nothing where `choice` would fall back.
  std::optional<std::vector<std::string>> top_k(
      std::size_t k, const std::vector<std::string>& always_included = {}) const {
    const auto order = ranked(k);
    if (!order) return std::nullopt;
    std::vector<std::string> best;
    for (const std::size_t index : *order) best.push_back(options_.choices[index]);
    for (const std::string& choice : always_included) {
      if (std::ranges::count(best, choice) == 0) best.push_back(choice);
    }
    return best;
  }

  /// Whether collecting is on for this name, and the precondition holds.
  bool is_collecting() const noexcept { return collection_ != nullptr; }

  /// Logs timings of the choices, if it is collecting.
  void record(std::span<const Timing> timings) {
    if (!collection_) return;
    for (const Timing& timing : timings) {
      if (std::ranges::find(options_.choices, timing.choice) != options_.choices.end()) continue;
      throw Error(ErrorCode::invalid_argument, "{} is not a choice of the heuristic {}",
                  detail::quote(timing.choice), detail::quote(options_.name));
    }
    with_log([&] { collection_->log.append(collection_->context, timings); });
    const std::scoped_lock lock(collection_->mutex);
    for (const auto& [choice, feedback] : timings) collection_->feedback[choice] = feedback;
  }
  void record(const Timing& timing) { record(std::span(&timing, 1)); }

  /// The last feedback that this object collected for the choice.
  std::optional<double> collected_feedback(const std::string& choice) const {
    if (!collection_) return std::nullopt;
    const std::scoped_lock lock(collection_->mutex);
    const auto found = collection_->feedback.find(choice);
    if (found == collection_->feedback.end()) return std::nullopt;
    return found->second;
  }

  const std::vector<std::string>& choices() const noexcept { return options_.choices; }

 private:
  struct Collection {
    Collection(LogWriter writer, Context logged)
        : log(std::move(writer)), context(std::move(logged)) {}

    LogWriter log;
    Context context;
    detail::Mutex mutex;
    std::map<std::string, double> feedback;
  };

  template <class Use>
  void with_log(Use use) {
    options_.log_path ? use() : runtime_->with_cache_log(use);
  }

  void start_collecting(const Device& device, const Metadata& metadata) {
    LogWriter log(
        options_.log_path ? *options_.log_path : runtime_->log_path(options_.name, device),
        metadata);
    // Before the timing, which may take minutes.
    log.check(options_.context, options_.choices);
    with_log([&] { log.check_file(options_.choices); });
    collection_ = std::make_unique<Collection>(std::move(log), options_.context);
    if (!options_.feedback) return;

    std::vector<Timing> timings;
    timings.reserve(options_.choices.size());
    for (const std::string& choice : options_.choices)
      timings.push_back({choice, options_.feedback(choice)});
    record(timings);
  }

  std::optional<std::vector<std::size_t>> ranked(std::size_t count) const {
    if (!model_) return std::nullopt;
    Ranking ranking = model_->rank(options_.context, options_.choices, count);
    if (!ranking.doubt) return std::move(ranking.order);
    detail::log(detail::LogLevel::info, "the model of {} is unsure: {}", options_.name,
                *ranking.doubt);
    return std::nullopt;
  }

  Options options_;
  Runtime* runtime_;
  std::unique_ptr<Collection> collection_;
  std::shared_ptr<const Model> model_;
};

}  // namespace preheat::heuristic
