#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/core/bytes.hpp>
#include <preheat/core/digest.hpp>

namespace preheat {

/// One input of a built key, kept so that a miss can be explained.
struct KeyField {
  std::string name{};
  Digest digest{};
  std::optional<std::string> shown{};  ///< The value as text, if its author allowed that.

  friend bool operator==(const KeyField&, const KeyField&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & name & digest & shown;
  }
};

/// The name of an artifact: any string of up to `limits::key_size` bytes, or what `KeyBuilder`
/// made. Its identity is its text alone. Copies are cheap.
class PREHEAT_API Key {
 public:
  Key(std::string_view text, const std::vector<KeyField>& fields);
  Key(std::string_view text) : Key(text, std::vector<KeyField>()) {}
  Key(const std::string& text) : Key(std::string_view(text)) {}
  Key(const char* text) : Key(std::string_view(text)) {}
  // Copy-only, so that a moved-from Key stays valid.
  Key(const Key&) = default;
  Key& operator=(const Key&) = default;

  /// The key whose `record` this is. Throws an `Error` if it is none.
  static Key from_record(std::string_view record);
  /// The text in a `record`, without the work of making a key. Throws as `from_record` does.
  static std::string_view text_in(std::string_view record);

  const std::string& text() const noexcept { return state_->text; }
  /// SHA-256 of the text.
  const Digest& digest() const noexcept { return state_->digest; }
  /// The text and the fields, as entries and bundles store them.
  const std::string& record() const noexcept { return state_->record; }

  /// The fields of a built key, sorted by name. A plain key has none.
  std::vector<KeyField> fields() const;
  /// The encoded list of the files that the key's entry was made from; empty if it names none.
  std::string_view inputs() const noexcept {
    return std::string_view(record()).substr(record().size() - state_->inputs_size);
  }
  Key with_inputs(std::string inputs) const;
  /// The text without the digest that `KeyBuilder` ends it with.
  std::string_view subject() const noexcept { return subject_of(text()); }
  static std::string_view subject_of(std::string_view text) noexcept;

  friend bool operator==(const Key& a, const Key& b) noexcept { return a.digest() == b.digest(); }

 private:
  Key(std::string_view text, std::string record, std::size_t inputs_size);

  struct State {
    std::string text;
    std::string record;
    Digest digest;
    std::size_t inputs_size;  ///< They end the record.
  };

  std::shared_ptr<const State> state_;
};

}  // namespace preheat
