#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include <gmock/gmock.h>

#include <preheat/operators/operator_cache.hpp>

#include "support/scratch.hpp"

namespace preheat::testing {

struct Size {
  int rows = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & rows;
  }
};

/// Operators of different `Kind` are different classes with one kind of config.
template <int Kind>
struct Tuned {
  using Config = Size;

  std::string schedule;

  OperatorFiles files() const { return {{"schedule", schedule}, {"source", std::string("x")}}; }
};

using Gemm = Tuned<0>;
using Attention = Tuned<1>;

inline std::shared_ptr<Gemm> gemm(const std::string& schedule) {
  return std::make_shared<Gemm>(Gemm{schedule});
}

class Operators : public ::testing::Test {
 protected:
  Operators() { enroll<Gemm>(cache, "gemm"); }

  template <class Op>
  void enroll(OperatorCache& in, const char* name, const char* version = "1") {
    in.register_type<Op>(name, version, [this](const Size& /*size*/, const OperatorFiles& files) {
      ++rebuilds;
      return std::make_shared<Op>(Op{std::string(files.at("schedule").view())});
    });
  }

  /// The cache as a later process would find it.
  std::unique_ptr<OperatorCache> reopened(const OperatorTarget& target = {},
                                          const char* version = "1") {
    auto later = std::make_unique<OperatorCache>(folder, target);
    enroll<Gemm>(*later, "gemm", version);
    return later;
  }

  Scratch scratch;
  std::filesystem::path folder = scratch / "operators";
  OperatorCache cache{folder};
  std::atomic<int> builds = 0;
  std::atomic<int> rebuilds = 0;
  std::function<std::shared_ptr<Gemm>()> tune = [this] {
    ++builds;
    return gemm("tuned");
  };
};

}  // namespace preheat::testing

template <>
struct fmt::formatter<preheat::testing::Size> : fmt::formatter<int> {
  template <class Context>
  auto format(const preheat::testing::Size& size, Context& context) const {
    return fmt::formatter<int>::format(size.rows, context);
  }
};
