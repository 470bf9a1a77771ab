#include "json_tree.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include <nlohmann/json.hpp>

#include <preheat/core/error.hpp>
#include <preheat/core/limits.hpp>
#include <preheat/detail/core/text.hpp>

namespace preheat::detail {

/// Takes the events of nlohmann's parser.
class JsonTreeParser::Builder {
 public:
  explicit Builder(JsonTreeParser& parser) : parser_(parser) {}

  bool null() { return add({}); }
  bool boolean(bool value) { return add({.kind = Kind::boolean, .number = value ? 1 : 0}); }
  bool number_integer(std::int64_t value) { return add({.kind = Kind::integer, .number = value}); }
  bool number_unsigned(std::uint64_t value) {
    return std::in_range<std::int64_t>(value) ? number_integer(static_cast<std::int64_t>(value))
                                              : big_integer(std::to_string(value));
  }
  bool number_float(double value, const std::string& text) {
    if (text.find_first_not_of("-0123456789") == std::string::npos) return big_integer(text);
    return add({.kind = Kind::real, .number = std::bit_cast<std::int64_t>(value)});
  }
  bool string(const std::string& text) { return add({.kind = Kind::string, .text = keep(text)}); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }

  bool key(const std::string& text) {
    key_ = keep(text);
    return true;
  }
  bool start_array(std::size_t /*size*/) { return open(Kind::array); }
  bool start_object(std::size_t /*size*/) { return open(Kind::object); }
  bool end_array() { return close(); }
  bool end_object() {
    const std::span<JsonTree> members = open_items();
    // Most keys differ in length, which is quicker to compare than their text.
    std::ranges::sort(members, [](const JsonTree& a, const JsonTree& b) {
      return a.key.size() == b.key.size() ? a.key < b.key : a.key.size() < b.key.size();
    });
    const auto twice = std::ranges::adjacent_find(members, {}, &JsonTree::key);
    if (twice != members.end()) {
      throw Error(ErrorCode::wrong_format, "the key {} appears twice", quote(twice->key));
    }
    return close();
  }

  static bool parse_error(std::size_t column, const std::string& token,
                          const std::exception& error) {
    // The parser's own words lie between its position and its copy of the input.
    std::string_view why = error.what();
    why = why.substr(0, std::min(why.find("; last read"), why.find(" parsing '")));
    why.remove_prefix(why.find(" - ") != std::string::npos ? why.find(" - ") + 3
                                                           : why.find("] ") + 2);
    if (why == "number overflow") {
      throw Error(ErrorCode::limit_exceeded,
                  "the number that ends at column {} is beyond 1.79e308; write it as a string",
                  column);
    }
    // Python's json module writes NaN and Infinity, which are no JSON.
    const bool is_non_finite = token.ends_with('N') || token.ends_with('I');
    throw Error(ErrorCode::wrong_format, "bad JSON at column {} ({}); {}", column, why,
                is_non_finite ? R"(write NaN or Infinity as {"float": "nan"} or {"float": "inf"})"
                              : "write one object to a line");
  }

 private:
  using Kind = JsonTree::Kind;

  template <class T>
  const T* copy_of(std::span<const T> items) {
    T* const copy = std::pmr::polymorphic_allocator<T>(&parser_.memory_).allocate(items.size());
    std::uninitialized_copy(items.begin(), items.end(), copy);
    return copy;
  }

  std::string_view keep(const std::string& text) { return {copy_of<char>(text), text.size()}; }

  bool big_integer(const std::string& digits) {
    return add({.kind = Kind::big_integer, .text = keep(digits)});
  }

  bool add(const JsonTree& item) {
    parser_.pending_.emplace_back(item).key = std::exchange(key_, {});
    return true;
  }

  bool open(Kind kind) {
    // A level of a value takes up to two of JSON, and the node around it takes a few more.
    if (parser_.open_.size() >= 2 * limits::nesting + 8) {
      throw Error(ErrorCode::limit_exceeded, "a value is nested more than {} deep",
                  limits::nesting);
    }
    parser_.open_.push_back(parser_.pending_.size());
    return add({.kind = kind});
  }

  std::span<JsonTree> open_items() {
    return std::span(parser_.pending_).subspan(parser_.open_.back() + 1);
  }

  bool close() {
    const std::span<const JsonTree> items = open_items();
    const std::size_t place = parser_.open_.back();
    parser_.pending_[place].items = {copy_of(items), items.size()};
    parser_.pending_.resize(place + 1);
    parser_.open_.pop_back();
    return true;
  }

  JsonTreeParser& parser_;
  std::string_view key_;
};

JsonTree JsonTreeParser::parse(std::string_view text) {
  // The parser would take it for the end of the text.
  if (text.find('\0') != std::string_view::npos) {
    throw Error(ErrorCode::wrong_format, "a NUL byte is no part of JSON; save the file as UTF-8");
  }
  memory_.release();
  pending_.clear();
  open_.clear();
  Builder builder(*this);
  nlohmann::json::sax_parse(text.begin(), text.end(), &builder);
  return pending_.front();
}

}  // namespace preheat::detail
