#include <filesystem>

#include <preheat/detail/core/wait.hpp>
#include <preheat/detail/store/input_recorder.hpp>

namespace preheat::detail {
namespace {

using namespace std::chrono_literals;

Time start_of_compile(bool waits_for_tick) {
  const Time now = std::chrono::system_clock::now();
  if (waits_for_tick) wait_until(100ms, [&] { return file_clock() > now; });
  return file_clock();
}

bool is_as_late_as(const FileStatus& status, Time start) {
  return status.changed + (status.has_rounded_time() ? 2s : 0s) >= start;
}

/// Whether the file has changed, or a link on the way to it. The digest alone would miss a change
/// between the compile's read and ours.
bool has_changed_since(const std::filesystem::path& path, Time start, int links_left = 40) {
  std::filesystem::path walked;
  for (const auto& part : path) {
    const auto status = status_of(walked /= part, Links::refuse);
    if (!status) return true;
    if (status->kind != FileStatus::Kind::folder && is_as_late_as(*status, start)) return true;
    if (status->kind != FileStatus::Kind::link) continue;
    std::error_code gone;
    const auto target = walked.parent_path() / read_symlink(walked, gone);
    if (gone || links_left == 0 || has_changed_since(target, start, links_left - 1)) return true;
  }
  return false;
}

}  // namespace

InputRecorder::InputRecorder(FileDigests digests, bool is_expected)
    : digests_(std::move(digests)), start_(start_of_compile(is_expected)) {}

bool InputRecorder::add(const std::string& path) try {
  auto known = states_.find(path);
  if (known == states_.end()) known = states_.emplace(path, digests_.of(path)).first;
  return known->second.has_value();
} catch (const Error& error) {
  mark_incomplete(error.what());
  return false;
}

void InputRecorder::mark_incomplete(std::string reason) {
  if (gap_.empty()) gap_ = reason.empty() ? "not all of its inputs are known" : std::move(reason);
}

InputList InputRecorder::finish() {
  if (!gap_.empty()) throw Error(ErrorCode::io, "{}", gap_);
  InputList list;
  const std::string folder = working_folder();
  for (const auto& [path, state] : states_) {
    if (state && has_changed_since(path, start_)) {
      throw Error(ErrorCode::io, "{} changed during the compile", quote_if_needed(path));
    }
    if (path.starts_with(folder + '/')) list.origin = folder;
    list.paths.emplace_back(path);
    list.states.push_back(state);
  }
  if (const std::string change = list.change_to(list.observe(digests_)); !change.empty()) {
    throw Error(ErrorCode::io, "{} during the compile", change);
  }
  return list;
}

}  // namespace preheat::detail
