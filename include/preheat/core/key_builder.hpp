#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <preheat/core/archive/hashing.hpp>
#include <preheat/core/key.hpp>
#include <preheat/detail/core/fmt.hpp>

namespace preheat {

/// Makes the key `subject-<64 hex digits>` from everything that a compile depends on.
///
/// A value is anything that `HashingArchive` takes: numbers, strings, ranges of bytes, containers,
/// and any class with a Boost `serialize`. The order of the fields counts only among those with one
/// name.
class KeyBuilder {
 public:
  explicit KeyBuilder(std::string subject) : subject_(std::move(subject)) {}

  /// Adds a field. Only its name and digest are stored, so the value may be large or private.
  template <class T>
  KeyBuilder& add(const std::string& name, const T& value) {
    fields_.emplace(name, KeyField{name, digest_of(value), std::nullopt});
    return *this;
  }

  /// As `add` of the file's content. Its name does not count. Throws an `Error` if it is
  /// unreadable.
  KeyBuilder& add_file(const std::string& name, const std::filesystem::path& path) {
    fields_.emplace(name, KeyField{name, digest_of_file(path), std::nullopt});
    return *this;
  }

  /// As `add`, and also stores the value as fmt prints it, for the explanation of a miss.
  template <class T>
  KeyBuilder& add_shown(const std::string& name, const T& value) {
    return add_shown(name, value, fmt::format("{}", value));
  }

  /// As `add`, and also stores `text`, which is no part of the key's identity.
  template <class T>
  KeyBuilder& add_shown(const std::string& name, const T& value, std::string text) {
    fields_.emplace(name, KeyField{name, digest_of(value), std::move(text)});
    return *this;
  }

  Key build() const {
    std::vector<KeyField> fields;
    HashingArchive archive;
    archive << subject_;
    for (const auto& [name, field] : fields_) {
      archive << name << field.digest;
      fields.push_back(field);
    }
    return {subject_ + '-' + archive.finish().hex(), fields};
  }

 private:
  std::string subject_;
  std::multimap<std::string, KeyField> fields_;
};

}  // namespace preheat
