#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <preheat/artifact_manager.hpp>
#include <preheat/core/device.hpp>
#include <preheat/core/host.hpp>
#include <preheat/detail/core/hardware.hpp>
#include <preheat/detail/operators/operator_types.hpp>
#include <preheat/operators/operator.hpp>

namespace preheat::detail {

/// One target's operators, among a manager's entries.
class OperatorDatabase {
 public:
  OperatorDatabase(ArtifactManager& manager, OperatorTarget target)
      : manager_(&manager), target_(std::move(target)) {}

  OperatorDatabase(const Config& config, OperatorTarget target)
      : own_manager_(std::make_unique<ArtifactManager>(config)),
        manager_(own_manager_.get()),
        target_(std::move(target)) {}

  /// The settings of a database that is `folder`, and from which nothing is evicted.
  static Config unbounded(const std::filesystem::path& folder) {
    // An empty name would mean the default cache, and lift its bound.
    if (folder.empty()) {
      throw Error(ErrorCode::invalid_argument, "a database's folder needs a name");
    }
    return {.dir = folder,
            .max_size_of = {{operator_artifacts, std::numeric_limits<std::uint64_t>::max()}},
            .remote = ""};
  }

  /// This target's operators in `folder` alone, whatever mode and bundles the environment names.
  OperatorDatabase in_folder(const std::filesystem::path& folder, Mode mode) const {
    Config config = unbounded(folder);
    config.mode = mode;
    config.bundles.emplace();
    return {config, target_};
  }

  ArtifactManager& manager() const noexcept { return *manager_; }

  Key key_of(const OperatorType& type, const Bytes& config) const {
    KeyBuilder key = key_for_target(type.name);
    key.add_shown("version", type.version);
    type.add_config(key, config);
    return key.build();
  }

  bool put(const OperatorType& type, const Bytes& config, const AnyOperator& op) const {
    return manager_->put_entry(operator_artifacts, pack(type, config, op));
  }

  /// The operator and its config. The operator is null if there is none, or it can't be rebuilt.
  std::pair<AnyOperator, Bytes> get(const OperatorType& type, const Key& key) const {
    std::pair<AnyOperator, Bytes> found;
    manager_->get_entry(operator_artifacts, key, [&](const Entry& entry) {
      found = rebuild(type, entry);
      return found.first != nullptr;
    });
    return found;
  }

  AnyOperator get_or_build(const OperatorType& type, const Bytes& config,
                           const std::function<AnyOperator()>& build) const {
    AnyOperator op;
    manager_->get_or_compile_entry(
        operator_artifacts, key_of(type, config),
        [&] {
          op = build();
          return pack(type, config, op);
        },
        [&](const Entry& entry) {
          op = rebuild(type, entry).first;
          return op != nullptr;
        });
    return op;
  }

  /// The keys of this target's operators, of every type and version.
  std::vector<Key> keys() const {
    const std::vector<KeyField> target = key_for_target("").build().fields();
    std::vector<Key> keys;
    for (const EntryInfo& entry : manager_->list(operator_artifacts)) {
      const std::vector<KeyField> fields = entry.key.fields();
      const auto is_shared = [&](const KeyField& field) { return has(fields, field); };
      if (std::ranges::all_of(target, is_shared)) keys.push_back(entry.key);
    }
    return keys;
  }

  static bool is_of_version(const Key& key, const std::string& version) {
    return has(key.fields(), {"version", digest_of(version)});
  }

  /// Null if it is unknown. No call that needs a key may then be made.
  const Device* device() const {
    return target_.device ? &*target_.device : current_device_if_known();
  }

 private:
  static bool has(const std::vector<KeyField>& fields, const KeyField& wanted) {
    return std::ranges::any_of(fields, [&](const KeyField& field) {
      return field.name == wanted.name && field.digest == wanted.digest;
    });
  }

  KeyBuilder key_for_target(const std::string& subject) const {
    return KeyBuilder(subject)
        .add_shown("device", target_.device ? *target_.device : Device::current())
        .add("host", target_.host ? *target_.host : Host::current());
  }

  Entry pack(const OperatorType& type, const Bytes& config, const AnyOperator& op) const {
    return StoredOperator{type.name, config, type.files_of(op.get())}.pack(key_of(type, config));
  }

  std::pair<AnyOperator, Bytes> rebuild(const OperatorType& type, const Entry& entry) const {
    try {
      const auto stored = StoredOperator::unpack(entry);
      // A config's struct can change while its version does not, and then decodes as another.
      if (stored.type != type.name || key_of(type, stored.config) != entry.key) {
        throw Error(ErrorCode::damaged, "its type or config does not match its key");
      }
      return {type.rebuild(stored), stored.config};
    } catch (const std::exception& error) {
      warn("cannot rebuild the operator {}: {}", quote(entry.key.text()), error.what());
      return {};
    }
  }

  std::unique_ptr<ArtifactManager> own_manager_;
  ArtifactManager* manager_;
  OperatorTarget target_;
};

}  // namespace preheat::detail
