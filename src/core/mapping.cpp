#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>

#include <preheat/detail/core/made_once.hpp>
#include <preheat/detail/core/mapping.hpp>

namespace preheat::detail {
namespace {

thread_local int passing_scopes = 0;
constinit std::atomic<std::size_t> noted_mapping_count = 0;

struct NotedMappings {
  static NotedMappings& all() {
    return made_once([] { return new NotedMappings; });
  }

  Mutex mutex;
  std::map<const char*, const char*> starts_by_end;
};

}  // namespace

PassingThrough::PassingThrough() noexcept { ++passing_scopes; }
PassingThrough::~PassingThrough() { --passing_scopes; }

std::shared_ptr<void> note_mapping(std::shared_ptr<void> mapping, std::size_t size) {
  constexpr std::size_t smallest = 16 << 20;
  if (passing_scopes == 0 || size < smallest) return mapping;
  void* const start = mapping.get();
  const char* const end = static_cast<char*>(start) + size;
  NotedMappings& noted = NotedMappings::all();
  const std::shared_ptr<void> owner(start, [&noted, end, mapping](void* /*start*/) mutable {
    {
      const std::scoped_lock lock(noted.mutex);
      noted_mapping_count -= noted.starts_by_end.erase(end);
    }
    mapping.reset();
  });
  const std::scoped_lock lock(noted.mutex);
  noted.starts_by_end[end] = static_cast<char*>(start);
  ++noted_mapping_count;
  return owner;
}

void release_pages(std::string_view part) noexcept {
  if (noted_mapping_count == 0 || part.empty()) return;
  NotedMappings& noted = NotedMappings::all();
  std::unique_lock lock(noted.mutex);
  const auto found = noted.starts_by_end.upper_bound(std::to_address(part.begin()));
  if (found == noted.starts_by_end.end() || std::less()(part.data(), found->second)) return;
  const auto [end, start] = *found;
  lock.unlock();

  // A fault also maps the pages around it, up to a huge page's worth.
  constexpr std::size_t margin = 2 << 20;
  const auto offset = static_cast<std::size_t>(part.data() - start);
  const std::size_t from = (offset - std::min(offset, margin)) / margin * margin;
  const auto to = std::min<std::size_t>(offset + part.size() + margin, end - start);
  madvise(const_cast<char*>(start + from), to - from, MADV_DONTNEED);
}

}  // namespace preheat::detail
