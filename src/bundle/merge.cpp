#include <algorithm>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include <preheat/bundle/merge.hpp>
#include <preheat/bundle/reader.hpp>
#include <preheat/bundle/writer.hpp>
#include <preheat/detail/bundle/assembly.hpp>
#include <preheat/detail/bundle/bundle_at_url.hpp>
#include <preheat/detail/core/url_text.hpp>

namespace preheat {
namespace {

/// An artifact of one bundle, and the one of a later bundle that takes its place.
struct Contest {
  std::size_t loser;
  std::size_t winner;
  const BundledArtifact* lost;
  const BundledArtifact* won;

  bool differs_in_index() const {
    return lost->size != won->size || lost->metadata != won->metadata;
  }
};

std::vector<Contest> contests_among(std::span<const Bundle> bundles) {
  std::vector<Contest> contests;
  for (std::size_t loser = 0; loser < bundles.size(); ++loser) {
    for (const BundledArtifact& lost : bundles[loser].artifacts()) {
      for (std::size_t winner = bundles.size() - 1; winner > loser; --winner) {
        const BundledArtifact* won = bundles[winner].find(lost.type, lost.key_text());
        if (won == nullptr) continue;
        contests.push_back({loser, winner, &lost, won});
        break;
      }
    }
  }
  return contests;
}

/// Compares contents by their checksums, so that each bundle is read in one pass.
std::vector<Conflict> conflicts_among(std::span<const Bundle> bundles) {
  const std::vector<Contest> contests = contests_among(bundles);
  std::unordered_map<const BundledArtifact*, Checksum> checksums;
  std::vector<std::vector<const BundledArtifact*>> wanted(bundles.size());
  for (const Contest& contest : contests) {
    if (contest.differs_in_index()) continue;
    const auto& [loser, winner, lost, won] = contest;
    if (checksums.try_emplace(lost).second) wanted[loser].push_back(lost);
    if (checksums.try_emplace(won).second) wanted[winner].push_back(won);
  }
  for (std::size_t i = 0; i < bundles.size(); ++i) {
    bundles[i].for_each(wanted[i], [&](const BundledArtifact& artifact, const Entry& entry) {
      checksums.at(&artifact) = checksum_of(entry.content.view());
    });
  }

  std::vector<Conflict> conflicts;
  for (const Contest& contest : contests) {
    const auto& [loser, winner, lost, won] = contest;
    if (contest.differs_in_index() || checksums.at(lost) != checksums.at(won)) {
      conflicts.push_back({lost->type, std::string(lost->key_text()), loser, winner});
    }
  }
  return conflicts;
}

Merged merge_into(const detail::File& file, std::span<const Bundle> bundles,
                  const SaveOptions& options) {
  for (const Bundle& bundle : bundles) {
    if (!bundle.signer() || options.signer != nullptr || options.force) continue;
    throw Error(
        ErrorCode::invalid_argument,
        "{} is signed, and the result would not be; give a key to sign with, or force the merge",
        bundle.name());
  }
  std::vector<Conflict> conflicts = conflicts_among(bundles);
  std::vector<BundleItem> items;
  for (const Bundle& bundle : bundles) std::ranges::move(bundle.items(), std::back_inserter(items));
  const detail::BundleOutput output(std::bind_front(&detail::File::write_at, &file),
                                    options.signer);
  return {detail::assemble_bundle(items, output, options), std::move(conflicts)};
}

}  // namespace

Merged merge_bundles(std::span<const Bundle> bundles, const std::string& path,
                     const SaveOptions& options) {
  Merged merged;
  const std::string address =
      detail::is_url(path) ? detail::BundleAtUrl(path, options.url).address() : "";
  const auto own = std::ranges::find(bundles, address, &Bundle::address);
  if (address.empty() || own == bundles.end()) {
    detail::write_bundle_to(path, options.url, [&](const detail::File& file) {
      merged = merge_into(file, bundles, options);
    });
    return merged;
  }
  // Other hosts may have added to the bundle since the caller opened it.
  const auto amend = [&](const Bundle* latest, const detail::File& file) {
    std::vector<Bundle> inputs(bundles.begin(), bundles.end());
    for (Bundle& input : inputs) {
      if (latest != nullptr && input.address() == address) input = *latest;
    }
    merged = merge_into(file, inputs, options);
    return true;
  };
  detail::BundleAtUrl(path, options.url)
      .update(detail::trust_for_update(own->trust(), options.signer), amend);
  return merged;
}

}  // namespace preheat
