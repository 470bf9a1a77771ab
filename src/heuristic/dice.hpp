#pragma once

#include <cstddef>
#include <cstdint>

namespace preheat::heuristic {

/// Random numbers that are the same with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed * 0x9E3779B97F4A7C15) { below(1); }

  /// A number from 0 to `end - 1`.
  std::uint32_t below(std::size_t end) {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;
    return static_cast<std::uint32_t>((state_ >> 32) * end >> 32);
  }

  /// A number between 0 and 1.
  float fraction() { return static_cast<float>(below(1 << 24)) * 0x1p-24F; }

 private:
  std::uint64_t state_;
};

}  // namespace preheat::heuristic
