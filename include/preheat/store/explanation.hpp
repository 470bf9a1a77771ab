#pragma once

#include <optional>
#include <string>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/core/artifact.hpp>
#include <preheat/detail/core/fmt.hpp>

namespace preheat {

/// A field in which two keys differ. A side is empty if its key lacks the field.
struct PREHEAT_API FieldDifference {
  std::string name{};
  std::optional<KeyField> cached{};
  std::optional<KeyField> wanted{};

  /// As in `arch=80, not 90` or `another source`, to follow "was cached with".
  std::string to_string() const;
};

/// The fields that differ, by name. Fields of one name are compared in their order.
PREHEAT_API std::vector<FieldDifference> differences(const Key& cached, const Key& wanted);

/// Why a key is, or is not, in a cache. Prints with fmt.
struct PREHEAT_API Explanation {
  Key wanted;
  /// The entry of the same subject that differs in the fewest fields.
  std::optional<Key> nearest{};
  std::vector<FieldDifference> differences{};
  /// If the key itself is cached, why its inputs do not hold, as in `kernel.cuh has changed`.
  std::string stale_input{};

  static Explanation among(const std::vector<EntryInfo>& entries, const Key& wanted);

  /// As in `matmul was cached with arch=80, not 90`.
  std::string to_string() const;
};

}  // namespace preheat

template <>
struct fmt::formatter<preheat::Explanation> : preheat::detail::ToStringFormatter {};
