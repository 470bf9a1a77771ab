#pragma once

#include <cmath>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <preheat/heuristic/log.hpp>

namespace preheat::heuristic::testing {

/// A log of `contexts` random problems `m,k,n,dtype`, with sizes from 16 to 4,096.
inline Log log_of(int contexts, unsigned seed, const std::vector<std::string>& choices,
                  const std::function<double(const Context&, const std::string&)>& feedback) {
  Log log{{"mm", 232448, {9, 0}, {{"m"}, {"k"}, {"n"}, {"dtype", true}}}, choices};
  std::mt19937 random(seed);
  const auto size = [&] {
    return std::lround(std::exp2(4 + static_cast<double>(random() % 8001) / 1000));
  };
  for (int i = 0; i < contexts; ++i) {
    const std::vector sizes = {size(), size(), size()};
    Log::Case one{fmt::format("{},{}", fmt::join(sizes, ","), i % 2 == 0 ? "f16" : "f32")};
    for (std::uint32_t choice = 0; choice < choices.size(); ++choice) {
      one.trials.push_back({choice, feedback(log.context_of(one), choices[choice])});
    }
    log.cases.push_back(one);
  }
  return log;
}

/// "small" wins below m = 256 and "large" above, "middle" is always second, and "slow" is last.
inline Log log_by_size(int contexts = 200, unsigned seed = 1) {
  return log_of(contexts, seed, {"slow", "small", "middle", "large"},
                [](const Context& context, const std::string& choice) {
                  if (choice == "slow") return 4.0;
                  if (choice == "middle") return 1.3;
                  return (choice == "small") == (context.number("m") < 256) ? 1.0 : 2.0;
                });
}

inline Context problem(double m, const std::string& dtype = "f16") {
  return Context().add("m", m).add("k", 256).add("n", 256).add_category("dtype", dtype);
}

}  // namespace preheat::heuristic::testing
