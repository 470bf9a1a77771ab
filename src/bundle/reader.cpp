#include <preheat/bundle/reader.hpp>
#include <preheat/detail/bundle/bundle_at_url.hpp>
#include <preheat/detail/bundle/extraction.hpp>
#include <preheat/detail/bundle/opening.hpp>
#include <preheat/detail/core/progress.hpp>
#include <preheat/detail/core/url_text.hpp>

namespace preheat {
namespace {

detail::OpenedBundle open_in_memory(const std::string& name, const Bytes& blob,
                                    const Trust& trust) {
  return detail::open_bundle(name, std::bind_front(&Bytes::slice, blob), blob.size(), trust);
}

/// A stream that does not start as a bundle may never end, so no more of it is read.
Bytes read_piped_bundle(const detail::File& pipe) {
  std::string start(detail::BundleHeader::size, '\0');
  start.resize(pipe.read(start));
  return start.starts_with(detail::BundleHeader::magic) ? pipe.read_to_end(start) : Bytes(start);
}

detail::OpenedBundle open_file(const std::string& path, const std::string& name,
                               const Trust& trust) {
  using detail::File;
  const auto file = std::make_shared<const File>(File::open(path, File::Access::read));
  const detail::FileStatus status = file->status();
  if (status.kind != detail::FileStatus::Kind::file) {
    return open_in_memory(name, read_piped_bundle(*file), trust);
  }
  const auto read_at = [file](std::uint64_t at, std::size_t size) {
    return file->read_at(at, size);
  };
  return detail::open_bundle(name, read_at, status.size, trust);
}

}  // namespace

Bundle::Bundle(const std::string& path, const Trust& trust, const UrlOptions& options) {
  if (!detail::is_url(path)) {
    *this = from_copy(path, path, trust);
    return;
  }
  detail::BundleAtUrl at_url(path, options);
  *this = from_copy(at_url.fetch(), at_url.name(), trust);
  address_ = at_url.address();
}

Bundle Bundle::from_copy(const std::string& path, std::string name, const Trust& trust) {
  Bundle bundle;
  bundle.opened_ = std::make_shared<detail::OpenedBundle>(open_file(path, name, trust));
  bundle.name_ = std::move(name);
  bundle.trust_ = trust;
  return bundle;
}

Bundle Bundle::in_memory(const Bytes& blob, const Trust& trust) {
  Bundle bundle;
  bundle.name_ = "the blob";
  bundle.opened_ =
      std::make_shared<detail::OpenedBundle>(open_in_memory(bundle.name_, blob, trust));
  return bundle;
}

const std::vector<BundledArtifact>& Bundle::artifacts() const { return opened_->artifacts; }
const std::optional<PublicKey>& Bundle::signer() const { return opened_->signer; }
std::uint64_t Bundle::size() const { return opened_->size; }

std::span<const BundledArtifact> Bundle::artifacts(ArtifactType type) const {
  return std::span(std::ranges::lower_bound(artifacts(), type, {}, &BundledArtifact::type),
                   std::ranges::upper_bound(artifacts(), type, {}, &BundledArtifact::type));
}

const BundledArtifact* Bundle::find(ArtifactType type, std::string_view key) const {
  const std::pair name(type.name(), key);
  const auto found = std::ranges::lower_bound(artifacts(), name, {}, &BundledArtifact::name);
  return found != artifacts().end() && found->name() == name ? &*found : nullptr;
}

CacheInfo Bundle::info() const {
  CacheInfo info;
  for (const BundledArtifact& artifact : artifacts()) detail::list_in(info.artifacts, artifact);
  return info;
}

void Bundle::verify(const Progress& progress) const {
  const detail::Blocks& blocks = *opened_->blocks;
  detail::ProgressCounter counter(progress, blocks.count());
  detail::parallel_for(blocks.count(), [&](std::size_t i) {
    // A small bundle then needs no second decoding.
    blocks.count() <= detail::Blocks::kept ? blocks.decoded_and_kept(i) : blocks.decoded(i);
    counter.add(1);
  });
  detail::parse_part(name_, "its index", [&] {
    for (const BundledArtifact& artifact : artifacts()) artifact.key();
  });
}

Entry Bundle::read(const BundledArtifact& artifact) const {
  return artifact.entry(detail::content_on_heap(*opened_->blocks, artifact));
}

void Bundle::read_pieces(const BundledArtifact& artifact,
                         const std::function<void(std::uint64_t, std::string_view)>& take) const {
  detail::for_each_piece(*opened_->blocks, artifact, take);
}

void Bundle::for_each(std::vector<const BundledArtifact*> some, const Visit& visit,
                      const Progress& progress, const std::string& scratch) const {
  std::uint64_t total = 0;
  for (const BundledArtifact* artifact : some) total += artifact->size;
  detail::ProgressCounter counter(progress, total);
  detail::visit_contents(*opened_->blocks, std::move(some), scratch,
                         [&](const BundledArtifact& artifact, Bytes content) {
                           visit(artifact, artifact.entry(std::move(content)));
                           counter.add(artifact.size);
                         });
}

std::vector<const BundledArtifact*> Bundle::all() const {
  std::vector<const BundledArtifact*> all;
  for (const BundledArtifact& artifact : artifacts()) all.push_back(&artifact);
  return all;
}

}  // namespace preheat
