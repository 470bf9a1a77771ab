// The targets of parsers.cpp for what a server or a credential service sends.

#include <preheat/detail/core/url_text.hpp>

#include "remote/aws_credentials.hpp"
#include "remote/value_format.hpp"

namespace preheat::testing {
namespace {

void reseal_at(std::string& data, std::size_t at) {
  const std::string_view record = std::string_view(data).substr(at);
  const std::size_t size = detail::EntryHead::size_in(record);
  if (size < detail::seal_size || size > record.size()) return;
  const Checksum checksum = checksum_of(record.substr(detail::seal_size, size - detail::seal_size));
  checksum.view().copy(&data[at + detail::magic_size], sizeof checksum);
}

}  // namespace

void fuzz_remote_value(std::string& data) {
  const std::size_t head = data.find(detail::EntryHead::magic);
  if (head != std::string::npos) reseal_at(data, head);
  reseal_at(data, 0);
  // All but the first bytes come as a server sends them, a few at a time.
  const auto read = [&](std::span<const detail::ValueRange> ranges, const detail::ByteSink& sink) {
    const auto end = std::min<std::uint64_t>(ranges.back().end(), data.size());
    for (std::uint64_t at = ranges.front().offset; at < end; at += 7) {
      sink(at, std::string_view(data).substr(at, std::min<std::uint64_t>(7, end - at)));
    }
  };
  detail::ValueDecoder decoder({data.substr(0, 40), false}, read, ArtifactType::aot, "golden", {});
  detail::Download download;
  if (decoder.content_size() < 16 << 20) decoder.finish(download);
}

void fuzz_remote_text(std::string& data) {
  if (data.starts_with('{')) detail::keys_in_json(data, "the input");
  if (data.starts_with('<')) detail::keys_in_xml(data, "the input");
  detail::command_in_config(data, "default");
  detail::shown_name(data);
  detail::Url(data, "the input").take_rest();
}

}  // namespace preheat::testing
