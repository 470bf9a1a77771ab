#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <preheat/detail/core/made_once.hpp>
#include <preheat/detail/operators/database.hpp>

namespace preheat {

/// Live operators of any number of types, found by their configs, over a database that keeps them.
///
/// An operator of a registered type goes into the database when it is added or built, and is
/// rebuilt from there on its first use, so nothing is read at the start. Every call is safe from
/// many threads and in a forked child. Builders and factories may call back into the cache.
class OperatorCache {
 public:
  /// The process-wide cache, over the global manager.
  static OperatorCache& global() {
    // Never destroyed: other threads may be running an operator's code as the process exits.
    return detail::made_once([] { return new OperatorCache(); });
  }

  /// The database is the manager's cache, within its bound. The manager must outlive this.
  explicit OperatorCache(ArtifactManager& manager = ArtifactManager::global(),
                         OperatorTarget target = {})
      : database_(manager, std::move(target)) {}

  /// The database is `folder`, from which nothing is ever evicted.
  explicit OperatorCache(const std::filesystem::path& folder, OperatorTarget target = {})
      : database_(detail::OperatorDatabase::unbounded(folder), std::move(target)) {}

  OperatorCache(const OperatorCache&) = delete;
  OperatorCache& operator=(const OperatorCache&) = delete;
  ~OperatorCache() {
    // An operator's destructor may call back, and even make others live, so the members must
    // outlast them all.
    while (size() > 0) clear();
  }

  /// Lets operators of this class be stored and rebuilt. `version` is part of their keys, and names
  /// all that they depend on besides config and target: your generator, its compiler, the flags.
  /// A repeat does nothing. Throws an `Error` if the class or the name is registered otherwise.
  template <Operator Op>
  void register_type(const std::string& name, const std::string& version,
                     OperatorFactory<Op> factory) {
    types_.add(detail::OperatorType::of<Op>(name, version, std::move(factory)));
  }

  /// Keeps and stores the operator, in place of any with this config.
  template <Operator Op>
  void add(const Op::Config& config, std::shared_ptr<Op> op) {
    const auto id = id_of<Op>(config);
    const detail::AnyOperator any = not_null(std::move(op));
    if (const auto* type = stored_type(id)) database_.put(*type, id.config, any);
    live_.replace(id, any);
  }

  /// The live operator, or else one rebuilt from the database, or else null.
  template <Operator Op>
  std::shared_ptr<Op> get(const Op::Config& config) {
    return std::static_pointer_cast<Op>(find(id_of<Op>(config)));
  }

  /// As `get`, or else what `build` returns, which is then added. Of all threads and processes that
  /// want one operator, one builds it. An exception from `build` passes through.
  template <Operator Op>
  std::shared_ptr<Op> get_or_build(const Op::Config& config,
                                   const std::function<std::shared_ptr<Op>()>& build) {
    return std::static_pointer_cast<Op>(
        find_or_build(id_of<Op>(config), [&] { return not_null(build()); }));
  }

  /// Whether the operator is live or in the database. Rebuilds nothing, and is no use of the
  /// entry: it counts no hit, adds nothing to the manager's list, and delays no eviction.
  template <Operator Op>
  bool contains(const Op::Config& config) {
    if (live_.find(id_of<Op>(config))) return true;
    const auto stored = key<Op>(config);
    return stored && manager().contains(operator_artifacts, *stored);
  }

  /// The operator's key in the database, as for `explain`. Nothing if it would not be stored.
  template <Operator Op>
  std::optional<Key> key(const Op::Config& config) {
    const auto id = id_of<Op>(config);
    const auto* type = stored_type(id);
    return type ? std::optional(database_.key_of(*type, id.config)) : std::nullopt;
  }

  /// The number of live operators.
  std::size_t size() const { return live_.size(); }
  /// Lets go of the live operators. Those in use stay valid, and the database stays as it is.
  void clear() { live_.clear(); }

  /// Stores this target's live operators again, or in another folder, which is written in any
  /// `Mode`. Returns how many were stored.
  std::size_t save() { return save_to(database_); }
  std::size_t save(const std::filesystem::path& folder) {
    return save_to(database_.in_folder(folder, Mode::on));
  }

  /// Makes all of this target's operators live at once, from the database or from another folder.
  /// Returns how many it found. A type that is not registered is skipped with a warning.
  std::size_t load() { return load_from(database_); }
  std::size_t load(const std::filesystem::path& folder) {
    if (std::error_code ignored; !is_directory(folder, ignored)) {
      throw Error(ErrorCode::not_found, "there is no folder {} to load operators from",
                  detail::quote(folder.native()));
    }
    if (!reads(manager().settings().mode)) return 0;
    return load_from(database_.in_folder(folder, Mode::read_only));
  }

  /// The manager of the database, for its bundles, tiers and counts.
  ArtifactManager& manager() const noexcept { return database_.manager(); }

 private:
  template <Operator Op>
  detail::OperatorId id_of(const Op::Config& config) const {
    return {typeid(Op), encode(config), database_.device()};
  }

  /// Null if the operator lives only in memory: its type is not registered, or its GPU is unknown.
  const detail::OperatorType* stored_type(const detail::OperatorId& id) {
    return id.device ? types_.find(id.type) : nullptr;
  }

  static detail::AnyOperator not_null(detail::AnyOperator op) {
    if (!op) throw Error(ErrorCode::invalid_argument, "a null operator cannot be cached");
    return op;
  }

  detail::AnyOperator find(const detail::OperatorId& id) {
    if (auto op = live_.find(id)) return op;
    const auto* type = stored_type(id);
    if (!type) return nullptr;
    const auto op = database_.get(*type, database_.key_of(*type, id.config)).first;
    return op ? live_.keep_first(id, op) : nullptr;
  }

  detail::AnyOperator find_or_build(const detail::OperatorId& id,
                                    const std::function<detail::AnyOperator()>& build) {
    if (auto op = live_.find(id)) return op;
    const detail::LiveOperators::Turn turn(live_, id, manager().settings().compile_wait);
    if (auto op = live_.find(id)) return op;  // built while we waited
    const auto* type = stored_type(id);
    return live_.keep_first(id, type ? database_.get_or_build(*type, id.config, build) : build());
  }

  std::size_t save_to(const detail::OperatorDatabase& database) {
    std::size_t stored = 0;
    for (const auto& [id, op] : live_.snapshot()) {
      const auto* type = stored_type(id);
      if (type == nullptr || id.device != database_.device()) continue;
      if (database.put(*type, id.config, op)) ++stored;
    }
    return stored;
  }

  std::size_t load_from(const detail::OperatorDatabase& database) {
    if (database_.device() == nullptr) return 0;
    std::size_t found = 0;
    std::map<std::string, std::size_t> unknown;
    for (const Key& stored : database.keys()) {
      const auto* type = types_.find_named(stored.subject());
      if (!type) {
        ++unknown[std::string(stored.subject())];
      } else if (detail::OperatorDatabase::is_of_version(stored, type->version)) {
        const auto [op, config] = database.get(*type, stored);
        if (!op) continue;
        live_.keep_first({type->id, std::string(config.view()), database_.device()}, op);
        ++found;
      }
    }
    for (const auto& [name, count] : unknown) {
      detail::warn("skipping the operators of the unknown type {} ({}); register it to load them",
                   detail::quote(name), count);
    }
    return found;
  }

  detail::OperatorDatabase database_;
  detail::OperatorTypes types_;
  detail::LiveOperators live_;
};

}  // namespace preheat
