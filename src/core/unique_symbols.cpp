#include "unique_symbols.hpp"

#include <link.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <stdexcept>
#include <vector>

namespace preheat::detail {
namespace {

using ElfSegment = ElfW(Phdr);
using ElfSymbol = ElfW(Sym);

/// A shared object as the loader reads it, with no use of sections, which may have been stripped.
/// Whatever points outside the image throws `std::out_of_range`.
class ElfImage {
 public:
  explicit ElfImage(std::string_view image) : image_(image) {
    const auto header = read<ElfW(Ehdr)>(0);
    segments_ = read_many<ElfSegment>(header.e_phoff, header.e_phnum);
    for (const ElfSegment& segment : segments_) {
      if (segment.p_type != PT_DYNAMIC) continue;
      using Row = ElfW(Dyn);
      for (const Row& row : read_many<Row>(segment.p_offset, segment.p_filesz / sizeof(Row))) {
        if (row.d_tag == DT_NULL) break;
        addresses_[row.d_tag] = row.d_un.d_ptr;
      }
    }
  }

  std::uint64_t symbols_offset() const { return offset_of(DT_SYMTAB); }
  std::vector<ElfSymbol> symbols() const {
    return read_many<ElfSymbol>(symbols_offset(), symbol_count());
  }

 private:
  using Word = std::uint32_t;

  template <class T>
  std::vector<T> read_many(std::uint64_t offset, std::uint64_t count) const {
    const std::string_view rest = image_.substr(offset);
    if (count > rest.size() / sizeof(T)) throw std::out_of_range("past the image");
    std::vector<T> values(count);
    rest.copy(reinterpret_cast<char*>(values.data()), count * sizeof(T));
    return values;
  }

  template <class T>
  T read(std::uint64_t offset) const {
    return read_many<T>(offset, 1).front();
  }

  std::uint64_t offset_of(std::int64_t tag) const {
    const std::uint64_t address = addresses_.at(tag);
    for (const ElfSegment& segment : segments_) {
      if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
        return address - segment.p_vaddr + segment.p_offset;
      }
    }
    throw std::out_of_range("in no segment");
  }

  /// Only the hash table tells it. In GNU's, the last symbol ends the chain that starts last.
  std::uint64_t symbol_count() const {
    if (!addresses_.contains(DT_GNU_HASH)) return read<Word>(offset_of(DT_HASH) + sizeof(Word));
    struct Header {
      Word buckets, first_symbol, filter_words, filter_shift;
    };
    const std::uint64_t table = offset_of(DT_GNU_HASH);
    const auto header = read<Header>(table);
    const std::uint64_t buckets = table + sizeof header + header.filter_words * sizeof(ElfW(Addr));
    const std::uint64_t chains = buckets + header.buckets * sizeof(Word);

    Word last = 0;
    for (const Word start : read_many<Word>(buckets, header.buckets)) last = std::max(last, start);
    if (last < header.first_symbol) return header.first_symbol;
    while (read<Word>(chains + (last - header.first_symbol) * sizeof(Word)) % 2 == 0) ++last;
    return last + 1;
  }

  std::string_view image_;
  std::vector<ElfSegment> segments_;
  std::map<std::int64_t, std::uint64_t> addresses_;
};

}  // namespace

void weaken_unique_symbols(std::string_view image, const File& copy) try {
  const ElfImage elf(image);
  std::vector<ElfSymbol> symbols = elf.symbols();
  for (ElfSymbol& symbol : symbols) {
    if (ELF64_ST_BIND(symbol.st_info) != STB_GNU_UNIQUE) continue;
    symbol.st_info = ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol.st_info));
  }
  copy.write_at(elf.symbols_offset(), {reinterpret_cast<const char*>(symbols.data()),
                                       symbols.size() * sizeof(ElfSymbol)});
} catch (const std::out_of_range&) {  // NOLINT(bugprone-empty-catch): the loader says what is wrong
}

}  // namespace preheat::detail
