#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <preheat/bundle/reader.hpp>
#include <preheat/bundle/writer.hpp>
#include <preheat/detail/bundle/format.hpp>
#include <preheat/detail/core/file.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/mutex.hpp>
#include <preheat/detail/interop/host_fit.hpp>
#include <preheat/detail/interop/secrets.hpp>
#include <preheat/detail/interop/torch_variant.hpp>
#include <preheat/interop/convert.hpp>
#include <preheat/interop/torch_blob.hpp>

namespace preheat {
namespace {

bool depends_on_cpu(ArtifactType type) {
  return type != ArtifactType::autotune && type != ArtifactType::pgo;
}

/// Why the artifact must not go to this host; empty if it may.
std::string gap_to(const detail::HostFit& fit, ArtifactType type, const Entry& entry) {
  if (!depends_on_cpu(type)) return "";
  try {
    const auto made_on = decode<std::optional<HostClass>>(entry.metadata);
    return !made_on || fit.accepts(*made_on) ? "" : fit.gap_to(*made_on);
  } catch (const Error&) {
    const bool has_cpu_code = entry.content.view().find("cpp_prefix.h") != std::string_view::npos;
    return has_cpu_code ? "it does not say which CPU it was made on" : "";
  }
}

}  // namespace

CacheInfo convert_from_torch(const std::filesystem::path& blob, const std::filesystem::path& bundle,
                             const SaveOptions& options,
                             const std::optional<HostClass>& host_class) {
  using namespace detail;
  std::map<std::pair<ArtifactType, std::string>, Bytes> contents;
  std::vector<TorchArtifact> artifacts = read_torch_blob(read_file(blob), blob.string());
  std::ranges::reverse(artifacts);
  for (const TorchArtifact& artifact : artifacts) {
    const auto kept = contents.try_emplace({artifact.type, artifact.key}, artifact.content).first;
    const bool is_graph =
        artifact.type == ArtifactType::inductor || artifact.type == ArtifactType::aot;
    if (is_graph && kept->second != artifact.content) {
      contents.try_emplace({torch_variant_type, as_variant(artifact).key}, artifact.content);
    }
  }

  const SecretGuard secrets;
  std::vector<BundleItem> items;
  for (const auto& [name, content] : contents) {
    const Key key = name.second;
    const Bytes mark = depends_on_cpu(name.first) ? encode(host_class) : std::string();
    const auto read = [&secrets, key, bytes = content, mark] {
      secrets.check(key.text(), bytes.view());
      return Entry{.key = key, .content = bytes, .metadata = mark};
    };
    items.push_back({.type = name.first, .key = key, .size = content.size(), .read = read});
  }
  return save_bundle(bundle, items, options);
}

CacheInfo convert_to_torch(const Bundle& bundle, const std::filesystem::path& blob,
                           const Progress& progress, const std::optional<HostClass>& host_class) {
  using namespace detail;
  CacheInfo info;
  std::vector<const BundledArtifact*> rows;
  for (const BundledArtifact& row : bundle.artifacts()) {
    const std::string key(row.key_text());
    const TorchArtifact named = as_graph({row.type, key});
    // The blob has no place for an entry's inputs, without which it would always hit.
    const bool loads = torch_can_load(named.type, named.key) && row.key().inputs().empty();
    loads ? rows.push_back(&row) : list_in(info.missing, row);
  }
  if (!info.missing.empty()) {
    const auto& [type, items] = *info.missing.begin();
    const std::string example = fmt::format("{} {}", type, quote(items.front().key));
    if (rows.empty()) {
      throw Error(ErrorCode::wrong_format,
                  "{} holds nothing that PyTorch loads, only the like of {}", bundle.name(),
                  example);
    }
    warn("left out what PyTorch cannot load: {} of the artifacts, such as {}",
         format_count(CacheInfo::count_of(info.missing)), example);
  }

  Mutex mutex;
  std::vector<TorchArtifact> artifacts;
  std::map<const BundledArtifact*, std::string> gaps;
  const auto collect = [&](const BundledArtifact& row, const Entry& entry) {
    std::string gap = host_class ? gap_to(HostFit(*host_class), row.type, entry) : "";
    const std::scoped_lock lock(mutex);
    if (gap.empty()) artifacts.push_back({row.type, entry.key.text(), entry.content});
    if (!gap.empty()) gaps[&row] = std::move(gap);
  };
  bundle.for_each(rows, collect, progress);
  for (const BundledArtifact* row : rows)
    list_in(gaps.contains(row) ? info.missing : info.artifacts, *row);
  if (!gaps.empty()) warn_of_other_hosts(bundle.name(), gaps.begin()->second);

  // With the variants first, the same artifact is last under each key.
  std::ranges::sort(artifacts, {}, [](const TorchArtifact& a) {
    return std::tuple(a.type != torch_variant_type, std::string_view(a.key), a.type.name());
  });
  std::ranges::transform(artifacts, artifacts.begin(), as_graph);
  write_file(blob, write_torch_blob(artifacts).view());
  return info;
}

}  // namespace preheat
