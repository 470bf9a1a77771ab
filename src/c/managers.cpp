#include <vector>

#include "calls.hpp"

namespace preheat::c_api {
namespace {

preheat_counts c_counts_of(const Counts& counts) {
  return {counts.hits, counts.misses, counts.errors, counts.time_saved.count()};
}

template <class Use>
preheat_status use_bundle(preheat_manager* manager, const char* path, uint64_t* artifacts,
                          Use use) {
  return guarded([&] {
    const CacheInfo info = use(manager_of(manager), required(path, "path"));
    set_if_wanted(artifacts, CacheInfo::count_of(info.artifacts));
  });
}

}  // namespace

extern "C" {

PREHEAT_API const char* preheat_bytes_data(const preheat_bytes* bytes) {
  return bytes->bytes.data();
}
PREHEAT_API size_t preheat_bytes_size(const preheat_bytes* bytes) { return bytes->bytes.size(); }
PREHEAT_API void preheat_bytes_free(preheat_bytes* bytes) { delete bytes; }

PREHEAT_API preheat_status preheat_manager_new(const preheat_config* config,
                                               preheat_manager** manager) {
  return guarded([&] {
    preheat_manager*& result = cleared(manager);
    Config given;
    if (config && config->dir) given.dir = config->dir;
    if (config && config->max_size != 0) given.max_size = config->max_size;
    if (config && config->remote) given.remote = config->remote;
    result = c_handle_of(*new ArtifactManager(given));
  });
}

PREHEAT_API void preheat_manager_free(preheat_manager* manager) {
  if (manager != nullptr) delete &manager_of(manager);
}

PREHEAT_API preheat_status preheat_get(preheat_manager* manager, const char* type,
                                       const preheat_key* key, preheat_bytes** content) {
  return guarded([&] {
    preheat_bytes*& result = cleared(content);
    if (auto hit = manager_of(manager).get(type_of(type), key_of(key))) {
      result = new preheat_bytes{std::move(*hit)};
    }
  });
}

PREHEAT_API preheat_status preheat_put(preheat_manager* manager, const char* type,
                                       const preheat_key* key, const void* data, size_t size,
                                       int* is_stored) {
  return guarded([&] {
    const Bytes content = Bytes::copy_of(view_of(data, size));
    set_if_wanted(is_stored, manager_of(manager).put(type_of(type), key_of(key), content));
  });
}

PREHEAT_API preheat_status preheat_explain(preheat_manager* manager, const char* type,
                                           const preheat_key* key, preheat_bytes** text) {
  return guarded([&] {
    preheat_bytes*& result = cleared(text);
    result = new preheat_bytes{manager_of(manager).explain(type_of(type), key_of(key)).to_string()};
  });
}

PREHEAT_API preheat_status preheat_save(preheat_manager* manager, const char* path,
                                        uint64_t* artifacts) {
  return use_bundle(manager, path, artifacts,
                    [](auto& each, auto file) { return each.save(file); });
}

PREHEAT_API preheat_status preheat_load(preheat_manager* manager, const char* path,
                                        uint64_t* artifacts) {
  return use_bundle(manager, path, artifacts,
                    [](auto& each, auto file) { return each.load(file); });
}

PREHEAT_API preheat_status preheat_mount(preheat_manager* manager, const char* path,
                                         uint64_t* artifacts) {
  return use_bundle(manager, path, artifacts,
                    [](auto& each, auto file) { return each.mount(file); });
}

PREHEAT_API preheat_status preheat_stats_of(preheat_manager* manager, const char* type,
                                            preheat_stats* stats) {
  return guarded([&] {
    const Stats found = manager_of(manager).stats(type_of(type));
    const auto& [entries, size, limit] = found.usage;
    *required(stats, "stats") = {entries, size, limit, c_counts_of(found.total()), {}};
    for (const auto& [tier, counts] : found.tiers) {
      stats->tiers[static_cast<std::size_t>(tier)] = c_counts_of(counts);
    }
  });
}

PREHEAT_API preheat_status preheat_prefetch(preheat_manager* manager, const char* type,
                                            const preheat_key* const* keys, size_t count,
                                            size_t* lacking) {
  return guarded([&] {
    std::vector<Key> wanted;
    wanted.reserve(count);
    for (std::size_t i = 0; i < count; ++i) wanted.push_back(key_of(required(keys, "keys")[i]));
    set_if_wanted(lacking, manager_of(manager).prefetch(type_of(type), wanted).size());
  });
}

PREHEAT_API preheat_status preheat_flush_uploads(preheat_manager* manager, int* are_done) {
  return guarded([&] { set_if_wanted(are_done, manager_of(manager).flush_uploads()); });
}

}  // extern "C"
}  // namespace preheat::c_api
