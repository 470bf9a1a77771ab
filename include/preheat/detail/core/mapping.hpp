#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include <preheat/core/api.hpp>

// Keeping a process small while it copies mapped files of gigabytes.

namespace preheat::detail {

/// While one lives, the large files that this thread maps are read only in order to be copied.
/// Whatever hashes, writes or sends a part of one then unmaps that part's pages.
class PREHEAT_API PassingThrough {
 public:
  PassingThrough() noexcept;
  ~PassingThrough();
  PassingThrough(const PassingThrough&) = delete;
  PassingThrough& operator=(const PassingThrough&) = delete;
};

/// Gives the owner of a file's read-only mapping, after noting it if it is passing through.
std::shared_ptr<void> note_mapping(std::shared_ptr<void> mapping, std::size_t size);

/// Unmaps the pages of a part of a noted mapping, which stays readable. Ignores other memory.
PREHEAT_API void release_pages(std::string_view part) noexcept;

}  // namespace preheat::detail
