#include <unistd.h>

#include <algorithm>

#include <preheat/core/config.hpp>
#include <preheat/detail/bundle/local_copy.hpp>
#include <preheat/detail/bundle/opening.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/machine.hpp>
#include <preheat/detail/core/record_file.hpp>
#include <preheat/detail/store/cache_folder.hpp>

namespace preheat::detail {
namespace {

struct CopyNote {
  BundleServer::State state{};
  /// Copies are not synced, so one from before a restart is checked once more.
  std::string boot{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & state & boot;
  }
};

/// A malformed variable must not cost a start its bundle.
Settings settings_of_copies(const std::filesystem::path& cache_dir) try {
  return Settings::from(cache_dir.empty() ? Config() : Config{.dir = cache_dir});
} catch (const Error&) {
  return {.dir = cache_dir};
}

std::string make_copy_folder(const std::string& root, const std::string& id) {
  CacheFolder{root, true}.create();
  std::string folder = join_path(root, id);
  make_folders(folder, 0700);
  const StagedFile trial(folder);
  return folder;
}

}  // namespace

void check_whole_bundle(const File& file, const std::string& name) {
  const auto read_at = [&](std::uint64_t at, std::size_t size) { return file.read_at(at, size); };
  const OpenedBundle bundle = open_bundle(name, read_at, file.status().size, Trust());
  parallel_for(bundle.blocks->count(), [&](std::size_t i) { bundle.blocks->stored(i); });
}

LocalCopy::LocalCopy(std::filesystem::path cache_dir, const std::string& address)
    : cache_dir_(std::move(cache_dir)), id_(sha256(address).hex().substr(0, 16)) {}

const std::string& LocalCopy::folder() {
  if (!folder_.empty()) return folder_;
  const Settings settings = settings_of_copies(cache_dir_);
  bound_ = settings.max_size.of(ArtifactType("bundle"));
  const std::string name = fmt::format("bundles.{}", geteuid());
  try {
    if (!settings.dir.empty() && writes(settings.mode)) {
      CacheFolder{settings.dir, settings.dir_is_default}.create();
      return folder_ = make_copy_folder(settings.dir / name, id_);
    }
  } catch (const Error& error) {
    log(LogLevel::info, "the bundle's copy goes to the temporary folder: {}", error.what());
  }
  const auto temporary = std::filesystem::absolute(temporary_folder());
  return folder_ = make_copy_folder(temporary / ("preheat-" + name), id_);
}

std::optional<BundleServer::State> LocalCopy::state() try {
  const auto noted = read_record<CopyNote>(folder() + "/state");
  const auto file = File::open_if_present(path(), File::Access::read_quietly);
  if (!noted || !file) return std::nullopt;
  const Bytes header = file->read_at(0, BundleHeader::size);
  if (header.view() != noted->state.header) return std::nullopt;
  BundleHeader::read(header.view(), file->status().size, path());
  if (noted->boot != boot_id()) {
    check_whole_bundle(*file, path());
    note(noted->state);
  }
  // The folder's time is the copy's last use. Setting the copy's own could copy it up in an
  // overlay.
  File::open(folder(), File::Access::read).touch(std::chrono::system_clock::now());
  return noted->state;
} catch (const Error& error) {
  log(LogLevel::debug, "{}", error.what());
  return std::nullopt;
}

void LocalCopy::keep(StagedFile& staged, const BundleServer::State& state) {
  staged.commit(path());
  note(state);
  try {
    sweep_staged_files(folder());
    enforce_bound();
  } catch (const Error& error) {
    log(LogLevel::info, "cannot tidy the copies of bundles: {}", error.what());
  }
}

void LocalCopy::note(const BundleServer::State& state) {
  write_record(folder() + "/state", CopyNote{state, boot_id()});
}

void LocalCopy::remove() { remove_file(path()); }

void LocalCopy::enforce_bound() const {
  struct Other {
    std::string path;
    Time used;
    std::uint64_t size;
  };
  std::vector<Other> others;
  std::uint64_t total = 0;
  const std::string root = parent_of(folder_);
  for (const std::string& id : list_folder(root)) {
    const std::string path = fmt::format("{}/{}/bundle", root, id);
    const auto file = status_of(path, Links::refuse);
    const auto folder = status_of(parent_of(path), Links::refuse);
    if (!file || !folder) continue;
    total += file->size;
    if (id != id_) others.push_back({path, folder->modified, file->size});
  }
  std::ranges::sort(others, {}, &Other::used);
  for (const Other& other : others) {
    if (total <= bound_) return;
    remove_file(other.path);
    total -= other.size;
  }
}

}  // namespace preheat::detail
