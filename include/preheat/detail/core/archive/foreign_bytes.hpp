#pragma once

#include <concepts>
#include <iterator>
#include <string_view>
#include <type_traits>

#include <boost/serialization/serialization.hpp>

#include <preheat/detail/core/archive/kinds.hpp>

// Tells another library's view of bytes, such as `llvm::StringRef`, from a class that has a
// `serialize`. That one may hold more than its bytes, so its `serialize` must be what is hashed.

namespace preheat::detail {
namespace probe {

struct Archive;

/// Ties with Boost's default, so that only a call to a better overload compiles.
template <class AnyArchive, class T>
void serialize(AnyArchive& archive, T& value, unsigned version);

template <class T>
concept HasFreeSerialize =
    requires(Archive& archive, T& value, boost::serialization::version_type version) {
      serialize(archive, value, version);
    };

/// The name is ambiguous in `Beside<T>` if `T` has it too, even as a private member.
struct Named {
  int serialize;
};
template <class T>
struct Beside : T, Named {};

template <class T>
constexpr bool may_have_member_serialize() {
  if constexpr (std::is_final_v<T>) {
    return requires(Archive& archive, T& value) { value.serialize(archive, 0U); };
  } else {
    return !requires { &Beside<T>::serialize; };
  }
}

}  // namespace probe

template <class T>
concept AnyByte = Byte<T> || std::same_as<T, signed char> || std::same_as<T, char8_t>;

/// A pointer and a size leave no room for a shape or a type, which the bytes would not show.
template <class T>
concept ViewSized =
    std::is_trivially_copy_constructible_v<T> && sizeof(T) <= sizeof(std::string_view);

template <class T>
concept ForeignBytes = std::is_class_v<T> && ViewSized<T> && requires(const T& range) {
  { std::begin(range) } -> std::contiguous_iterator;
  std::end(range) - std::begin(range);
  requires AnyByte<std::remove_cvref_t<decltype(*std::begin(range))>>;
} && !probe::may_have_member_serialize<T>() && !probe::HasFreeSerialize<T>;

template <ForeignBytes T>
std::string_view foreign_view_of(const T& range) {
  return {reinterpret_cast<const char*>(std::to_address(std::begin(range))),
          static_cast<std::size_t>(std::end(range) - std::begin(range))};
}

}  // namespace preheat::detail
