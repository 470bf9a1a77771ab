#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include <preheat/detail/core/archive/base.hpp>

namespace preheat {

/// A Boost loading archive for what `OutArchive` wrote, safe on any input.
///
/// It trusts no count, so memory grows only as bytes are really read. Bad input throws an `Error`.
/// A `Bytes` that it loads shares the input's memory.
class InArchive : public detail::ArchiveBase<InArchive, false> {
 public:
  explicit InArchive(Bytes input) : input_(std::move(input)) {}

  template <class T>
  InArchive& operator>>(T&& value) {
    if constexpr (detail::is_instance<std::remove_cvref_t<T>, boost::serialization::nvp>) {
      load(value.value());
    } else {
      // Boost's wrappers arrive as const temporaries.
      load(const_cast<std::remove_cvref_t<T>&>(value));
    }
    return *this;
  }

  template <class T>
  T read() {
    T value{};
    load(value);
    return value;
  }

  void load_binary(void* data, std::size_t size) {
    take(size).copy(static_cast<char*>(data), size);
  }

  std::size_t remaining() const noexcept { return input_.size() - position_; }

  void expect_end() const {
    if (remaining() != 0) throw Error(ErrorCode::damaged, "stray bytes follow the data");
  }

 private:
  template <class T>
  void load(T& value) {
    using namespace detail;
    if constexpr (std::same_as<T, bool>) {
      value = below(2, read<std::uint8_t>()) != 0;
    } else if constexpr (Number<T>) {
      load_binary(&value, sizeof value);
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(read<std::underlying_type_t<T>>());
    } else if constexpr (is_instance<T, std::chrono::duration>) {
      value = T(read<typename T::rep>());
    } else if constexpr (Text<T>) {
      load_text(value);
    } else if constexpr (is_container<T> || is_array<T>) {
      load_range(value);
    } else if constexpr (Tuple<T>) {
      std::apply([this](auto&... parts) { (this->load(parts), ...); }, value);
    } else if constexpr (is_instance<T, std::optional>) {
      value.reset();
      if (read<bool>()) load(value.emplace());
    } else if constexpr (is_instance<T, std::variant>) {
      load_variant(value, std::make_index_sequence<std::variant_size_v<T>>());
    } else if constexpr (!std::same_as<T, std::monostate>) {
      serialize_class(value, read_version(version_of<T>));
    }
  }

  template <class T>
  void load_text(T& text) {
    static_assert(!std::same_as<T, std::string_view>, "a view would dangle: load a Bytes");
    const std::string_view view = take(read<std::uint64_t>());
    if constexpr (std::same_as<T, Bytes>) {
      text = input_.slice(position_ - view.size(), view.size());
    } else {
      text = view;
    }
  }

  template <class T>
  void load_range(T& range) {
    if constexpr (detail::is_array<T> && detail::ByteRange<T>) {
      load_binary(std::data(range), std::size(range));
    } else if constexpr (detail::is_array<T>) {
      for (auto& item : range) load(item);
    } else if constexpr (detail::ByteRange<T>) {
      const std::string_view view = take(read<std::uint64_t>());
      const auto* first = reinterpret_cast<const T::value_type*>(view.data());
      range.assign(first, first + view.size());
    } else {
      range.clear();
      auto count = read<std::uint64_t>();
      // Items of no bytes would otherwise let a count alone take any amount of time.
      for (expect(count); count > 0; --count) {
        if constexpr (requires { typename T::mapped_type; }) {
          range.insert(range.end(),
                       read<std::pair<typename T::key_type, typename T::mapped_type>>());
        } else {
          range.insert(range.end(), read<typename T::value_type>());
        }
      }
    }
  }

  template <class T, std::size_t... Index>
  void load_variant(T& variant, std::index_sequence<Index...> /*all*/) {
    const auto index = below(sizeof...(Index), read<std::uint32_t>());
    ((index == Index ? load(variant.template emplace<Index>()) : void()), ...);
  }

  std::uint32_t read_version(std::uint32_t latest) {
    const auto version = read<std::uint32_t>();
    if (version > latest) {
      throw Error(ErrorCode::unsupported_version,
                  "the data holds a class of version {}, and this program knows only up to {}",
                  version, latest);
    }
    return version;
  }

  static std::uint32_t below(std::size_t end, std::uint32_t tag) {
    if (tag >= end) throw Error(ErrorCode::damaged, "the data holds the unknown tag {}", tag);
    return tag;
  }

  void expect(std::uint64_t size) const {
    if (size > remaining()) throw Error(ErrorCode::truncated, "the data ends within a value");
  }

  std::string_view take(std::uint64_t size) {
    expect(size);
    return input_.view().substr(std::exchange(position_, position_ + size), size);
  }

  Bytes input_;
  std::size_t position_ = 0;
};

/// The one value that `input` holds, from its first byte to its last.
template <class T>
T decode(Bytes input) {
  InArchive archive(std::move(input));
  T value = archive.read<T>();
  archive.expect_end();
  return value;
}

}  // namespace preheat
