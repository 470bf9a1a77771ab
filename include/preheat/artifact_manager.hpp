#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <preheat/bundle/cache_info.hpp>
#include <preheat/bundle/options.hpp>
#include <preheat/claim.hpp>
#include <preheat/core/api.hpp>
#include <preheat/core/artifact.hpp>
#include <preheat/core/config.hpp>
#include <preheat/core/key_builder.hpp>
#include <preheat/store/event.hpp>
#include <preheat/store/explanation.hpp>
#include <preheat/store/stats.hpp>
#include <preheat/store/store.hpp>

namespace preheat {

class DiskCache;
class Trust;
namespace detail {
class ManagerParts;
}

/// Caches compile artifacts, and keeps a list of those that this process used, to save as a bundle.
///
/// A lookup tries the list, the type's disk cache, the mounted bundles and the remote tier. Cache
/// traffic never throws for a store's troubles: they give a miss, one warning and a count. Bad
/// arguments and bundles throw an `Error`. A malformed variable gives a warning and a manager that
/// caches nothing, unless the `Config` is `strict`.
///
/// Every call is safe from many threads, and goes on working in a forked child.
class PREHEAT_API ArtifactManager {
 public:
  /// Says whether a hit is usable. One that is not is passed over in every tier.
  using Accept = std::function<bool(const Bytes&)>;
  using AcceptEntry = preheat::AcceptEntry;

  /// The process-wide manager, set up from the environment.
  static ArtifactManager& global();

  explicit ArtifactManager(const Config& config = {});
  ~ArtifactManager();
  ArtifactManager(const ArtifactManager&) = delete;
  ArtifactManager& operator=(const ArtifactManager&) = delete;

  // Cache traffic. Each call lists what it returns or stores.

  /// The content, unless the entry names input files that have changed.
  std::optional<Bytes> get(ArtifactType type, const Key& key);

  /// Returns whether the type's store took the content. If not, the list holds it, within a cap.
  bool put(ArtifactType type, const Key& key, Bytes content);

  /// The cached content, or else what `compile` returns, which is then stored.
  ///
  /// Of all threads and processes that want one key, one compiles and the others wait for its
  /// result. If `compile` throws, nothing is stored, the exception passes through and a waiter
  /// takes over, unless the exception is a `CompileError`. `compile` may call back into the
  /// manager.
  Bytes get_or_compile(ArtifactType type, const Key& key, const std::function<Bytes()>& compile,
                       const Accept& accept = {});
  /// The same for a compile that finds some of its files only as it runs, and reports them.
  template <ReportsInputs Compile>
  Bytes get_or_compile(ArtifactType type, const Key& key, Compile&& compile,
                       const Accept& accept = {}) {
    return get_or_compile_entry(
               type, key, [&](Inputs& inputs) { return Entry{key, compile(inputs)}; },
               on_content(accept))
        .content;
  }

  /// `get_or_compile` in two steps: gives a hit, or waits for the turn to compile.
  Claim claim(ArtifactType type, const Key& key, const ClaimOptions& options = {});
  /// As `claim`, but is `busy` at once where that would wait for another compile.
  Claim try_claim(ArtifactType type, const Key& key, ClaimOptions options = {});

  // The same with whole entries, for typed layers that keep metadata beside the content.

  std::optional<Entry> get_entry(ArtifactType type, const Key& key, const AcceptEntry& accept = {});
  bool put_entry(ArtifactType type, const Entry& entry);
  /// The manager sets the key and the compile time of what `compile` returns.
  Entry get_or_compile_entry(ArtifactType type, const Key& key,
                             const std::function<Entry()>& compile, const AcceptEntry& accept = {});
  template <ReportsInputs Compile>
  Entry get_or_compile_entry(ArtifactType type, const Key& key, Compile&& compile,
                             const AcceptEntry& accept = {}) {
    return hit_or_compile(claim(type, key, {.accept = accept, .tracks_inputs = true}),
                          std::ref(compile));
  }
  /// What was stored last, whatever has become of its input files.
  std::optional<Entry> get_latest_entry(ArtifactType type, const Key& key);

  /// Whether some tier has the entry. It is not read, listed, counted or marked as used, so a `get`
  /// may still find it damaged or outdated.
  bool contains(ArtifactType type, const Key& key);

  /// Removes the entry from the list and from the type's store, with the results for earlier
  /// inputs. Returns whether either had it.
  bool remove(ArtifactType type, const Key& key);

  /// What a lookup can find on this machine, sorted by key. The remote tier is not asked.
  std::vector<EntryInfo> list(ArtifactType type);
  /// The same for the keys of one subject, at a cost that follows their number.
  std::vector<EntryInfo> list(ArtifactType type, std::string_view subject);

  /// How the nearest entry with the same subject differs from `key`, or which input has changed.
  Explanation explain(ArtifactType type, const Key& key);

  // The list, and bundles.

  /// Lists the content, and writes nothing. `get` sees it.
  void record(ArtifactType type, const Key& key, Bytes content);

  /// Empties the list. The caches stay as they are.
  void clear();

  /// The listed artifacts as a bundle. Their order does not change its bytes.
  Serialized serialize(const SaveOptions& options = {});
  /// As `serialize`, streamed to a file that appears whole or not at all. If the list is empty or
  /// some of it is gone, it throws rather than replace a bundle that holds other artifacts.
  CacheInfo save(const std::filesystem::path& path, const SaveOptions& options = {});

  /// Checks the whole bundle, and then sends each artifact to its type's store. Lists nothing.
  CacheInfo deserialize(const Bytes& blob, const LoadOptions& options = {});
  /// As `deserialize`, streamed from a file.
  CacheInfo load(const std::filesystem::path& path, const LoadOptions& options = {});

  /// Serves hits from the bundle where it lies. Of several, the last one mounted is asked first.
  CacheInfo mount(const std::filesystem::path& path);

  // The remote tier. docs/deployment.md describes it.

  /// Makes the store the last tier, for all types, or with null says that there is none.
  /// `remote::attach` calls this.
  void set_remote(std::shared_ptr<Store> store);

  /// Copies the entries that this machine lacks from the remote to the type's store, in few round
  /// trips. Returns the keys that it still lacks. Lists nothing.
  std::vector<Key> prefetch(ArtifactType type, std::span<const Key> keys,
                            const Progress& progress = {});

  /// Waits for queued uploads, as the manager's end and the program's exit do. Returns false if
  /// some fail or stand still for `Settings::upload_wait`, and at once while the tier rests.
  bool flush_uploads();

  /// The keys of `Settings::trust`. Throws an `Error` if they could not be read.
  const Trust& trust() const;

  // Stores and settings.

  /// Replaces the type's disk cache, for lookups, puts and loads alike. The manager keeps every
  /// store that it is given until it ends.
  void set_store(ArtifactType type, std::shared_ptr<Store> store);

  /// Whether the type's disk cache can take `size` more bytes of content with no eviction.
  bool has_room(ArtifactType type, std::uint64_t size);
  /// Evicts until it can. Returns false, and evicts nothing, if `size` can never fit.
  bool make_room(ArtifactType type, std::uint64_t size);

  /// For `trim`, `verify` and `clear`. Throws an `Error` if there is no usable folder.
  DiskCache& disk_cache();

  /// From now on, tells `observer` of each hit, miss, store, eviction and error.
  void add_observer(Observer observer);

  Stats stats(ArtifactType type);
  const Settings& settings() const noexcept;

 private:
  static Entry hit_or_compile(Claim claim, const std::function<Entry(Inputs&)>& compile);
  /// Valid while `accept` is.
  static AcceptEntry on_content(const Accept& accept);

  // Compiled once, so that this header stays light.
  std::unique_ptr<detail::ManagerParts> parts_;
};

}  // namespace preheat
