#include <elf.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <span>

#include <preheat/core/archive/hashing.hpp>
#include <preheat/core/error.hpp>
#include <preheat/core/shared_library.hpp>

namespace preheat {
namespace {

using Segment = ElfW(Phdr);

/// A library or program as the loader has mapped it.
struct LoadedObject {
  ElfW(Addr) base = 0;
  std::span<const Segment> segments;

  std::string_view memory_of(const Segment& segment) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
    return {reinterpret_cast<const char*>(base + segment.p_vaddr), segment.p_filesz};
  }
};

LoadedObject object_at(const void* address) {
  struct Search {
    ElfW(Addr) address;
    LoadedObject found{};
  } search{reinterpret_cast<ElfW(Addr)>(address)};
  const auto visit = [](dl_phdr_info* info, std::size_t /*size*/, void* data) -> int {
    auto& [wanted, found] = *static_cast<Search*>(data);
    found = {info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum}};
    const ElfW(Addr) offset = wanted - found.base;
    return static_cast<int>(std::ranges::any_of(found.segments, [offset](const Segment& segment) {
      return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
    }));
  };
  if (dl_iterate_phdr(visit, &search) != 0) return search.found;
  throw Error(ErrorCode::invalid_argument, "{} points into no loaded library", address);
}

/// Empty if the notes have none.
std::string_view build_id_in(std::string_view notes, std::size_t alignment) {
  const auto padded = [&](std::size_t size) {
    return (size + alignment - 1) / alignment * alignment;
  };
  for (ElfW(Nhdr) note{}; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t start = std::min(padded(sizeof note + note.n_namesz), notes.size());
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with("GNU")) {
      return notes.substr(start, note.n_descsz);
    }
    notes.remove_prefix(std::min(start + padded(note.n_descsz), notes.size()));
  }
  return {};
}

}  // namespace

Digest digest_of_library(const void* address) {
  const LoadedObject object = object_at(address);
  for (const Segment& segment : object.segments) {
    if (segment.p_type != PT_NOTE) continue;
    const auto id =
        build_id_in(object.memory_of(segment), std::max<std::size_t>(segment.p_align, 4));
    if (!id.empty()) return digest_of(id);
  }
  // The file may have been replaced since it was loaded, so the code is read where it runs.
  HashingArchive archive;
  for (const Segment& segment : object.segments) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & (PF_R | PF_W)) == PF_R) {
      archive << checksum_of(object.memory_of(segment));
    }
  }
  return archive.finish();
}

}  // namespace preheat
