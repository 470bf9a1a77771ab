#include "namespace_name.hpp"

#include <algorithm>
#include <string>

#include <preheat/core/error.hpp>
#include <preheat/detail/core/text.hpp>

namespace preheat::heuristic {
namespace {

/// The keywords up to C++26, GNU's own words and macros, `std`, and the standard macros that
/// read as ordinary names.
constexpr std::string_view reserved_words =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue contract_assert decltype default delete do double dynamic_cast else enum"
    " explicit export extern false float for friend goto if inline int long mutable namespace new"
    " noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires return short signed sizeof static static_assert static_cast struct"
    " switch template this thread_local throw true try typedef typeid typename union unsigned using"
    " virtual void volatile wchar_t while xor xor_eq"
    " linux typeof unix std EOF NULL errno stderr stdin stdout ";

bool is_identifier(std::string_view word) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  return !word.empty() && !is_digit(word.front()) &&
         std::ranges::all_of(word, [&](char c) { return c == '_' || is_letter(c) || is_digit(c); });
}

bool is_reserved(std::string_view word) {
  const bool is_the_compilers =
      word.size() > 1 && word[0] == '_' && (word[1] == '_' || (word[1] >= 'A' && word[1] <= 'Z'));
  return is_the_compilers || reserved_words.find(fmt::format(" {} ", word)) != std::string::npos;
}

}  // namespace

void check_namespace_name(std::string_view name) {
  for (std::size_t start = 0; start <= name.size();) {
    const std::string_view word = name.substr(start, name.find("::", start) - start);
    if (!is_identifier(word)) {
      throw Error(ErrorCode::invalid_argument, "{} is not a namespace; write it as mm or tuned::mm",
                  detail::quote(name));
    }
    if (is_reserved(word)) {
      throw Error(ErrorCode::invalid_argument,
                  "{} is not a namespace, since C++ reserves {}; choose another word",
                  detail::quote(name), detail::quote(word));
    }
    start += word.size() + 2;
  }
}

}  // namespace preheat::heuristic
