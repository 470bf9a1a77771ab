#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include <preheat/detail/core/file.hpp>
#include <preheat/detail/core/progress.hpp>

namespace preheat::detail {

/// The turn to read a file and replace it, among all hosts that share its folder.
///
/// The holder is whoever created a file beside it, since a file server decides that for all hosts,
/// as it does not decide locks. The holder keeps changing that file, and loses the turn if it
/// stops.
class UpdateTurn {
 public:
  /// `progress` is told of no progress during a wait, so that it can end the wait by throwing.
  UpdateTurn(const std::string& target, const Progress& progress);
  ~UpdateTurn();
  UpdateTurn(const UpdateTurn&) = delete;
  UpdateTurn& operator=(const UpdateTurn&) = delete;

  /// False if this process was held up for so long that another took the turn.
  bool is_still_ours() const;

 private:
  bool try_to_take();
  void beat_until_ended();

  std::string path_;
  std::string token_;
  File file_{-1, {}};
  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  std::unique_ptr<std::jthread> heart_;
};

/// Makes this host ask the server again which file has the name, and how large it is. Call it only
/// during a turn.
void forget_cached_name(const std::string& path);

}  // namespace preheat::detail
