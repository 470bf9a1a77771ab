// Compiling once: claims, and the calls of ArtifactManager that stand on them.

#include <preheat/artifact_manager.hpp>
#include <preheat/detail/store/compile_turn.hpp>
#include <preheat/detail/store/input_recorder.hpp>

#include "parts.hpp"

namespace preheat {

/// A claim's state from its first miss to its commit.
class Claim::Miss {
 public:
  Miss(detail::ManagerParts& parts, ArtifactType type, detail::Lookup lookup,
       const ClaimOptions& options)
      : parts_(parts),
        type_(type),
        lookup_(std::move(lookup)),
        tracks_inputs_(options.tracks_inputs),
        patience_(options.wait.value_or(parts.settings.compile_wait), options.is_cancelled) {}

  /// Waits for whoever compiles the key, and gives what that stored, if anything.
  std::optional<detail::Tiers::Hit> wait_for_others() {
    using Attempt = detail::Tiers::Attempt;
    if (!parts_.tiers.reads()) return std::nullopt;
    take_turn();
    if (patience_.waited().count() > 0 && !failure_ && parts_.tiers.has(type_, lookup_.key())) {
      // Those who waited read and try the result side by side, outside the lock.
      turn_.reset();
      if (auto hit = parts_.find(type_, lookup_, Attempt::first)) return hit;
      take_turn();
    }
    if (failure_ || patience_.was_cancelled()) return std::nullopt;
    // A caller who goes without the lock might otherwise wait for its own lease.
    detail::LeaseRequest request{lease_, patience_};
    const bool is_exclusive = turn_->outcome() == Outcome::exclusive;
    return parts_.find(type_, lookup_, Attempt::last, is_exclusive ? &request : nullptr);
  }

  Status status() const {
    if (failure_) return Status::failed;
    if (patience_.was_cancelled()) return Status::cancelled;
    const bool is_taken = turn_ && turn_->outcome() == Outcome::taken;
    return is_taken || patience_.has_run_out() ? Status::busy : Status::granted;
  }
  const detail::Patience& patience() const { return patience_; }
  std::string failure() const { return failure_.value_or(""); }

  void start_compile() {
    // Others should not wait for a caller who is unlikely to compile.
    if (failure_ || patience_.was_cancelled()) turn_.reset();
    inputs_.emplace(
        recorder_.emplace(parts_.file_digests(), tracks_inputs_ && parts_.tiers.writes()));
    start_ = std::chrono::steady_clock::now();
  }

  Inputs& inputs() { return *inputs_; }

  Entry commit(Entry entry) {
    entry.compile_time = std::chrono::steady_clock::now() - start_;
    const std::optional<Key> key = key_with_inputs();
    entry.key = key.value_or(lookup_.key());
    if (key) {
      for (Entry& earlier : lookup_.outdated_as_variants())
        parts_.keep_earlier(type_, lookup_.key(), earlier);
    }
    const auto accepts = [this](const Entry& other) { return lookup_.accepts(other); };
    if (!key && lease_) lease_->waive();
    const bool is_stored = key && parts_.keep(type_, entry, accepts, lease_.get());
    if (!is_stored && turn_) turn_->waive(entry.compile_time);
    return entry;
  }

  void fail(std::string_view message) {
    if (lease_) lease_->waive();
    if (!turn_ || turn_->outcome() != Outcome::exclusive) return;
    const auto key = key_with_inputs(detail::LogLevel::debug);
    if (!key) return;
    const std::string folder = key->inputs().empty() ? "" : detail::working_folder();
    parts_.failures.publish(type_, {*key, std::string(message), folder});
  }

 private:
  using Outcome = detail::CompileTurn::Outcome;

  /// A failure counts only if it came during the wait, so none outlives its waiters.
  void take_turn() {
    detail::Patience none(std::chrono::milliseconds(0));
    if (turn_.emplace(parts_.locks, type_, lookup_.key(), none).outcome() != Outcome::taken) return;
    const auto before = parts_.failures.last(type_, lookup_.key());
    turn_.emplace(parts_.locks, type_, lookup_.key(), patience_);
    const auto after = parts_.failures.last(type_, lookup_.key());
    if (!after || after == before) return;
    const bool is_from_here = after->folder.empty() || after->folder == detail::working_folder();
    if (is_from_here && lookup_.has_inputs_of(after->key)) failure_ = after->message;
  }

  /// Nothing, with a message, if the inputs are incomplete or have changed.
  std::optional<Key> key_with_inputs(detail::LogLevel level = detail::LogLevel::warn) try {
    if (!tracks_inputs_ && recorder_->is_empty()) return lookup_.key().with_inputs({});
    return lookup_.key_with(recorder_->finish());
  } catch (const Error& error) {
    detail::log(parts_.tiers.writes() ? level : detail::LogLevel::debug, "{} {} is not stored: {}",
                type_, detail::quote(lookup_.key().text()), error.what());
    return std::nullopt;
  }

  detail::ManagerParts& parts_;
  ArtifactType type_;
  detail::Lookup lookup_;
  bool tracks_inputs_;
  detail::Patience patience_;
  std::optional<detail::CompileTurn> turn_;
  std::unique_ptr<Lease> lease_;
  std::optional<std::string> failure_;
  std::optional<detail::InputRecorder> recorder_;
  std::optional<Inputs> inputs_;
  std::chrono::steady_clock::time_point start_;
};

Claim::Claim() = default;
Claim::Claim(Claim&& other) noexcept = default;
Claim& Claim::operator=(Claim&& other) noexcept = default;
Claim::~Claim() = default;

Claim::Miss& Claim::miss() {
  if (miss_) return *miss_;
  throw Error(ErrorCode::invalid_argument, "the claim {}, so there is nothing to compile",
              hit_ ? "is a hit" : "has ended");
}

Inputs& Claim::inputs() { return miss().inputs(); }

Bytes Claim::commit(Bytes content) { return commit_entry({"", std::move(content)}).content; }

Entry Claim::commit_entry(Entry entry) {
  Entry kept = miss().commit(std::move(entry));
  miss_.reset();
  return kept;
}

void Claim::fail(std::string_view message) {
  miss().fail(message);
  miss_.reset();
}

Claim ArtifactManager::claim(ArtifactType type, const Key& key, const ClaimOptions& options) {
  using Rule = detail::Lookup::InputRule;
  const Rule strict = options.trusts_puts ? Rule::require_unless_put : Rule::require;
  Claim claim;
  detail::Lookup lookup =
      parts_->lookup(key, options.accept, options.tracks_inputs ? strict : Rule::check_if_any);
  auto hit = parts_->find(type, lookup, detail::Tiers::Attempt::first);
  if (!hit) {
    claim.miss_ = std::make_unique<Claim::Miss>(*parts_, type, std::move(lookup), options);
    hit = claim.miss_->wait_for_others();
    claim.waited_ = claim.miss_->patience().waited();
  }
  if (hit) {
    claim.miss_.reset();
    claim.hit_ = std::move(hit->entry);
    claim.tier_ = hit->tier;
    return claim;
  }
  claim.status_ = claim.miss_->status();
  claim.failure_ = claim.miss_->failure();
  if (claim.miss_->patience().has_run_out() && !options.wait) {
    detail::warn(
        "{} {} is still being compiled elsewhere after PREHEAT_COMPILE_WAIT, so it is compiled "
        "here too",
        type, detail::quote(key.text()));
  }
  if (parts_->tiers.reads()) parts_->explain_miss(type, key);
  claim.miss_->start_compile();
  return claim;
}

Claim ArtifactManager::try_claim(ArtifactType type, const Key& key, ClaimOptions options) {
  options.wait.emplace(0);
  return claim(type, key, options);
}

Entry ArtifactManager::hit_or_compile(Claim claim, const std::function<Entry(Inputs&)>& compile) {
  if (claim.hit_entry()) return *claim.hit_entry();
  if (claim.status() == Claim::Status::failed) throw CompileError(claim.failure());
  try {
    return claim.commit_entry(compile(claim.inputs()));
  } catch (const CompileError& error) {
    claim.fail(error.what());
    throw;
  }
}

AcceptEntry ArtifactManager::on_content(const Accept& accept) {
  if (!accept) return {};
  return [&accept](const Entry& entry) { return accept(entry.content); };
}

Bytes ArtifactManager::get_or_compile(ArtifactType type, const Key& key,
                                      const std::function<Bytes()>& compile, const Accept& accept) {
  const auto make = [&](Inputs& /*unused*/) { return Entry{key, compile()}; };
  return hit_or_compile(claim(type, key, {.accept = on_content(accept)}), make).content;
}

Entry ArtifactManager::get_or_compile_entry(ArtifactType type, const Key& key,
                                            const std::function<Entry()>& compile,
                                            const AcceptEntry& accept) {
  return hit_or_compile(claim(type, key, {.accept = accept}),
                        [&](Inputs& /*unused*/) { return compile(); });
}

}  // namespace preheat
