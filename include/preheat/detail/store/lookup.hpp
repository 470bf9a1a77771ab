#pragma once

#include <optional>
#include <vector>

#include <preheat/detail/store/input_list.hpp>
#include <preheat/store/store.hpp>

namespace preheat::detail {

/// One call's search for a key: it judges the entries that the tiers offer.
///
/// A key holds the result that was stored last. The results for earlier inputs lie under variant
/// keys, which follow from the input lists of the entries that the search has passed over.
class Lookup {
 public:
  enum class InputRule { check_if_any, require, require_unless_put, ignore };

  Lookup(const Key& key, AcceptEntry accept, InputRule rule, FileDigests digests)
      : key_(key), accept_(std::move(accept)), rule_(rule), digests_(std::move(digests)) {}

  const Key& key() const noexcept { return key_; }

  /// Whether the entry's inputs hold and the caller takes it. The caller, who may load a module to
  /// decide, is not asked twice about what it has refused.
  bool accepts(const Entry& entry);

  /// Whether a compile under this key would see the inputs that `made` carries.
  bool has_inputs_of(const Key& made);

  /// The first entry that `get(key)` gives and that is accepted, under the key or a variant's.
  template <class Get>
  std::optional<Entry> search(Get get) {
    if (auto entry = get(key_); entry && accepts(*entry)) return entry;
    for (const Key& variant : variant_keys()) {
      if (auto entry = get(variant); entry && accepts(*entry)) return entry;
    }
    return std::nullopt;
  }

  /// The entries under the key that were made from other inputs, nearest tier first.
  const std::vector<Entry>& outdated() const noexcept { return outdated_; }
  /// The same under their variant keys, to be stored before a new result takes their place.
  std::vector<Entry> outdated_as_variants() const;

  /// The key of a new result. It carries `own`, and the lists that lead to the variants.
  Key key_with(InputList own) const;

 private:
  std::vector<Key> variant_keys();
  void note_outdated(const Entry& entry);

  Key key_;
  AcceptEntry accept_;
  InputRule rule_;
  FileDigests digests_;
  std::vector<Entry> refused_;
  std::vector<Entry> outdated_;
  /// Those of `outdated_`, each with other paths.
  std::vector<InputList> lists_;
};

}  // namespace preheat::detail
