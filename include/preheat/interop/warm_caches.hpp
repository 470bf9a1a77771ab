#pragma once

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <preheat/core/folder.hpp>
#include <preheat/interop/assignments.hpp>
#include <preheat/interop/private_folder.hpp>
#include <preheat/interop/run_layout.hpp>
#include <preheat/interop/tool_folder.hpp>
#include <preheat/interop/unpack.hpp>
#include <preheat/interop/update_lock.hpp>

namespace preheat {

/// Private caches for one run of a program that uses Inductor or Triton. They are filled from a
/// bundle, can add to it, and are removed with this object. Use one from one thread at a time.
///
/// A `Progress` that throws ends the work, and leaves the bundle as it was.
class WarmCaches {
 public:
  /// Makes empty caches for `command`, which is read for its Python and the variables it sets.
  /// Throws an `Error` if the command leaves its host class in doubt.
  WarmCaches(std::string bundle, const std::vector<std::string>& command, Trust trust)
      : path_(std::move(bundle)),
        program_(command.empty() ? "" : command.front()),
        trust_(std::move(trust)),
        inherited_(detail::assignments_in(command)) {
    if (path_.empty()) throw Error(ErrorCode::invalid_argument, "the bundle's path is empty");
    inherited_.merge(detail::whole_environment());
    host_class_ = HostClass::current(inherited_);
    reset();
  }

  /// The variables to set for the command.
  const Variables& environment() const noexcept { return environment_; }

  /// Whether there is no bundle yet. An empty file, as `mktemp` makes, is none.
  bool bundle_is_absent() const {
    const auto status = detail::status_of(path_, detail::Links::follow);
    return !status || (status->kind == detail::FileStatus::Kind::file && status->size == 0);
  }

  /// Unpacks the files that serve this host, as `unpack` does. If it throws, the caches are empty.
  Unpacked fill(const Progress& progress = {}) {
    using namespace detail;
    try {
      // Opening a named pipe could wait for ever. One from a shell's `<(...)` has its writer.
      std::error_code nameless;
      if (!std::filesystem::canonical(path_, nameless).empty()) require_regular_file();
      const Bundle& bundle = source_.emplace(path_, trust_);
      require_packed_folder(bundle);
      const PackedFiles files = files_for_run(bundle, host_class_);
      const FileTally tally = write_files(bundle, files, folder_.path(), progress);
      const bool fits = check_fit(bundle, host_class_, [&] { return setup(); });
      return {.files = tally, .for_other_hosts = !fits};
    } catch (...) {
      reset();
      throw;
    }
  }

  /// Adds what the command compiled to the bundle, or makes the bundle. Updates take turns, so none
  /// is lost. With nothing to add, the file is left alone.
  ///
  /// Throws, and changes nothing, if the bundle is unusable, if a file holds a secret, or if the
  /// bundle is signed and `options` has no signer.
  FileTally update(const SaveOptions& options = {}) {
    using namespace detail;
    const ToolFolder cache(folder_.path());
    Files fresh;
    for (const ToolFile& file : cache.files()) {
      if (is_in_run_layout(file.path)) fresh.emplace(file.path, &file);
    }
    if (source_) forget_those_in(*source_, cache, fresh, options.progress);
    if (fresh.empty()) return {};

    const UpdateLock turn(path_, options.progress);
    std::optional<Bundle> latest;
    if (!bundle_is_absent()) {
      forget_those_in(latest.emplace(path_, trust_), cache, fresh, options.progress);
    }
    if (fresh.empty()) return {};
    if (latest) keep_signed(*latest, options);

    std::vector<const ToolFile*> files;
    FileTally added;
    for (const auto& [path, file] : fresh) {
      files.push_back(file);
      added.add(file->size);
    }
    std::vector<BundleItem> items = latest ? latest->items() : std::vector<BundleItem>();
    std::ranges::move(cache.items(files, host_class_, [&] { return setup(); }),
                      std::back_inserter(items));
    save_bundle(turn.target(), items, options);
    if (const auto doubt = distrust_of(options)) warn("{}", *doubt);
    return added;
  }

  /// Throws an `Error` if `update` would refuse these options, or make a bundle that is not
  /// trusted.
  void check_update(const SaveOptions& options) const {
    if (source_) keep_signed(*source_, options);
    if (const auto doubt = distrust_of(options)) throw Error(ErrorCode::untrusted, "{}", *doubt);
  }

 private:
  using Files = std::map<std::string, const detail::ToolFile*>;

  void keep_signed(const Bundle& bundle, const SaveOptions& options) const {
    if (!bundle.signer() || options.signer) return;
    throw Error(ErrorCode::invalid_argument,
                "{} is signed, and a change would drop the signature; give a key to sign with",
                path_);
  }

  std::optional<std::string> distrust_of(const SaveOptions& options) const {
    if (options.signer ? trust_.allows(options.signer->public_key())
                       : !trust_.demands_signature()) {
      return std::nullopt;
    }
    return fmt::format("no trusted key signs {}, so the next run would refuse it", path_);
  }

  InductorSetup setup() const {
    Variables seen = environment_;
    seen.insert(inherited_.begin(), inherited_.end());
    return detail::inductor_setup(seen, program_);
  }

  void require_regular_file() const {
    const auto status = detail::status_of(path_, detail::Links::follow);
    if (status && status->kind != detail::FileStatus::Kind::file) {
      throw Error(ErrorCode::invalid_argument, "{} is not a regular file", path_);
    }
  }

  void reset() {
    source_.reset();
    for (const char* tool : {"/inductor", "/triton"}) {
      std::filesystem::remove_all(folder_.path() + tool);
      detail::make_folders(folder_.path() + tool);
    }
  }

  /// Takes out of `files` those that the bundle already gives this host.
  void forget_those_in(const Bundle& bundle, const detail::ToolFolder& cache, Files& files,
                       const Progress& progress) const {
    using namespace detail;
    PackedFiles held = files_for_run(bundle, host_class_);
    std::erase_if(held, [&](const auto& file) { return !files.contains(file.first); });
    Mutex mutex;
    std::vector<std::string> same;
    const auto compare = [&](const std::string& path, const Entry& entry) {
      if (cache.read(*files.at(path)) != entry.content) return;
      const std::scoped_lock lock(mutex);
      same.push_back(path);
    };
    for_each_file(bundle, held, compare, progress, folder_.path());
    for (const std::string& path : same) files.erase(path);
  }

  std::string path_;
  std::string program_;
  Trust trust_;
  /// The variables that the command would have without us, with those that its line sets.
  Variables inherited_;
  HostClass host_class_;
  detail::PrivateFolder folder_;
  Variables environment_ = detail::variables_for_run(folder_.path());
  /// The bundle as it was at `fill`: a file that only differs from a later one is not ours to add.
  std::optional<Bundle> source_;
};

}  // namespace preheat
