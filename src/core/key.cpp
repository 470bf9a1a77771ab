#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/core/key.hpp>
#include <preheat/core/limits.hpp>
#include <preheat/core/text.hpp>

namespace preheat {
namespace {

using KeyRecord = std::pair<std::string, std::vector<KeyField>>;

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
  state_ = std::make_shared<const State>(State{std::move(text), std::move(record), digest});
}

Key Key::from_record(std::string_view record) {
  auto [text, fields] = decode<KeyRecord>(Bytes(record, nullptr));
  return {std::move(text), fields};
}

std::string_view Key::text_in(std::string_view record) {
  return InArchive(Bytes(record, nullptr)).read<Bytes>().view();
}

std::vector<KeyField> Key::fields() const {
  return decode<KeyRecord>(Bytes(record(), nullptr)).second;
}

std::string_view Key::subject_of(std::string_view text) noexcept {
  const std::size_t dash = text.find_last_not_of("0123456789abcdef");
  const bool built = dash != std::string_view::npos && text[dash] == '-' &&
                     text.size() - dash - 1 == 2 * sizeof(Digest);
  return built ? text.substr(0, dash) : text;
}

}  // namespace preheat
