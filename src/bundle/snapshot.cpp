#include <algorithm>

#include <preheat/bundle/reader.hpp>
#include <preheat/bundle/writer.hpp>
#include <preheat/detail/bundle/snapshot.hpp>
#include <preheat/detail/core/url_text.hpp>

namespace preheat::detail {
namespace {

/// How many artifacts of the bundle at `path` are not among `saved`. 0 if there is no such bundle.
std::size_t count_lost_from(const std::string& path, const CacheInfo::Items& saved,
                            const UrlOptions& url) try {
  const Bundle earlier(path, Trust(), url);
  std::size_t lost = earlier.artifacts().size();
  for (const auto& [type, items] : saved) {
    for (const CacheInfo::Item& item : items) lost -= earlier.find(type, item.key) ? 1 : 0;
  }
  return lost;
} catch (const Error& error) {
  // One that cannot be read from here may still be good.
  if (error.code() == ErrorCode::io || error.code() == ErrorCode::unsupported_version) throw;
  return 0;
}

}  // namespace

CacheInfo save_snapshot(const std::string& path, const Snapshot& snapshot,
                        const SaveOptions& options) {
  return save_bundle(path, snapshot.items, options, [&](const CacheInfo& info) {
    if (options.force || (!info.empty() && info.missing.empty() && snapshot.is_whole)) return;
    if (const std::size_t lost = count_lost_from(path, info.artifacts, options.url); lost > 0) {
      throw Error(ErrorCode::not_found,
                  "{} is left as it is: the new bundle would be {}, and lack {} of it; force the "
                  "save to replace it all the same",
                  shown_name(path), info.empty() ? "empty" : "incomplete",
                  counted(lost, "artifact", "artifacts"));
    }
  });
}

}  // namespace preheat::detail
