#pragma once

#include <array>
#include <bit>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <variant>

#include <boost/serialization/nvp.hpp>

#include <preheat/core/bytes.hpp>

// The kinds of value that the archives encode themselves, since Boost's adapters for them differ
// between its versions. Every other class goes through its `serialize`.

namespace preheat::detail {

static_assert(std::endian::native == std::endian::little, "the formats are little-endian");

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <class... Args, template <class...> class Template>
inline constexpr bool is_instance<Template<Args...>, Template> = true;

// An instance of a template that takes its allocator as an argument. A class that derives from a
// container is not one, so the members that it adds are never skipped.
template <class T>
inline constexpr bool is_container = false;
template <template <class...> class Template, class... Args>
  requires requires(Template<Args...> container) { container.begin(); } &&
               (std::same_as<Args, typename Template<Args...>::allocator_type> || ...)
inline constexpr bool is_container<Template<Args...>> = true;

template <class T>
inline constexpr bool is_array = std::is_array_v<T>;
template <class T, std::size_t Size>
inline constexpr bool is_array<std::array<T, Size>> = true;

template <class T>
inline constexpr bool is_span = false;
template <class T, std::size_t Size>
inline constexpr bool is_span<std::span<T, Size>> = true;

template <class T>
concept Unordered = is_container<T> && requires { typename T::hasher; };

template <class T>
concept Tuple = is_instance<T, std::pair> || is_instance<T, std::tuple>;

template <class T>
concept Byte =
    std::same_as<T, char> || std::same_as<T, unsigned char> || std::same_as<T, std::byte>;

/// A vector, array or span of bytes, which is encoded in one step.
template <class T>
concept ByteRange = requires(T& range) {
  requires Byte<std::remove_cvref_t<decltype(*std::data(range))>>;
} && (is_container<T> || is_array<T> || is_span<T>);

template <ByteRange T>
std::string_view view_of(const T& bytes) {
  return {reinterpret_cast<const char*>(std::data(bytes)), std::size(bytes)};
}

template <class T>
concept Text = std::same_as<T, std::string> || std::same_as<T, std::string_view> ||
               std::same_as<T, Bytes> || std::same_as<T, std::filesystem::path>;

template <Text T>
std::string_view text_of(const T& text) {
  if constexpr (std::same_as<T, Bytes>) {
    return text.view();
  } else if constexpr (std::same_as<T, std::filesystem::path>) {
    return text.native();
  } else {
    return text;
  }
}

template <class T>
concept Number = std::is_integral_v<T> || std::same_as<T, float> || std::same_as<T, double>;

template <class T>
std::string_view bytes_of(const T& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

}  // namespace preheat::detail
