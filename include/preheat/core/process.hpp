#pragma once

#include <map>
#include <string>
#include <vector>

#include <preheat/core/bytes.hpp>

namespace preheat::detail {

struct ProcessOptions {
  /// Set for the command, on top of this process's variables.
  std::map<std::string, std::string> environment{};
  bool capture_stdout = false;
  /// Signal handlers belong to the whole process, so only one command at a time may have this.
  bool pass_signals = true;
};

struct ProcessResult {
  /// As a shell gives it: 128 + `signal` for a killed command, 127 for one that was not found, and
  /// 126 for one that could not be executed.
  int status = 0;
  int signal = 0;  ///< The one that killed the command, or 0.
  Bytes output{};  ///< Its stdout, if captured.
};

/// Runs a command, found in `PATH`, to its end. One that cannot start gets a warning.
///
/// The command stands in for this process: it shares the terminal and the open streams, gets the
/// signals that are sent here, and is killed if this process is.
ProcessResult run_process(const std::vector<std::string>& argv, const ProcessOptions& options = {});

/// Makes a write to a closed pipe, or past `ulimit -f`, fail in place of killing this process.
/// Commands are not affected.
void survive_failed_writes();

/// Dies of the signal that killed the command, if one did, since a shell tells that from an exit
/// status. Otherwise gives the status to exit with. No destructor runs, so clean up first.
int end_like(const ProcessResult& result);

}  // namespace preheat::detail
