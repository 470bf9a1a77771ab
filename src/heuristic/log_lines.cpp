#include "log_lines.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <preheat/detail/core/text.hpp>
#include <preheat/heuristic/metadata.hpp>

namespace preheat::heuristic {
namespace {

std::string_view bare_line(std::string_view line) {
  return detail::trim(detail::without_byte_order_mark(line));
}

std::uint64_t next_block_size(std::string_view unfinished_line) {
  return std::max<std::uint64_t>(64 << 10, 2 * unfinished_line.size());
}

}  // namespace

LogLines::LogLines(const detail::File& file) : LogLines(file, 0, file.status().size) {
  is_stream_ = end_ == 0;
}

std::optional<std::string_view> LogLines::next() {
  while (true) {
    const std::size_t length = rest_.find('\n');
    if (std::min(length, rest_.size()) > limits::heuristic_line_size) {
      ++number_;
      throw Error(ErrorCode::limit_exceeded, "{}: the line is longer than the limit of {}", place(),
                  format_size(limits::heuristic_line_size));
    }
    if (length == std::string_view::npos) {
      if (!(is_stream_ ? read_more_of_stream() : read_more_of_file())) return std::nullopt;
      continue;
    }
    const std::string_view line = bare_line(rest_.substr(0, length));
    rest_.remove_prefix(length + 1);
    offset_ += length + 1;
    ++number_;
    if (!line.empty()) return line;
  }
}

std::string_view LogLines::unfinished() const { return bare_line(rest_); }

std::string LogLines::place() const {
  return fmt::format("{}:{}", file_->path(), std::max<std::size_t>(number_, 1));
}

bool LogLines::read_more_of_stream() {
  const std::size_t kept = rest_.size();
  std::string block(rest_);
  block.resize(next_block_size(rest_));
  block.resize(kept + file_->read(std::span(block).subspan(kept)));
  block_ = std::move(block);
  rest_ = block_.view();
  return rest_.size() > kept;
}

// A writer may replace a last line that was cut off. So the file is not mapped, and a line is never
// pieced together from two reads.
bool LogLines::read_more_of_file() {
  const std::uint64_t size = std::min(end_ - offset_, next_block_size(rest_));
  if (size <= rest_.size()) return false;
  block_ = file_->read_at(offset_, size);
  rest_ = block_.view();
  if (rest_.size() < size) end_ = offset_ + rest_.size();
  return true;
}

}  // namespace preheat::heuristic
