#pragma once

#include <concepts>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <typeindex>
#include <utility>

#include <boost/core/demangle.hpp>

#include <preheat/core/key_builder.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/operators/live_operators.hpp>
#include <preheat/detail/operators/stored_operator.hpp>
#include <preheat/operators/operator.hpp>

namespace preheat::detail {

/// A registered class of operator, with its C++ type erased.
struct OperatorType {
  std::type_index id;
  std::string name;
  std::string version;
  void (*add_config)(KeyBuilder& key, const Bytes& config);
  OperatorFiles (*files_of)(const void* op);
  std::function<AnyOperator(const StoredOperator&)> rebuild;

  template <Operator Op>
  static OperatorType of(const std::string& name, const std::string& version,
                         OperatorFactory<Op> factory) {
    using OpConfig = Op::Config;
    if (name.empty() || version.empty() || !factory) {
      throw Error(ErrorCode::invalid_argument,
                  "the operator type {} needs a name, a version and a factory", quote(name));
    }
    return {
        .id = typeid(Op),
        .name = name,
        .version = version,
        .add_config =
            [](KeyBuilder& key, const Bytes& config) {
              if constexpr (fmt::is_formattable<OpConfig>::value) {
                key.add_shown("config", decode<OpConfig>(config));
              } else {
                key.add("config", decode<OpConfig>(config));
              }
            },
        .files_of = [](const void* op) -> OperatorFiles {
          return static_cast<const Op*>(op)->files();
        },
        .rebuild = [factory = std::move(factory)](const StoredOperator& stored) -> AnyOperator {
          return factory(decode<OpConfig>(stored.config), stored.files);
        },
    };
  }
};

/// The registered types. None is ever changed or removed, so pointers to them stay valid.
class OperatorTypes {
 public:
  void add(const OperatorType& type) {
    Types fresh = {{type.id, type}};
    const std::lock_guard lock(mutex_);
    for (const auto& [id, known] : types_) {
      if (id == type.id && known.name == type.name && known.version == type.version) return;
      if (id != type.id && known.name != type.name) continue;
      throw Error(ErrorCode::invalid_argument,
                  "the operator type {} clashes with {}, version {}; a class has one name and "
                  "version in a cache, and a name has one class",
                  quote(type.name), quote(known.name), quote(known.version));
    }
    types_.merge(fresh);
  }

  /// Null, with one warning for each class, if it is not registered.
  const OperatorType* find(std::type_index id) {
    {
      const std::lock_guard lock(mutex_);
      if (const auto found = types_.find(id); found != types_.end()) return &found->second;
      if (!warned_of_.insert(id).second) return nullptr;
    }
    warn("operators of class {} are kept only in memory; call register_type to store them",
         boost::core::demangle(id.name()));
    return nullptr;
  }

  const OperatorType* find_named(std::string_view name) const {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, type] : types_) {
      if (type.name == name) return &type;
    }
    return nullptr;
  }

 private:
  using Types = std::map<std::type_index, OperatorType>;

  mutable Mutex mutex_;
  Types types_;
  std::set<std::type_index> warned_of_;
};

}  // namespace preheat::detail
