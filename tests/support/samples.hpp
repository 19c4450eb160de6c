// Small pieces of data to test on.
#pragma once

#include <array>
#include <random>

#include "lockstep/lockstep.hpp"

namespace lockstep::test {

inline constexpr float missing_value = std::numeric_limits<float>::quiet_NaN();
inline constexpr float infinite_value = std::numeric_limits<float>::infinity();

/// Either side of a warp, a block and a CPU thread's piece of work.
inline constexpr std::array<Index, 8> awkward_sizes{1, 2, 31, 32, 33, 257, 1021, 4099};

class Random {
 public:
  explicit Random(unsigned seed = 1) : engine_(seed) {}

  double uniform(double low = 0, double high = 1) {
    return std::uniform_real_distribution(low, high)(engine_);
  }
  double normal() { return normal_(engine_); }
  int below(Index count) { return static_cast<int>(engine_() % count); }
  std::mt19937_64& engine() { return engine_; }

 private:
  std::mt19937_64 engine_;
  std::normal_distribution<double> normal_;
};

/// value(0) to value(size - 1).
template <class T = double, class Value>
std::vector<T> vector_of(Index size, const Value& value) {
  std::vector<T> values;
  values.reserve(size);
  for (Index i = 0; i < size; ++i) values.push_back(static_cast<T>(value(i)));
  return values;
}

template <class T = float, class Value>
Matrix<T> matrix_of(Index rows, Index columns, const Value& value) {
  Matrix<T> matrix(rows, columns);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) matrix(i, j) = static_cast<T>(value(i, j));
  }
  return matrix;
}

template <class T>
CsrMatrix<T> without_zeros(const Matrix<T>& dense) {
  CsrMatrix<T> sparse;
  sparse.columns = dense.columns();
  for (Index i = 0; i < dense.rows(); ++i) {
    for (std::int32_t j = 0; j < dense.columns(); ++j) {
      if (dense(i, j) == 0) continue;
      sparse.indices.push_back(j);
      sparse.values.push_back(dense(i, j));
    }
    sparse.offsets.push_back(std::ssize(sparse.values));
  }
  return sparse;
}

/// Three normal columns, and a noisy function of them.
struct Sample {
  explicit Sample(Index rows = 200, unsigned seed = 1) {
    Random random(seed);
    x = matrix_of(rows, 3, [&](Index, Index) { return random.normal(); });
    y = vector_of(rows, [&](Index i) { return x(i, 0) + x(i, 1) * x(i, 2) + 0.3 * random.normal(); });
    signs = vector_of(rows, [&](Index i) { return y[i] > 0; });
  }

  Matrix<float> x;
  std::vector<double> y;
  std::vector<double> signs;  ///< 1 where y is positive, else 0.
};

}  // namespace lockstep::test
