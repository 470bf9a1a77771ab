#pragma once

#include <string>

#include <preheat/core/api.hpp>
#include <preheat/detail/core/file.hpp>
#include <preheat/detail/core/progress.hpp>

// Sharing folders with other processes, which may be on other machines.

namespace preheat::detail {

/// 16 hex digits that tell this machine from others, and outlast a restart.
const std::string& machine_id();

/// Differs between machines, and after each restart.
const std::string& boot_id();

/// 16 random hex digits.
PREHEAT_API std::string random_name();

enum class Sharing { shared, alone };

/// Takes `flock`'s lock, which Python can take too, until the file's last descriptor closes.
/// Returns false if it is held. Where there are no locks, it is never held.
bool try_flock(const File& file, Sharing sharing);

/// Creates the folder, and holds it against this machine's other processes while the result lives.
/// `progress` is told of no progress during a wait, so that it can end the wait by throwing.
File lock_folder(const std::string& folder, const Progress& progress = {});

}  // namespace preheat::detail
