#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/core/key.hpp>
#include <preheat/core/limits.hpp>
#include <preheat/detail/core/text.hpp>

namespace preheat {
namespace {

/// A `KeyField` where it lies in a record.
struct FieldView {
  Bytes name;
  Digest digest;
  std::optional<Bytes> shown;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & name & digest & shown;
  }
};

using RecordView = std::pair<Bytes, std::vector<FieldView>>;

RecordView view_of_record(std::string_view record) {
  return decode<RecordView>(Bytes(record, nullptr));
}

/// Inputs travel as a last field, so that every store and format that keeps a key keeps them.
constexpr std::string_view inputs_field("\0inputs", 7);

template <class Field>
std::size_t size_of_inputs(const std::vector<Field>& fields) {
  if (fields.empty() || !fields.back().shown) return 0;
  const Field& last = fields.back();
  return std::string_view(last.name.data(), last.name.size()) == inputs_field ? last.shown->size()
                                                                              : 0;
}

void check_key_size(std::string_view text, std::string_view record) {
  if (text.size() > limits::key_size) {
    throw Error(ErrorCode::limit_exceeded,
                "the key {} is {} bytes long, and the limit is {}; hash it with KeyBuilder",
                detail::quote(text), detail::format_count(text.size()),
                format_size(limits::key_size));
  }
  if (record.size() - text.size() > limits::key_fields_size) {
    throw Error(ErrorCode::limit_exceeded,
                "the fields of the key {} take over {}; add a container as one field",
                detail::quote(text), format_size(limits::key_fields_size));
  }
}

}  // namespace

Key::Key(std::string_view text, std::string record, std::size_t inputs_size) {
  check_key_size(text, record);
  state_ = std::make_shared<const State>(
      State{std::string(text), std::move(record), sha256(text), inputs_size});
}

Key::Key(std::string_view text, const std::vector<KeyField>& fields)
    : Key(text, encode(text, fields), size_of_inputs(fields)) {}

Key Key::from_record(std::string_view record) {
  const auto [text, fields] = view_of_record(record);
  return {text.view(), std::string(record), size_of_inputs(fields)};
}

std::string_view Key::text_in(std::string_view record) {
  return InArchive(Bytes(record, nullptr)).read<Bytes>().view();
}

std::vector<KeyField> Key::fields() const {
  std::vector<FieldView> views = view_of_record(record()).second;
  if (!inputs().empty()) views.pop_back();
  std::vector<KeyField> fields;
  fields.reserve(views.size());
  for (const auto& [name, digest, shown] : views) {
    KeyField& field = fields.emplace_back(KeyField{std::string(name.view()), digest});
    if (shown) field.shown = shown->view();
  }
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
