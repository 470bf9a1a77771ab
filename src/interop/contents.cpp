#include <algorithm>

#include <preheat/core/archive/out.hpp>
#include <preheat/core/limits.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/interop/contents.hpp>

namespace preheat::detail {

Checksum PackedUnit::id() const { return checksum_of(encode(tool, name)); }

Checksum PackedUnit::version() const { return checksum_of(encode(files)); }

std::uint64_t PackedUnit::size() const {
  std::uint64_t total = 0;
  for (const PackedFile& file : files) total += file.size;
  return total;
}

std::string Environment::name() const { return sha256(encode(facts, host)).hex().substr(0, 8); }

void Contents::add(PackedUnit unit, const std::optional<HostClass>& host_class) {
  unit.class_id = host_class ? host_class->id() : any_host_id;
  if (host_class) classes[unit.class_id] = *host_class;
  units.push_back(std::move(unit));
}

std::string file_metadata(const PackedFile& file) { return encode(file.checksum, file.executable); }

void check_file_size(const std::string& folder, const UnitFile& file) {
  if (file.size <= limits::artifact_size) return;
  throw Error(ErrorCode::limit_exceeded, "{} is {}, and the limit is {}",
              join_path(folder, file.path), format_size(file.size),
              format_size(limits::artifact_size));
}

std::optional<PackedUnit> describe_unit(const Tool& tool, const std::string& folder,
                                        const Unit& unit, const SecretGuard& secrets) try {
  if (!is_whole(tool, folder, unit)) return std::nullopt;
  PackedUnit packed{.tool = tool.name, .name = unit.name, .folder = folder};
  for (const UnitFile& file : unit.files) {
    check_file_size(folder, file);
    const Bytes content = read_portably(tool, folder, file);
    if (!tool.is_public) secrets.check(file.path, content.view());
    const auto modified = tool.uses_ninja ? file.modified : std::chrono::nanoseconds();
    packed.files.push_back(
        {{file.path, content.size(), modified, file.executable}, checksum_of(content.view())});
  }
  const auto is_unchanged = [&](const UnitFile& file) {
    return examine_file(folder, file.path) == file;
  };
  if (!std::ranges::all_of(unit.files, is_unchanged)) return std::nullopt;
  return packed;
} catch (const Error& error) {
  if (error.code() != ErrorCode::not_found) throw;
  return std::nullopt;
}

}  // namespace preheat::detail
