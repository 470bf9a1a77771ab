#include <preheat/detail/bundle/signing_key.hpp>
#include <preheat/detail/run/bundle_update.hpp>
#include <preheat/detail/run/publisher.hpp>
#include <preheat/detail/run/run.hpp>
#include <preheat/interop/warm_caches.hpp>

namespace preheat {

struct WarmCaches::State {
  detail::RunOptions options;
  detail::Run run;
  std::optional<PrivateKey> own_key{};

  /// The options, with this host's signing key and cache folder where they name none.
  SaveOptions completed(SaveOptions save) {
    if (!save.signer && !own_key) own_key = detail::signing_key_of(options.settings);
    if (!save.signer && own_key) save.signer = &*own_key;
    if (save.url.cache_dir.empty()) save.url.cache_dir = options.settings.dir;
    return save;
  }

  /// Until a fill, the caches are empty ones that no other run shares.
  static detail::Run unfilled(detail::RunOptions options) {
    options.settings.mode = Mode::refresh;
    detail::Run run(std::move(options));
    run.start();
    return run;
  }
};

WarmCaches::WarmCaches(std::string bundle, const std::vector<std::string>& command, Trust trust) {
  if (bundle.empty()) throw Error(ErrorCode::invalid_argument, "the bundle's path is empty");
  detail::RunOptions options{command, std::move(bundle), detail::settings_for_run({}),
                             std::move(trust)};
  options.settings.mode = Mode::on;
  state_ = std::make_unique<State>(State{options, State::unfilled(options)});
}

WarmCaches::~WarmCaches() = default;

const Variables& WarmCaches::environment() const noexcept { return state_->run.environment(); }

bool WarmCaches::bundle_is_absent() const { return detail::is_absent(state_->options.bundle); }

Unpacked WarmCaches::fill(const Progress& progress) {
  detail::Run filled(state_->options);
  const detail::Offer offer = filled.start(progress);
  state_->run = std::move(filled);
  return {.files = offer.files, .for_other_hosts = !offer.gaps.empty()};
}

FileTally WarmCaches::update(const SaveOptions& options) {
  return detail::Publisher(state_->run.plan(), state_->options.bundle, state_->completed(options))
      .publish(options.progress);
}

void WarmCaches::check_update(const SaveOptions& options) const {
  detail::check_can_update(state_->options.bundle, state_->options.trust,
                           state_->completed(options));
}

}  // namespace preheat
