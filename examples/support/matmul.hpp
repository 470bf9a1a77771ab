#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/format.h>

namespace example {

/// The sizes of `c[m][n] = a[m][k] * b[k][n]`.
struct MatmulShape {
  int m = 0;
  int n = 0;
  int k = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & m & n & k;
  }
};

using MatmulFunction = void(const float* a, const float* b, float* c);

/// C++ for the function `matmul`, for this one shape, in tiles of `tile` columns.
inline std::string matmul_source(const MatmulShape& shape, int tile) {
  return fmt::format("constexpr int m = {}, n = {}, k = {}, tile = {};", shape.m, shape.n, shape.k,
                     tile) +
         R"(
extern "C" void matmul(const float* __restrict a, const float* __restrict b, float* __restrict c) {
  for (int first = 0; first < n; first += tile) {
    const int width = n - first < tile ? n - first : tile;
    for (int row = 0; row < m; ++row) {
      float sums[tile] = {};
      for (int i = 0; i < k; ++i) {
        for (int j = 0; j < width; ++j) sums[j] += a[row * k + i] * b[i * n + first + j];
      }
      for (int j = 0; j < width; ++j) c[row * n + first + j] = sums[j];
    }
  }
})";
}

/// Inputs for a matmul, and room for its result. They are small whole numbers, so that every order
/// of summing gives exactly the same floats.
struct MatmulProblem {
  explicit MatmulProblem(const MatmulShape& sizes)
      : shape(sizes), a(sizes.m * sizes.k), b(sizes.k * sizes.n), c(sizes.m * sizes.n) {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<float>(i % 7) - 2;
    for (std::size_t i = 0; i < b.size(); ++i) b[i] = static_cast<float>(i % 11) - 4;
  }

  void run(MatmulFunction* matmul) { matmul(a.data(), b.data(), c.data()); }

  /// Throws unless `c` is the product.
  void check() const {
    for (int row = 0; row < shape.m; ++row) {
      for (int column = 0; column < shape.n; ++column) {
        float sum = 0;
        for (int i = 0; i < shape.k; ++i) sum += a[row * shape.k + i] * b[i * shape.n + column];
        if (c[row * shape.n + column] == sum) continue;
        throw std::runtime_error(fmt::format("the product is wrong at [{}][{}]", row, column));
      }
    }
  }

  MatmulShape shape;
  std::vector<float> a;
  std::vector<float> b;
  std::vector<float> c;
};

}  // namespace example

template <>
struct fmt::formatter<example::MatmulShape> : fmt::formatter<fmt::string_view> {
  template <class Context>
  auto format(const example::MatmulShape& shape, Context& context) const {
    return fmt::format_to(context.out(), "{}x{}x{}", shape.m, shape.n, shape.k);
  }
};
