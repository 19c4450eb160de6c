#pragma once

#include <algorithm>
#include <array>

#include "core/runtime.hpp"
#include "lockstep/gan/model.hpp"
#include "nn/dense.hpp"
#include "ops/gan/tokens.hpp"

namespace lockstep::gan {

/// Where each column's tokens lie among all, and each weight in one padded vector: the generator's, then the
/// critic's.
struct Layout {
  struct Shape {
    Index rows;
    Index columns;
  };

  explicit Layout(const Model& model);

  [[nodiscard]] int columns() const { return static_cast<int>(starts.size()) - 1; }
  [[nodiscard]] int tokens() const { return starts.back(); }
  [[nodiscard]] int column_of(int token) const {
    return static_cast<int>(std::ranges::upper_bound(starts, token) - starts.begin()) - 1;
  }
  /// Of the model's own matrices.
  [[nodiscard]] std::array<Shape, 4> generator_shapes() const;
  [[nodiscard]] std::array<Shape, 3> critic_shapes() const;

  template <class T>
  [[nodiscard]] ops::TokenSpans<T> upload_spans(Arena& arena) const;

  /// For sampling: the generator alone, with its calibration.
  template <class T>
  [[nodiscard]] std::vector<T> pack_sampler(const Model& model) const;
  template <class T>
  [[nodiscard]] std::vector<T> pack(const Model& model) const;
  template <class T>
  void unpack_generator(const std::vector<T>& values, Model& model) const;
  template <class T>
  void unpack_critic(const std::vector<T>& values, Model& model) const;

  int noise;
  int width;
  std::vector<std::int32_t> starts{0};
  std::array<nn::Dense, 4> generator;
  std::array<nn::Dense, 3> critic;  ///< Their biases stay 0.
  Index size = 0;
};

/// One member of each column's code, end to end. A column that lacks it has zeros.
template <class T>
std::vector<T> by_token(const Model& model, std::vector<double> ColumnCode::*member) {
  std::vector<T> values;
  for (const ColumnCode& column : model.columns) {
    const std::size_t end = values.size() + column.shares.size();
    values.insert(values.end(), (column.*member).begin(), (column.*member).end());
    values.resize(end);
  }
  return values;
}

}  // namespace lockstep::gan
