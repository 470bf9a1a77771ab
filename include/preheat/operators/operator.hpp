#pragma once

#include <concepts>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <preheat/core/artifact.hpp>
#include <preheat/core/device.hpp>
#include <preheat/core/host.hpp>

namespace preheat {

/// What an operator is rebuilt from, by name: its source, its schedule, its shared library. Those
/// that a factory gets are aligned to `Bytes::alignment`, as the entry's content is.
using OperatorFiles = std::map<std::string, Bytes>;

/// A class that an `OperatorCache` can hold. Its `Config` has a Boost `serialize` that covers
/// every member. If fmt can print the config, a miss is explained with it.
template <class Op>
concept Operator = std::default_initializable<typename Op::Config> && requires(const Op& op) {
  { op.files() } -> std::convertible_to<OperatorFiles>;
};

/// Makes an operator from the files that one like it gave, with no tuning. If it throws or returns
/// null, the entry counts as a miss.
template <Operator Op>
using OperatorFactory =
    std::function<std::shared_ptr<Op>(const typename Op::Config&, const OperatorFiles&)>;

/// The type of the entries that hold operators.
inline constexpr ArtifactType operator_artifacts{"operator"};

/// The machine that operators are tuned for and run on.
struct OperatorTarget {
  /// By default `Device::current()`, at each call.
  std::optional<Device> device{};
  /// By default `Host::current()`, since a shared library holds the CPU's code too. Machines that
  /// give one `Host` here share their operators, whatever CPUs they have.
  std::optional<Host> host{};
};

}  // namespace preheat
