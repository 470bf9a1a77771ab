#pragma once

#include <map>
#include <string>
#include <vector>

#include <preheat/core/bytes.hpp>
#include <preheat/detail/core/file.hpp>

namespace preheat::detail {

struct ProcessOptions {
  /// Set for the command, on top of this process's variables.
  std::map<std::string, std::string> environment{};
  /// Captures what the command has written by its end, even if a daemon keeps the stream open.
  bool capture_stdout = false;
  /// In place of this process's stdin and stderr.
  const File* input = nullptr;
  const File* errors = nullptr;
};

struct ProcessResult {
  /// As a shell gives it: 128 + `signal` for a killed command, 127 for one that was not found, and
  /// 126 for one that could not be executed.
  int status = 0;
  int signal = 0;  ///< The one that killed the command, or 0.
  /// Whether it was sent SIGTERM, SIGINT or SIGHUP, however it then ended.
  bool was_told_to_stop = false;
  Bytes output{};  ///< Its stdout, if captured.
};

/// The file that a command of this name would run; empty if there is none.
std::string find_program(const std::string& name);

/// Runs a command, found in `PATH`, to its end. One that cannot start gets a warning.
///
/// The command stands in for this process: it shares the terminal and the open streams, gets each
/// signal once, and is killed if this process is. As PID 1, this process reaps orphans meanwhile.
/// Run one command at a time, and block all signals in every other thread.
ProcessResult run_process(const std::vector<std::string>& argv, const ProcessOptions& options = {});

/// Replaces this process with the command. Returns only if it cannot start, with a warning, and
/// gives the status to exit with.
int exec_process(const std::vector<std::string>& argv,
                 const std::map<std::string, std::string>& environment);

/// Makes a write to a closed pipe, or past `ulimit -f`, fail in place of killing this process.
/// Commands are not affected.
void survive_failed_writes();

/// Dies of the signal that killed the command, if one did, since a shell tells that from an exit
/// status. Otherwise gives the status to exit with. No destructor runs, so clean up first.
int end_like(const ProcessResult& result);

}  // namespace preheat::detail
