#include <algorithm>
#include <mutex>
#include <optional>

#include <preheat/detail/core/log.hpp>
#include <preheat/heuristic/model_cache.hpp>

namespace preheat::heuristic {
namespace {

std::shared_ptr<const Model> decode_for(const Key& key, const Bytes& bytes) {
  const std::string name = "the cached " + detail::quote(key.text());
  try {
    auto model = std::make_shared<const Model>(Model::from_bytes(bytes, name));
    if (ModelCache::key_of(model->metadata()) == key) return model;
    detail::warn("{} is a model for another name, device or features", name);
  } catch (const Error& error) {
    detail::warn("{}", error.what());
  }
  return nullptr;
}

}  // namespace

Key ModelCache::key_of(Metadata metadata) {
  std::ranges::sort(metadata.columns);
  std::string names;
  for (const Column& column : metadata.columns) names += (names.empty() ? "" : ",") + column.name;
  const auto [major, minor] = metadata.capability;
  return KeyBuilder(metadata.name)
      .add_shown("format", Model::format_version)
      .add_shown("device_capa", metadata.capability, fmt::format("{}.{}", major, minor))
      .add_shown("shared_memory", metadata.shared_memory)
      .add_shown("features", metadata.columns, names)
      .build();
}

bool ModelCache::install(const Model& model) {
  const bool stored = manager_->put(type, key_of(model.metadata()), model.to_bytes());
  const std::scoped_lock lock(mutex_);
  for (auto& [metadata, answer] : answers_) answer.fresh_until = {};
  return stored;
}

std::shared_ptr<const Model> ModelCache::find(const Metadata& metadata) {
  Answer answer = remembered(metadata);
  if (Clock::now() < answer.fresh_until) return answer.model;

  // A miss is not remembered: a model is used as soon as its bundle is loaded or mounted.
  const Key key = key_of(metadata);
  const std::optional<Bytes> bytes = manager_->get(type, key);
  if (!bytes) return nullptr;
  if (const Checksum checksum = checksum_of(bytes->view()); checksum != answer.checksum) {
    answer = {.model = decode_for(key, *bytes), .checksum = checksum};
  }
  answer.fresh_until = Clock::now() + recheck_;
  const std::scoped_lock lock(mutex_);
  return (answers_[metadata] = answer).model;
}

ModelCache::Answer ModelCache::remembered(const Metadata& metadata) {
  const std::scoped_lock lock(mutex_);
  const auto found = answers_.find(metadata);
  return found == answers_.end() ? Answer{} : found->second;
}

}  // namespace preheat::heuristic
