#include <elf.h>

#include <algorithm>
#include <cstring>

#include <preheat/core/file.hpp>
#include <preheat/interop/file_names.hpp>
#include <preheat/interop/shared_object.hpp>

namespace preheat::detail {

SharedObject examine_shared_object(const std::string& path) {
  const auto file = File::open_if_present(path, File::Access::read_quietly);
  if (!file) return SharedObject::no;
  Elf64_Ehdr header{};
  file->read_at(0, {reinterpret_cast<char*>(&header), sizeof header});
  const std::uint64_t size = file->status().size;

  const bool begins_as_elf =
      std::memcmp(header.e_ident, ELFMAG, std::min<std::uint64_t>(size, SELFMAG)) == 0;
  if (begins_as_elf && size < sizeof header && path.ends_with(".so")) {
    return SharedObject::cut_short;
  }

  const bool is_shared = begins_as_elf && header.e_type == ET_DYN && header.e_machine != EM_CUDA &&
                         header.e_machine != EM_AMDGPU;
  if (!is_shared) return is_named_as_shared_object(path) ? SharedObject::whole : SharedObject::no;

  // Linkers put the table of sections at the end.
  const std::uint64_t end = header.e_shoff + std::uint64_t{header.e_shnum} * header.e_shentsize;
  const bool is_cut = header.e_ident[EI_CLASS] == ELFCLASS64 && end > size;
  return is_cut ? SharedObject::cut_short : SharedObject::whole;
}

}  // namespace preheat::detail
