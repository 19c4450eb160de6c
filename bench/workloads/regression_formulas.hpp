// The arrays behind generated regressions, for the host and the device alike. A formula that is named for
// rows writes row i's cells and returns its label.
#pragma once

#include <array>
#include <cmath>

#include "regressions.hpp"
#include "workloads/formulas.hpp"
#include "workloads/tabulate.hpp"

namespace lockstep::workloads {

/// A stretch of a Stream that no other row reaches.
class RowBits {
 public:
  LOCKSTEP_SHARED RowBits(Stream stream, Index row) : stream_(stream), position_(row << 24) {}
  LOCKSTEP_SHARED std::uint32_t operator()() { return stream_.bits(position_++) >> 32; }

 private:
  Stream stream_;
  Index position_;
};

LOCKSTEP_SHARED Draws<RowBits> row_draws(std::uint64_t seed, Stream::Purpose purpose, Index row) {
  return Draws<RowBits>(RowBits(Stream(seed, purpose), row));
}

/// Row i's label, given a margin for each class.
LOCKSTEP_SHARED float draw_label(const RegressionRecipe& recipe, Index i, const double* margins) {
  Draws<RowBits> draws = row_draws(recipe.seed, Stream::labels, i);
  const auto margin = static_cast<float>(margins[0]);
  if (recipe.response == Response::signs) return 2 * draws.bernoulli(margin) - 1;
  if (recipe.response == Response::classes) {
    return draws.category(recipe.classes, [margins](int k) { return static_cast<float>(margins[k]); });
  }
  float label = 0;
  if (recipe.response == Response::numbers) {
    draws.normals(&label, 1);
    return margin + label;
  }
  // The arrivals of a Poisson process.
  float time_left = std::exp(margin) - draws.exponential();
  while (time_left > 0) {
    label += recipe.response == Response::counts ? 1 : draws.exponential();
    time_left -= draws.exponential();
  }
  return label;
}

/// [columns][classes]
struct PlantedCoefficients {
  RegressionRecipe recipe;

  LOCKSTEP_SHARED double operator()(Index cell) const {
    const Index j = cell / recipe.classes;
    if (j % recipe.signal_spacing != 0) return 0;
    const Index place = j / recipe.signal_spacing;
    const double frequency = 0.7 + static_cast<double>(cell % recipe.classes);
    return std::sin(static_cast<double>(place) * frequency) * 3 /
           std::sqrt(static_cast<double>(recipe.columns) / recipe.signal_spacing);
  }
};

/// The dense designs. Each is a chain of standard normals z along the row, which is then moved and scaled.
template <class T>
struct DenseRows {
  RegressionRecipe recipe;
  const double* coefficients;  ///< Of z.
  T* cells;

  LOCKSTEP_SHARED float operator()(Index i) const {
    const bool by_column = recipe.layout == Layout::column_major;
    T* row = cells + (by_column ? i : i * recipe.columns);
    const Index stride = by_column ? recipe.rows : 1;
    return recipe.design == Design::two_clouds ? cloud_row(i, row, stride) : chain_row(i, row, stride);
  }

  /// Calls take(j, normal) for each column.
  template <class Take>
  LOCKSTEP_SHARED void each_normal(Index i, Take take) const {
    Draws<RowBits> draws = row_draws(recipe.seed, Stream::values, i);
    for (Index j = 0; j < recipe.columns; j += 2) {
      std::array<float, 2> pair{};
      draws.normals(pair.data(), 2);
      take(j, pair[0]);
      if (j + 1 < recipe.columns) take(j + 1, pair[1]);
    }
  }

  LOCKSTEP_SHARED float cloud_row(Index i, T* row, Index stride) const {
    const double even_odds = 0;
    const float label = draw_label(recipe, i, &even_odds);
    const double centre = label > 0 ? recipe.shift : 0;
    each_normal(
        i, [&](Index j, double normal) { row[j * stride] = static_cast<T>(j == 0 ? 1 : centre + normal); });
    return label;
  }

  LOCKSTEP_SHARED float chain_row(Index i, T* row, Index stride) const {
    const bool is_ill = recipe.design == Design::ill_conditioned;
    const double correlation = is_ill ? 0.99 : 0.5;
    const double fresh = std::sqrt(1 - correlation * correlation);
    std::array<double, most_classes> margins;
    margins.fill(0.3);
    double z = 0;
    double unit = 0;
    each_normal(i, [&](Index j, double normal) {
      z = j == 0 ? normal : correlation * z + fresh * normal;
      unit = j % 10 == 0 ? 1e-3 : 10 * unit;
      row[j * stride] = static_cast<T>(is_ill ? unit * (z + 100) : z);
      for (int k = 0; k < recipe.classes; ++k) margins[k] += z * coefficients[j * recipe.classes + k];
    });
    return draw_label(recipe, i, margins.data());
  }
};

/// Where each row of words starts. Rows have from a tenth of the mean length to nearly twice it.
struct WordOffsets {
  std::uint64_t seed;
  int words;

  LOCKSTEP_SHARED Index operator()(Index i) const {
    return i == 0 ? 0 : i * words + static_cast<Index>(0.9 * words * Stream(seed, Stream::gaps)[i]);
  }
};

/// A row's k-th word of n is about columns^(k / n), and weighs more the rarer it is, as in tf-idf.
template <class T>
struct WordRows {
  RegressionRecipe recipe;
  const Index* offsets;
  std::int32_t* indices;
  T* values;

  LOCKSTEP_SHARED float operator()(Index i) const {
    Draws<RowBits> draws = row_draws(recipe.seed, Stream::values, i);
    const Stream coefficients(recipe.seed, Stream::weights);
    const Index begin = offsets[i];
    const Index end = offsets[i + 1];
    Index word = -1;
    double squares = 0;
    double margin = 0;
    for (Index at = begin; at < end; ++at) {
      const double share =
          (static_cast<double>(at - begin) + draws.uniform()) / static_cast<double>(end - begin);
      const auto drawn = static_cast<Index>(std::pow(recipe.columns + 1.0, share)) - 1;
      word = ops::clamped(drawn, word + 1, recipe.columns - (end - at));
      const double value = std::log(static_cast<double>(word + 2)) * (1 + std::floor(draws.exponential()));
      indices[at] = static_cast<std::int32_t>(word);
      values[at] = static_cast<T>(value);
      squares += value * value;
      // The fifth power leaves most words with little to say.
      margin += value * 15 * std::pow(2 * coefficients[word] - 1, 5.0);
    }
    const double length = std::sqrt(squares);
    for (Index at = begin; at < end; ++at) values[at] = static_cast<T>(values[at] / length);
    margin /= length;
    return draw_label(recipe, i, &margin);
  }
};

}  // namespace lockstep::workloads
