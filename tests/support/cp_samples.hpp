// Tensors and CP models to test on. A tensor is made in double and row-major, then stored as a test needs it.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/samples.hpp"

namespace lockstep::test {

using Shape = std::vector<Index>;
using Dense = Tensor<double>;
using Entries = SparseTensor<double>;

inline constexpr std::array both_layouts{Layout::row_major, Layout::column_major};

inline Index size_of(const Shape& shape) {
  return std::reduce(shape.begin(), shape.end(), Index{1}, std::multiplies());
}

template <class Value>
Dense tensor_of(const Shape& shape, const Value& value) {
  return {shape, vector_of(size_of(shape), value)};
}

/// Its values are floats, so that both precisions see the same tensor.
inline Dense random_tensor(const Shape& shape, double low = 0, double high = 1) {
  Random random(2);
  return tensor_of(shape, [&](Index) { return static_cast<float>(random.uniform(low, high)); });
}

/// With about this share of its entries set to `value`.
inline Dense with_share(Dense x, double share, double value) {
  Random random(3);
  for (double& entry : x.values) entry = random.uniform() < share ? value : entry;
  return x;
}

inline Dense scaled(Dense x, double scale) {
  for (double& entry : x.values) entry *= scale;
  return x;
}

/// 0 where x is NaN.
inline std::vector<std::uint8_t> mask_of(std::span<const double> x) {
  return vector_of<std::uint8_t>(std::ssize(x), [&](Index n) { return std::isnan(x[n]) ? 0 : 1 + n % 255; });
}

/// The entries that `keep` accepts, in row-major order.
template <class T, class Keep>
SparseTensor<T> entries_of(const Dense& x, const Keep& keep) {
  SparseTensor<T> entries{x.shape, {}, {}};
  std::vector<std::int32_t> at(x.shape.size());
  for (const double value : x.values) {
    if (keep(value)) {
      entries.coordinates.insert(entries.coordinates.end(), at.begin(), at.end());
      entries.values.push_back(static_cast<T>(value));
    }
    for (Index mode = std::ssize(at) - 1; mode >= 0 && ++at[mode] == x.shape[mode]; --mode) at[mode] = 0;
  }
  return entries;
}

inline Entries observed(const Dense& x) {
  return entries_of<double>(x, [](double value) { return !std::isnan(value); });
}

template <class T = double>
SparseTensor<T> nonzeros(const Dense& x) {
  return entries_of<T>(x, [](double value) { return value != 0; });
}

/// A copy in precision T and either layout.
template <class T>
struct Stored {
  explicit Stored(const Dense& x, Layout order = Layout::row_major)
      : shape(x.shape), layout(order), values(x.values.begin(), x.values.end()) {
    if (layout == Layout::row_major) return;
    for (Index n = 0; n < std::ssize(values); ++n) {
      Index position = 0;
      for (Index rest = n, mode = std::ssize(shape) - 1; mode >= 0; rest /= shape[mode--]) {
        position = position * shape[mode] + rest % shape[mode];
      }
      values[position] = static_cast<T>(x.values[n]);
    }
  }

  operator TensorView<T>() const { return {values.data(), shape, layout}; }

  Shape shape;
  Layout layout;
  std::vector<T> values;
};

inline double column_dot(const Matrix<double>& a, Index r, const Matrix<double>& b, Index s) {
  double sum = 0;
  for (Index i = 0; i < a.rows(); ++i) sum += a(i, r) * b(i, s);
  return sum;
}

inline void scale_column(Matrix<double>& factor, Index r, double scale) {
  for (Index i = 0; i < factor.rows(); ++i) factor(i, r) *= scale;
}

/// Weights of 1, and uniform factors.
inline cp::Model random_model(const Shape& shape, int rank, unsigned seed, double low = -1, double high = 1) {
  Random random(seed);
  cp::Model model{.weights = std::vector<double>(rank, 1), .options = {.rank = rank}};
  for (const Index side : shape) {
    model.factors.push_back(matrix_of<double>(
        side, rank, [&](Index, Index) { return static_cast<float>(random.uniform(low, high)); }));
  }
  return model;
}

/// The weights stay as they are.
inline cp::Model with_unit_columns(cp::Model model) {
  for (Matrix<double>& factor : model.factors) {
    for (Index r = 0; r < model.rank(); ++r)
      scale_column(factor, r, 1 / std::sqrt(column_dot(factor, r, factor, r)));
  }
  return model;
}

/// ALS and nothing more, for exactly this many sweeps.
inline cp::Options plain_als(int rank, int sweeps) {
  return {.rank = rank, .max_sweeps = sweeps, .tolerance = 0, .line_search = false};
}

/// Infinite if either holds a NaN, or their sizes differ.
inline double largest_difference(std::span<const double> a, std::span<const double> b) {
  if (a.size() != b.size()) return HUGE_VAL;
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    largest = std::isnan(a[i] - b[i]) ? HUGE_VAL : std::max(largest, std::abs(a[i] - b[i]));
  }
  return largest;
}

/// Over the factors' entries, and the weights as shares of the first.
inline double largest_difference(const cp::Model& a, const cp::Model& b) {
  double largest = largest_difference(a.weights, b.weights) / b.weights.at(0);
  for (Index mode = 0; mode < b.order(); ++mode) {
    largest = std::max(largest, largest_difference(a.factors.at(mode).values(), b.factors[mode].values()));
  }
  return largest;
}

/// The fit on which backends are compared: 200 plain sweeps of rank 10 on a random 20 x 30 x 40 tensor.
template <class T>
cp::Model long_cp_fit(Context& context) {
  const Shape shape{20, 30, 40};
  const cp::Model start = random_model(shape, 10, 1, 0, 1);
  return cp::fit(context, Stored<T>(random_tensor(shape)), plain_als(10, 200), {.start = &start});
}

inline constexpr double cp_model_tolerance_in_double = 1e-9;
inline constexpr double cp_error_tolerance_in_float = 1e-5;

}  // namespace lockstep::test
