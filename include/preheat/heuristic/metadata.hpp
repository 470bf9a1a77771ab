#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/core/error.hpp>

namespace preheat::limits {

inline constexpr std::size_t heuristic_features = 256;
inline constexpr std::size_t heuristic_choices = 4096;
/// The first two lines of a log.
inline constexpr std::size_t heuristic_header_size = 1 << 20;
inline constexpr std::size_t heuristic_line_size = 16 << 20;

}  // namespace preheat::limits

namespace preheat::heuristic {

/// A feature without its value.
struct Column {
  std::string name{};
  bool categorical = false;

  friend auto operator<=>(const Column&, const Column&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & name & categorical;
  }
};

/// What a log or a model is about: one heuristic, on one kind of device, with these features.
struct Metadata {
  std::string name{};
  std::uint64_t shared_memory = 0;  ///< The most that a block can opt in to, in bytes.
  std::array<int, 2> capability{};  ///< The compute capability; 0.0 without a GPU.
  std::vector<Column> columns{};

  friend auto operator<=>(const Metadata&, const Metadata&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & name & shared_memory & capability & columns;
  }
};

/// A log is about another heuristic, device or set of features than it should be.
class PREHEAT_API InconsistentMetadata : public Error {
 public:
  /// The message names each difference. `place` is the file and line that hold `found`.
  InconsistentMetadata(std::string_view place, const Metadata& found, const Metadata& expected);
};

/// Each way in which they differ, as in `the name is "mm", not "bmm"`. Empty if they are equal.
PREHEAT_API std::string differences(const Metadata& found, const Metadata& expected);

}  // namespace preheat::heuristic
