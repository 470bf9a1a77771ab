#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/core/bytes.hpp>
#include <preheat/heuristic/context.hpp>
#include <preheat/heuristic/forest.hpp>
#include <preheat/heuristic/metadata.hpp>

namespace preheat::heuristic {

/// The best of the choices on offer.
struct Ranking {
  /// Indices into the offer, best first. Choices that the model never saw come last.
  std::vector<std::size_t> order{};
  /// Why the order is not to be trusted, if it is not.
  std::optional<std::string> doubt{};
};

/// What was learned from a log. It never changes, so any number of threads may share it.
class PREHEAT_API Model {
 public:
  /// A feature that the model reads, and the values of it that the model was trained on.
  struct Input {
    Column column{};
    /// The range of a numerical feature's finite values. With none, `least` is above `most`.
    double least = 0;
    double most = 0;
    /// The number that stands for each category. A numerical feature has `inf` and `-inf` here, if
    /// it took those values.
    std::map<std::string, std::uint32_t> codes{};

    /// The model trusts itself up to four times beyond its data.
    double least_trusted() const { return least > 0 ? least / 4 : least * 4; }
    double most_trusted() const { return most > 0 ? most * 4 : most / 4; }
    bool trusts(double value) const {
      return (value >= least_trusted() && value <= most_trusted()) ||
             (std::isinf(value) && codes.contains(python_spelling(value)));
    }

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive & column & least & most & codes;
    }
  };

  struct Data {
    Metadata metadata{};
    std::uint64_t contexts = 0;   ///< How many it was trained on.
    std::vector<Input> inputs{};  ///< The logged features, and then any derived ones.
    std::vector<std::string> choices{};
    Forest forest{};
    std::vector<float> importance{};  ///< Each formula's share of what the trees explain.

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive & metadata & contexts & inputs & choices & forest & importance;
    }
  };

  static constexpr std::uint32_t format_version = 1;

  /// Throws an `Error` if the data contradicts itself.
  explicit Model(Data data);

  /// docs/formats/heuristic-model.md has the format. Errors call the bytes `name`.
  static Model from_bytes(const Bytes& bytes, std::string_view name = "the model");
  static Model load(const std::filesystem::path& path);
  /// Whether the path is a regular file that starts as a model does.
  static bool is_in(const std::filesystem::path& path);
  Bytes to_bytes() const;

  const Data& data() const noexcept { return data_; }
  const Metadata& metadata() const noexcept { return data_.metadata; }

  /// A formula as people would write it, such as `m * n / k` or `alignment(n)`.
  std::string name_of(const Formula& formula) const;

  /// The `count` best of `offered`, or all if they are fewer. It answers even when in doubt.
  Ranking rank(const Context& context, std::span<const std::string> offered,
               std::size_t count) const {
    Ranking ranking;
    std::vector<double> inputs(data_.inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = read(i, context, ranking.doubt);

    std::vector<std::size_t> choices(offered.size());
    std::ranges::transform(offered, choices.begin(), [&](const std::string& name) {
      const auto known = index_of_.find(name);
      return known == index_of_.end() ? index_of_.size() : known->second;
    });
    const std::vector<std::int32_t> costs = data_.forest.costs(inputs, choices);
    if (costs.empty() || std::ranges::min(costs) == Forest::unknown) {
      ranking.doubt = "it knows none of the choices on offer";
    }

    ranking.order = cheapest(costs, count);
    return ranking;
  }

 private:
  /// The indices of the `count` least costs. Of equal ones, the earlier comes first.
  static std::vector<std::size_t> cheapest(const std::vector<std::int32_t>& costs,
                                           std::size_t count) {
    if (count == 1 && !costs.empty()) {
      return {static_cast<std::size_t>(std::ranges::find(costs, std::ranges::min(costs)) -
                                       costs.begin())};
    }
    std::vector<std::size_t> order(costs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(costs[i], i); });
    order.resize(std::min(count, order.size()));
    return order;
  }

  /// The value of one input. Sets `doubt` if the model has seen nothing like it.
  double read(std::size_t index, const Context& context, std::optional<std::string>& doubt) const {
    const Input& input = data_.inputs[index];
    const auto& [name, categorical] = input.column;
    const std::vector<Feature>& features = context.features();
    const bool in_place = index < features.size() && features[index].name == name;
    const Feature* feature = in_place ? &features[index] : context.find(name);
    if (!feature || feature->categorical != categorical) {
      doubt = fmt::format("it needs the feature {}", detail::quote(name));
      return 0;
    }
    if (categorical) {
      const auto code = input.codes.find(feature->text);
      if (code != input.codes.end()) return code->second;
      doubt = fmt::format("it never saw {} = {}", name, detail::quote(feature->text));
      return 0;
    }
    const double value = feature->number;
    if (!input.trusts(value)) {
      doubt = fmt::format("{} = {} is far from its data, which run from {} to {}", name, value,
                          input.least, input.most);
    }
    return value;
  }

  Data data_;
  std::unordered_map<std::string, std::size_t> index_of_;
};

}  // namespace preheat::heuristic
