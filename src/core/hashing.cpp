#include <vector>

#include <preheat/core/archive/hashing.hpp>
#include <preheat/detail/core/file.hpp>

namespace preheat {

void HashingArchive::save_file(const std::filesystem::path& path) {
  const auto file = detail::File::open(path, detail::File::Access::read);
  const detail::FileStatus status = file.status();
  std::vector<char> piece(256 << 10);
  // A pipe tells no size, and the small files under /proc and /sys tell a wrong one.
  if (status.kind != detail::FileStatus::Kind::file || status.size < piece.size()) {
    save_text(file.read_to_end().view());
    return;
  }

  mark(Kind::text, status.size);
  std::uint64_t total = 0;
  while (const std::size_t count = file.read(piece)) {
    sha256_.update({piece.data(), count});
    total += count;
  }
  if (total != status.size) throw Error(ErrorCode::io, "{} changed while it was read", file.path());
}

}  // namespace preheat
