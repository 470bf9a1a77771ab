#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/core/digest.hpp>
#include <preheat/detail/core/archive/base.hpp>
#include <preheat/detail/core/archive/foreign_bytes.hpp>

namespace preheat {

/// A Boost saving archive that feeds SHA-256, so that different values give different digests.
///
/// Kinds and lengths are hashed, so `("ab", "c")` differs from `("a", "bc")`, and 1 from 1.0, "1"
/// and true. Integers hash by value, all strings and ranges of bytes alike, all sequences alike,
/// and unordered containers alike in any order. No pointer compiles, and no path: the one does
/// not say where its bytes end, and the other is not its file's content.
class PREHEAT_API HashingArchive : public detail::ArchiveBase<HashingArchive, true> {
 public:
  template <class T>
  HashingArchive& operator<<(const T& value) {
    save(value);
    return *this;
  }

  void save_binary(const void* data, std::size_t size) {
    save_text({static_cast<const char*>(data), size});
  }

  /// Hashes the file's content as one string, in pieces. Throws an `Error` if it cannot be read.
  void save_file(const std::filesystem::path& path);

  /// The digest of everything since the last `finish`.
  Digest finish() { return sha256_.finish(); }

 private:
  enum class Kind : char {
    boolean = 'b',
    natural = 'u',
    negative = 'n',
    real = 'f',
    text = 's',
    sequence = 'l',
    unordered = 'm',
    tuple = 't',
    duration = 'd',
    optional = 'o',
    variant = 'v',
    object = '{',
    end = '}',
  };

  template <class T>
  void save(const T& value) {
    using namespace detail;
    static_assert(!std::is_pointer_v<T>,
                  "a pointer does not say where its bytes end: pass a std::string_view or a span");
    static_assert(!std::is_base_of_v<std::filesystem::path, T>,
                  "a path is only a name: use add_file or digest_of_file for the content, or "
                  "path.string() for the name");
    if constexpr (Number<T>) {
      save_number(value);
    } else if constexpr (std::is_enum_v<T>) {
      save(static_cast<std::underlying_type_t<T>>(value));
    } else if constexpr (is_instance<T, boost::serialization::nvp>) {
      save(value.const_value());
    } else if constexpr (is_instance<T, std::chrono::duration>) {
      mark(Kind::duration, 0);
      *this << value.count() << T::period::num << T::period::den;
    } else if constexpr (Text<T>) {
      save_text(text_of(value));
    } else if constexpr (is_container<T> || is_array<T> || is_span<T>) {
      save_range(value);
    } else if constexpr (Tuple<T>) {
      mark(Kind::tuple, std::tuple_size_v<T>);
      std::apply([this](const auto&... parts) { (this->save(parts), ...); }, value);
    } else if constexpr (is_instance<T, std::optional>) {
      mark(Kind::optional, value.has_value());
      if (value) save(*value);
    } else if constexpr (is_instance<T, std::variant>) {
      mark(Kind::variant, value.index());
      std::visit([this](const auto& held) { this->save(held); }, value);
    } else if constexpr (std::same_as<T, std::monostate>) {
      mark(Kind::tuple, 0);
    } else if constexpr (ForeignBytes<T>) {
      save_text(foreign_view_of(value));
    } else {
      mark(Kind::object, version_of<T>);
      serialize_class(const_cast<T&>(value), version_of<T>);
      mark(Kind::end, 0);
    }
  }

  template <class T>
  void save_number(T number) {
    static_assert(sizeof number <= sizeof(std::uint64_t), "split an integer of over 64 bits");
    if constexpr (std::same_as<T, bool>) {
      mark(Kind::boolean, number);
    } else if constexpr (std::same_as<T, char>) {
      // Whether char is signed depends on the architecture.
      mark(Kind::natural, static_cast<unsigned char>(number));
    } else if constexpr (std::is_floating_point_v<T>) {
      mark(Kind::real, std::bit_cast<std::uint64_t>(static_cast<double>(number)));
    } else {
      mark(number < T{0} ? Kind::negative : Kind::natural, static_cast<std::uint64_t>(number));
    }
  }

  template <class T>
  void save_range(const T& range) {
    if constexpr (detail::ByteRange<T>) {
      std::string_view bytes = detail::view_of(range);
      // A literal's last NUL is no part of its text. Any others are.
      constexpr bool literal = std::is_array_v<T> && std::same_as<std::remove_extent_t<T>, char>;
      if (literal && bytes.ends_with('\0')) bytes.remove_suffix(1);
      save_text(bytes);
    } else if constexpr (detail::Unordered<T>) {
      std::vector<Digest> items;
      items.reserve(range.size());
      HashingArchive each = nested();
      for (const auto& item : range) items.push_back((each << item).finish());
      std::ranges::sort(items);
      mark(Kind::unordered, items.size());
      for (const Digest& item : items) sha256_.update(item.view());
    } else {
      mark(Kind::sequence, std::size(range));
      for (const auto& item : range) save(item);
    }
  }

  void save_text(std::string_view text) {
    mark(Kind::text, text.size());
    sha256_.update(text);
  }

  void mark(Kind kind, std::uint64_t number) {
    sha256_.update(detail::bytes_of(kind)).update(detail::bytes_of(number));
  }

  Sha256 sha256_;
};

/// The digest of the values, one after another, by the rules of `HashingArchive`.
template <class... T>
Digest digest_of(const T&... values) {
  HashingArchive archive;
  (archive << ... << values);
  return archive.finish();
}

/// The `digest_of` a file's content. Throws an `Error` if the file cannot be read.
inline Digest digest_of_file(const std::filesystem::path& path) {
  HashingArchive archive;
  archive.save_file(path);
  return archive.finish();
}

}  // namespace preheat
