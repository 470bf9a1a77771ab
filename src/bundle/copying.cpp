// The calls of Bundle that hand its artifacts to a writer.

#include <map>
#include <mutex>
#include <utility>

#include <preheat/bundle/reader.hpp>
#include <preheat/detail/bundle/extraction.hpp>
#include <preheat/detail/bundle/opening.hpp>

#include "../core/spool.hpp"

namespace preheat {
namespace {

/// The small contents that several artifacts share, taken out in one pass.
///
/// A writer asks for artifacts in the order of the blocks, but shared content lies only where its
/// first artifact does. Each of the others would cost the decoding of a whole block.
class SharedContents {
 public:
  SharedContents(const Bundle& bundle, const detail::Blocks& blocks) {
    if (blocks.count() <= detail::Blocks::kept) return;
    detail::Spool spool(bundle.name());
    std::mutex spooling;
    const auto take = [&](const BundledArtifact& artifact, const Bytes& content) {
      const std::scoped_lock lock(spooling);
      starts_[place_of(artifact)] = spool.size();
      spool.append(content.view());
    };
    detail::visit_contents(blocks, one_of_each_shared(bundle.all()), {}, take);
    contents_ = std::move(spool).take();
  }

  std::optional<Bytes> find(const BundledArtifact& artifact) const {
    const auto found = starts_.find(place_of(artifact));
    if (found == starts_.end()) return std::nullopt;
    return contents_.slice(found->second, artifact.size);
  }

 private:
  using Place = std::pair<std::uint64_t, std::uint64_t>;

  static Place place_of(const BundledArtifact& artifact) {
    return {artifact.offset, artifact.size};
  }

  static std::vector<const BundledArtifact*> one_of_each_shared(
      std::vector<const BundledArtifact*> all) {
    const auto place = [](const BundledArtifact* each) { return place_of(*each); };
    std::ranges::sort(all, {}, place);
    std::vector<const BundledArtifact*> shared;
    for (std::size_t i = 1; i < all.size(); ++i) {
      const bool is_new = shared.empty() || place(shared.back()) != place(all[i]);
      if (is_new && place(all[i - 1]) == place(all[i]) && all[i]->size < detail::block_size / 2) {
        shared.push_back(all[i]);
      }
    }
    return shared;
  }

  std::map<Place, std::uint64_t> starts_;
  Bytes contents_;
};

}  // namespace

BundleItem Bundle::item(const BundledArtifact& artifact) const {
  return {artifact.type, artifact.key(), artifact.size, [opened = opened_, &artifact] {
            return artifact.entry(detail::content_in_passing(*opened->blocks, artifact, {}));
          }};
}

std::vector<BundleItem> Bundle::items() const {
  const SharedContents shared(*this, *opened_->blocks);
  std::vector<BundleItem> items;
  items.reserve(artifacts().size());
  for (const BundledArtifact& artifact : artifacts()) {
    if (const auto content = shared.find(artifact)) {
      Entry entry = artifact.entry(*content);
      items.push_back({artifact.type, entry.key, artifact.size, [entry] { return entry; }});
    } else {
      items.push_back(item(artifact));
    }
  }
  return items;
}

}  // namespace preheat
