#include <atomic>

#include <preheat/detail/bundle/bundle_at_url.hpp>
#include <preheat/detail/bundle/opening.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/machine.hpp>
#include <preheat/detail/core/mapping.hpp>
#include <preheat/detail/core/url_text.hpp>
#include <preheat/detail/store/download.hpp>

namespace preheat::detail {
namespace {

constinit std::atomic<BundleServerOpener> bundle_server_opener = nullptr;
constexpr int most_url_tries = 5;

std::unique_ptr<BundleServer> open_bundle_server(const std::string& url) {
  if (const BundleServerOpener open = bundle_server_opener) return open(url);
  throw Error(ErrorCode::invalid_argument,
              "{} is a URL, which needs preheat::remote: link that, and call "
              "preheat::remote::enable_bundle_urls",
              shown_name(url));
}

Bytes contents_in_passing(const File& file) {
  const PassingThrough passing;
  return file.contents();
}

BundleServer::State state_of_own(const Bytes& bundle) {
  return {std::string(bundle.view().substr(0, BundleHeader::size)), bundle.size()};
}

}  // namespace

void set_bundle_server_opener(BundleServerOpener opener) noexcept { bundle_server_opener = opener; }

BundleAtUrl::BundleAtUrl(const std::string& url, UrlOptions options)
    : url_(url),
      name_(shown_name(url)),
      options_(std::move(options)),
      server_(open_bundle_server(url)),
      copy_(options_.cache_dir, server_->address()) {}

bool BundleAtUrl::is_absent() {
  const auto state = server_->look(nullptr);
  return !state || state->header.empty();
}

std::string BundleAtUrl::fetch() try {
  const auto state = refresh();
  if (state && !state->header.empty()) return copy_.path();
  throw Error(ErrorCode::not_found, "there is no bundle at {}", name_);
} catch (const ServerFailure& failure) {
  if (!copy_.state()) throw Error(ErrorCode::io, "cannot fetch {}: {}", name_, failure.what());
  warn("{}; using this machine's last copy of {}", failure.what(), name_);
  return copy_.path();
}

std::optional<BundleServer::State> BundleAtUrl::refresh() {
  for (int tries = 0; tries < most_url_tries; ++tries) {
    const auto known = copy_.state();
    auto state = server_->look(known ? &*known : nullptr);
    if (!state || state->header.empty()) {
      // A bundle that was withdrawn must not come back during an outage.
      copy_.remove();
      return state;
    }
    if (known && known->header == state->header) {
      if (known->unchanged_test != state->unchanged_test) copy_.note(*state);
      return state;
    }
    // Of the ranks that start together, one downloads and the others find its copy.
    const File held = lock_folder(copy_.folder(), options_.progress);
    const auto fresh = copy_.state();
    if ((fresh && fresh->header == state->header) || download(*state)) return state;
  }
  throw ServerFailure(Error(ErrorCode::io, "{} keeps being replaced", name_));
}

bool BundleAtUrl::download(const State& state) {
  const std::uint64_t size = state.size.value_or(BundleHeader::claimed_size(state.header));
  BundleHeader::read(state.header, size, name_);
  StagedFile staged(copy_.folder(), 0600);
  server_->download(staged.file(), size, options_.progress);
  if (staged.file().read_at(0, BundleHeader::size).view() != state.header) return false;
  try {
    check_whole_bundle(staged.file(), name_);
  } catch (const Error&) {
    if (const auto now = server_->look(nullptr); now && now->header == state.header) throw;
    return false;
  }
  copy_.keep(staged, state);
  return true;
}

void BundleAtUrl::save(const Write& write) try {
  StagedFile staged(copy_.folder(), 0600);
  write(staged.file());
  const Bytes bundle = contents_in_passing(staged.file());
  server_->upload(bundle, options_.progress);
  copy_.keep(staged, state_of_own(bundle));
} catch (const ServerFailure& failure) {
  throw Error(ErrorCode::io, "cannot write {}: {}", name_, failure.what());
}

void BundleAtUrl::update(const Trust& trust, const Amend& amend) {
  for (int tries = 0; tries < most_url_tries; ++tries) {
    // Its end gives the turn up, also when `amend` throws.
    const auto server = open_bundle_server(url_);
    server->take_turn(options_.progress);
    const auto base = refresh();
    std::optional<Bundle> current;
    if (base && !base->header.empty()) {
      current = Bundle::from_copy(copy_.path(), name_, trust);
      // Another process may have replaced the copy with one that it fetched earlier.
      const auto header =
          BundleHeader::read(base->header, BundleHeader::claimed_size(base->header), name_);
      if (current->opened().fingerprint != header.tail_checksum) continue;
    }
    StagedFile staged(copy_.folder(), 0600);
    if (!amend(current ? &*current : nullptr, staged.file())) return;
    const Bytes bundle = contents_in_passing(staged.file());
    if (!server->replace(bundle, base, options_.progress)) continue;
    copy_.keep(staged, state_of_own(bundle));
    return;
  }
  throw Error(ErrorCode::io, "{} keeps being replaced", name_);
}

bool is_absent(const std::string& bundle) {
  if (is_url(bundle)) return BundleAtUrl(bundle, {}).is_absent();
  const auto status = status_of(bundle, Links::follow);
  return !status || (status->kind == FileStatus::Kind::file && status->size == 0);
}

void write_bundle_to(const std::string& bundle, const UrlOptions& options,
                     const BundleAtUrl::Write& write) {
  if (is_url(bundle)) {
    BundleAtUrl(bundle, options).save(write);
    return;
  }
  OutputFile output(bundle);
  write(output.file());
  output.commit();
}

}  // namespace preheat::detail
