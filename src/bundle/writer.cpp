#include <preheat/bundle/reader.hpp>
#include <preheat/bundle/writer.hpp>
#include <preheat/detail/bundle/amending.hpp>
#include <preheat/detail/bundle/assembly.hpp>
#include <preheat/detail/bundle/bundle_at_url.hpp>
#include <preheat/detail/bundle/opening.hpp>
#include <preheat/detail/core/url_text.hpp>

namespace preheat {

CacheInfo save_bundle(const std::string& path, const std::vector<BundleItem>& items,
                      const SaveOptions& options,
                      const std::function<void(const CacheInfo&)>& approve) {
  CacheInfo info;
  detail::write_bundle_to(path, options.url, [&](const detail::File& file) {
    info = detail::assemble_bundle(
        items, {std::bind_front(&detail::File::write_at, &file), options.signer}, options);
    if (approve) approve(info);
  });
  return info;
}

Serialized serialize_bundle(const std::vector<BundleItem>& items, const SaveOptions& options) {
  std::string blob(detail::BundleHeader::size, '\0');
  const auto write_at = [&](std::uint64_t offset, std::string_view data) {
    blob.replace(offset, data.size(), data);
  };
  CacheInfo info = detail::assemble_bundle(items, {write_at, options.signer}, options);
  return {std::move(blob), std::move(info)};
}

void sign_bundle(const std::string& path, const PrivateKey& key, const Progress& progress,
                 const UrlOptions& url) {
  const auto write_signed = [&](const Bundle* bundle, const detail::File& file) {
    if (bundle == nullptr) {
      throw Error(ErrorCode::not_found, "there is no bundle at {}", detail::shown_name(path));
    }
    bundle->verify(detail::step_of(progress, 0, 2));
    detail::BundleOutput output(std::bind_front(&detail::File::write_at, &file), &key);
    const detail::Blocks& blocks = *bundle->opened().blocks;
    detail::copy_blocks(blocks, std::vector(blocks.count(), true), output,
                        detail::step_of(progress, 1, 2));
    output.finish(bundle->artifacts(), SaveOptions().level);
    return true;
  };
  if (detail::is_url(path)) {
    detail::BundleAtUrl(path, url).update(Trust(), write_signed);
    return;
  }
  const Bundle bundle(path, Trust());
  detail::write_bundle_to(path, url,
                          [&](const detail::File& file) { write_signed(&bundle, file); });
}

}  // namespace preheat
