#include <stdexcept>

#include <preheat/operators/operator_cache.hpp>

#include "support/compare.hpp"
#include "support/scratch.hpp"

namespace preheat::bench {
namespace {

/// Its factory does no work, so that the time is all the database's.
struct Kernel {
  using Config = int;

  OperatorFiles held;

  const OperatorFiles& files() const { return held; }
};

void register_kernel(OperatorCache& cache) {
  cache.register_type<Kernel>("kernel", "1", [](int /*config*/, const OperatorFiles& files) {
    return std::make_shared<Kernel>(Kernel{files});
  });
}

class Database {
 public:
  explicit Database(int size) : size_(size) {
    OperatorCache cache(folder_.path());
    register_kernel(cache);
    const auto kernel = std::make_shared<Kernel>(Kernel{{
        {"source.cpp", testing::random_bytes(2'000)},
        {"schedule", testing::random_bytes(100)},
        {"library.so", testing::random_bytes(16'000)},
    }});
    for (int config = 0; config < size; ++config) cache.add(config, kernel);
  }

  /// Opens the database, and gets one operator: another one each time.
  double seconds_to_first_operator() {
    next_ = (next_ + 37) % size_;
    std::optional<OperatorCache> cache;
    return seconds_of([&] {
      register_kernel(cache.emplace(folder_.path()));
      if (!cache->get<Kernel>(next_)) throw std::runtime_error("an operator is missing");
    });
  }

 private:
  testing::Scratch folder_;
  int size_;
  int next_ = 0;
};

void first_operator(benchmark::State& state) {
  Database large(10'000);
  Database small(10);
  compare(
      state, [&] { return large.seconds_to_first_operator(); },
      [&] { return small.seconds_to_first_operator(); });
}
BENCHMARK(first_operator)->Iterations(501);

}  // namespace
}  // namespace preheat::bench
