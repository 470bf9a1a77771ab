#include "json_tree.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include <preheat/core/text.hpp>

namespace preheat::detail {
namespace {

/// Takes the events of nlohmann's parser.
class JsonTreeBuilder {
 public:
  JsonTree take() && { return std::move(open_.front().items.front()); }

  bool null() { return add({}); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& text) {
    const bool is_integer = text.find_first_not_of("-0123456789") == std::string::npos;
    return add(is_integer ? Value::big_integer(text) : value);
  }
  bool string(const std::string& text) { return add(text); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }

  bool key(const std::string& text) {
    key_ = text;
    return true;
  }
  bool start_array(std::size_t /*size*/) { return open(JsonTree::Kind::array); }
  bool start_object(std::size_t /*size*/) { return open(JsonTree::Kind::object); }
  bool end_array() { return close(); }
  bool end_object() {
    std::vector<JsonTree>& members = open_.back().items;
    std::ranges::sort(members, {}, &JsonTree::key);
    const auto twice = std::ranges::adjacent_find(members, {}, &JsonTree::key);
    if (twice != members.end()) {
      throw Error(ErrorCode::wrong_format, "the key {} appears twice", quote(twice->key));
    }
    return close();
  }

  static bool parse_error(std::size_t column, const std::string& /*token*/,
                          const std::exception& error) {
    // The parser's own words lie between its position and its copy of the input.
    std::string_view why = error.what();
    why = why.substr(0, std::min(why.find("; last read"), why.find(" parsing '")));
    why.remove_prefix(why.find(" - ") != std::string::npos ? why.find(" - ") + 3
                                                           : why.find("] ") + 2);
    throw Error(ErrorCode::wrong_format, "bad JSON at column {} ({}); write one object to a line",
                column, why);
  }

 private:
  bool add(Value scalar) {
    open_.back().items.push_back({.key = std::exchange(key_, {}), .scalar = std::move(scalar)});
    return true;
  }

  bool open(JsonTree::Kind kind) {
    // A level of a value takes up to two of JSON, and the node around it takes a few more.
    if (open_.size() > 2 * limits::nesting + 8) {
      throw Error(ErrorCode::limit_exceeded, "a value is nested more than {} deep",
                  limits::nesting);
    }
    open_.push_back({.kind = kind, .key = std::exchange(key_, {})});
    return true;
  }

  bool close() {
    open_[open_.size() - 2].items.push_back(std::move(open_.back()));
    open_.pop_back();
    return true;
  }

  std::vector<JsonTree> open_{1};
  std::string key_;
};

}  // namespace

JsonTree JsonTree::parse(std::string_view text) {
  // The parser would take it for the end of the text.
  if (text.find('\0') != std::string_view::npos) {
    throw Error(ErrorCode::wrong_format, "a NUL byte is no part of JSON; save the file as UTF-8");
  }
  JsonTreeBuilder builder;
  nlohmann::json::sax_parse(text.begin(), text.end(), &builder);
  return std::move(builder).take();
}

}  // namespace preheat::detail
