#include "piece_reader.hpp"

#include <algorithm>

#include <preheat/detail/core/compression.hpp>

namespace preheat::detail {

void PieceReader::add(std::uint64_t at, std::string_view data) {
  while (!data.empty() && at < offsets_.back()) {
    const std::size_t i = std::ranges::upper_bound(offsets_, at) - offsets_.begin() - 1;
    const std::string_view part = data.substr(0, offsets_[i + 1] - at);
    if (!checksums_[i]) add_to_piece(i, at - offsets_[i], part);
    at += part.size();
    data.remove_prefix(part.size());
  }
}

void PieceReader::add_to_piece(std::size_t i, std::uint64_t at, std::string_view part) {
  // libcurl hands over 16 KiB at a time, and writes of that size are slow.
  constexpr std::size_t least_written = 256 << 10;
  const std::uint64_t start = i * value_piece_size;
  const auto size = std::min<std::uint64_t>(value_piece_size, content_size_ - start);
  const std::uint64_t stored_size = offsets_[i + 1] - offsets_[i];
  const bool is_raw = stored_size == size;

  Piece& piece = under_way_[i];
  if (at > piece.received || at + part.size() <= piece.received) return;
  part.remove_prefix(piece.received - at);
  piece.received += part.size();
  const bool is_whole = piece.received == stored_size;
  const auto is_due = [&] { return is_whole || (is_raw && part.size() >= least_written); };
  if (!piece.held.empty() || !is_due()) {
    piece.held.reserve(is_raw ? 2 * least_written : stored_size);
    part = piece.held.append(part);
    if (!is_due()) return;
  }

  if (!digests_.empty()) piece.digest.update(part);
  if (!digests_.empty() && is_whole && piece.digest.finish() != digests_[i]) {
    throw Error(ErrorCode::untrusted, "it was changed after it was signed");
  }
  if (!is_raw) {
    decoded_.resize(size);
    if (!decompress(part, decoded_))
      throw Error(ErrorCode::damaged, "the entry's content is damaged");
    part = {decoded_.data(), size};
  }
  piece.checksum.update(part);
  write_(start + (is_raw ? piece.received - part.size() : 0), part);
  piece.held.clear();
  if (is_whole) checksums_[i] = under_way_.extract(i).mapped().checksum.finish();
}

std::optional<Checksum> PieceReader::checksum() const {
  if (checksums_.size() == 1) return checksums_.front();
  std::string joined;
  for (const auto& each : checksums_) {
    if (!each) return std::nullopt;
    joined += each->view();
  }
  return checksum_of(joined);
}

}  // namespace preheat::detail
