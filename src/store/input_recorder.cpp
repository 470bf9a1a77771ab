#include <algorithm>
#include <array>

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

/// The digest alone would miss a change between the compile's read and ours. Asking without
/// following a link also catches a link that was pointed elsewhere.
bool has_changed_since(const std::string& path, Time start) {
  return std::ranges::any_of(std::array{Links::follow, Links::refuse}, [&](Links links) {
    const auto status = status_of(path, links);
    if (!status) return true;
    return status->changed + (status->has_rounded_time() ? 2s : 0s) >= start;
  });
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
