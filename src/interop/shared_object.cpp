#include <elf.h>

#include <algorithm>
#include <cstring>

#include <preheat/detail/core/file.hpp>
#include <preheat/detail/interop/shared_object.hpp>

namespace preheat::detail {

bool is_cut_short(const std::string& path) {
  const auto file = File::open_if_present(path, File::Access::read_quietly);
  if (!file) return true;
  Elf64_Ehdr header{};
  file->read_at(0, {reinterpret_cast<char*>(&header), sizeof header});
  const std::uint64_t size = file->status().size;

  if (std::memcmp(header.e_ident, ELFMAG, std::min<std::uint64_t>(size, SELFMAG)) != 0) {
    return header.e_ident[0] == 0;  // The linker writes the header last.
  }
  // It puts the table of sections at the end.
  const std::uint64_t end = header.e_shoff + std::uint64_t{header.e_shnum} * header.e_shentsize;
  return size < sizeof header || (header.e_ident[EI_CLASS] == ELFCLASS64 && end > size);
}

}  // namespace preheat::detail
