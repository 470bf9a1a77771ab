#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/core/key.hpp>
#include <preheat/core/limits.hpp>
#include <preheat/detail/core/text.hpp>

namespace preheat {
namespace {

using KeyRecord = std::pair<std::string, std::vector<KeyField>>;

/// Inputs travel as a last field, so that every store and format that keeps a key keeps them.
constexpr std::string_view inputs_field("\0inputs", 7);

std::size_t size_of_inputs(const std::vector<KeyField>& fields) {
  const bool has_inputs = !fields.empty() && fields.back().name == inputs_field;
  return has_inputs && fields.back().shown ? fields.back().shown->size() : 0;
}

}  // namespace

Key::Key(std::string text, const std::vector<KeyField>& fields) {
  if (text.size() > limits::key_size) {
    throw Error(ErrorCode::limit_exceeded,
                "the key {} is {} bytes long, and the limit is {}; hash it with KeyBuilder",
                detail::quote(text), detail::format_count(text.size()),
                format_size(limits::key_size));
  }
  std::string record = encode(text, fields);
  if (record.size() - text.size() > limits::key_fields_size) {
    throw Error(ErrorCode::limit_exceeded,
                "the fields of the key {} take over {}; add a container as one field",
                detail::quote(text), format_size(limits::key_fields_size));
  }
  const Digest digest = sha256(text);
  state_ = std::make_shared<const State>(
      State{std::move(text), std::move(record), digest, size_of_inputs(fields)});
}

Key Key::from_record(std::string_view record) {
  auto [text, fields] = decode<KeyRecord>(Bytes(record, nullptr));
  return {std::move(text), fields};
}

std::string_view Key::text_in(std::string_view record) {
  return InArchive(Bytes(record, nullptr)).read<Bytes>().view();
}

std::vector<KeyField> Key::fields() const {
  std::vector<KeyField> fields = decode<KeyRecord>(Bytes(record(), nullptr)).second;
  if (!inputs().empty()) fields.pop_back();
  return fields;
}

Key Key::with_inputs(std::string inputs) const {
  if (inputs == this->inputs()) return *this;
  std::vector<KeyField> all = fields();
  if (!inputs.empty())
    all.push_back({.name = std::string(inputs_field), .shown = std::move(inputs)});
  return {text(), all};
}

std::string_view Key::subject_of(std::string_view text) noexcept {
  const std::size_t dash = text.find_last_not_of("0123456789abcdef");
  const bool built = dash != std::string_view::npos && text[dash] == '-' &&
                     text.size() - dash - 1 == 2 * sizeof(Digest);
  return built ? text.substr(0, dash) : text;
}

}  // namespace preheat
