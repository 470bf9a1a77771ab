#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <preheat/core/api.hpp>
#include <preheat/core/artifact.hpp>
#include <preheat/store/inputs.hpp>
#include <preheat/store/stats.hpp>
#include <preheat/store/store.hpp>

namespace preheat {

struct ClaimOptions {
  /// Says whether a hit is usable. One that is not is passed over in every tier. It may also be
  /// asked during the commit, so what it refers to must live as long as the claim.
  AcceptEntry accept{};
  /// How long to wait for others who compile the key. By default `Settings::compile_wait`.
  std::optional<std::chrono::milliseconds> wait{};
  /// Asked again and again during a wait, on the waiting thread. True ends the wait.
  std::function<bool()> is_cancelled{};
  /// Set it if the compile reports its `Inputs`. An entry that names none is then a miss.
  bool tracks_inputs = false;
  /// With `tracks_inputs`, still serves an entry that no compile made, but `put` stored.
  bool trusts_puts = false;
};

/// A compile that would fail in the same way for everyone, as with a syntax error. Those who wait
/// for a `get_or_compile` that throws it get it too, and do not repeat the compile.
class PREHEAT_API CompileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The answer to `ArtifactManager::claim`: a hit, or else the turn to compile the key.
///
/// While a claim holds the turn, other threads, processes and hosts wait for it. `commit` gives
/// them the result, `fail` gives them the failure, and dropping the claim lets one of them take
/// over. It may move to another thread, and must not outlive its manager.
class PREHEAT_API Claim {
 public:
  enum class Status {
    hit,
    granted,  ///< The caller should compile.
    /// Someone still compiles the key: the wait ran out, or would never end, as when this thread
    /// made that claim. The caller may ask again later, or compile too.
    busy,
    cancelled,  ///< `is_cancelled` ended the wait.
    failed,     ///< The compile that this call waited for has failed.
  };

  Claim(Claim&& other) noexcept;
  Claim& operator=(Claim&& other) noexcept;
  ~Claim();

  Status status() const noexcept { return status_; }
  std::optional<Bytes> hit() const { return hit_ ? std::optional(hit_->content) : std::nullopt; }
  const std::optional<Entry>& hit_entry() const noexcept { return hit_; }
  /// Which tier had the hit.
  std::optional<Tier> tier() const noexcept { return tier_; }
  /// How long the call waited for others.
  std::chrono::nanoseconds waited() const noexcept { return waited_; }
  /// The message of the compile that `failed`.
  const std::string& failure() const noexcept { return failure_; }

  // The rest throws an `Error` after a hit, a `commit` or a `fail`.

  /// Takes the files that the compile reads.
  Inputs& inputs();

  /// Stores the result and ends the turn. Returns the content to use, which is another host's if
  /// that stored a tuning result first. A store's troubles give a warning, and no exception.
  Bytes commit(Bytes content);
  /// The same with metadata. It sets the key and the compile time.
  Entry commit_entry(Entry entry);

  /// Ends the turn with nothing stored. Those on this cache folder who are waiting now, with the
  /// same inputs and working folder, get the message. Later callers compile afresh.
  void fail(std::string_view message);

 private:
  friend class ArtifactManager;
  class Miss;

  Claim();
  Miss& miss();

  Status status_ = Status::hit;
  std::optional<Entry> hit_;
  std::optional<Tier> tier_;
  std::chrono::nanoseconds waited_{};
  std::string failure_;
  std::unique_ptr<Miss> miss_;
};

}  // namespace preheat
