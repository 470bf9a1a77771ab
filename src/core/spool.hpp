#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <preheat/core/error.hpp>
#include <preheat/core/limits.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/staged_file.hpp>
#include <preheat/detail/core/text.hpp>

namespace preheat::detail {

/// Gathers a stream of unknown length: a short one on the heap, and a long one in a scratch file
/// for as long as the disk takes it.
class Spool {
 public:
  /// `name` is for messages.
  explicit Spool(std::string name) : name_(std::move(name)) {}

  std::uint64_t size() const noexcept { return spilled_ + held_.size(); }

  /// Throws an `Error` if that much more would pass the limit.
  void check_room_for(std::uint64_t more) const {
    if (size() + more <= limits::artifact_size) return;
    throw Error(ErrorCode::limit_exceeded, "{} gives over {}, which is the limit of a stream",
                name_, format_size(limits::artifact_size));
  }

  void append(std::string_view piece) {
    check_room_for(piece.size());
    if (held_.size() + piece.size() > most_on_heap) spill();
    held_ += piece;
  }

  Bytes take() && {
    if (spilled_ == 0) return std::move(held_);
    spill();
    if (held_.empty()) return scratch_->file().contents();
    return std::move(held_.insert(0, scratch_->file().read_at(0, spilled_).view()));
  }

 private:
  void spill() try {
    if (disk_failed_) return;
    if (!scratch_) scratch_.emplace(temporary_folder(), 0600);
    scratch_->file().write(held_);
    spilled_ += held_.size();
    held_.clear();
  } catch (const Error& error) {
    disk_failed_ = true;
    log(LogLevel::debug, "{}; using memory instead", error.what());
  }

  std::string name_;
  std::string held_;
  std::optional<StagedFile> scratch_;
  std::uint64_t spilled_ = 0;
  bool disk_failed_ = false;
};

}  // namespace preheat::detail
