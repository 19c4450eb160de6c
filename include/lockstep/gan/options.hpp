#pragma once

#include "lockstep/options.hpp"
#include "lockstep/training.hpp"

namespace lockstep::gan {

enum class Encoding { quantiles, centroids };

inline constexpr int most_columns = 2000;
/// Of all columns together.
inline constexpr int most_tokens = 8192;

/// fields() explains each member.
struct Options {
  std::vector<ColumnId> categorical{};
  std::vector<ColumnId> numeric{};
  std::vector<ColumnId> dates{};
  std::vector<ColumnId> identifiers{};
  Encoding encoding = Encoding::quantiles;
  int bins = 0;
  int max_levels = 256;
  bool relations = true;
  int noise = 128;
  int width = 256;
  int steps = 0;
  int batch = 0;
  double learning_rate = 0.003;
  double penalty = 0.4;
  double pairwise = 3;
  double holdout = 0.1;
  Precision precision = Precision::fast;
  std::uint64_t seed = 0;

  std::vector<Option> fields() {
    // clang-format off
    return {
        {"categorical", &categorical, {},
         "Columns to take as categories, whatever they hold."},
        {"numeric", &numeric, {},
         "Columns to take as plain numbers, though they look like dates or identifiers."},
        {"dates", &dates, {},
         "Columns that must hold dates."},
        {"identifiers", &identifiers, {},
         "Columns whose values are never copied. Samples get new ones."},
        {"encoding", Choice(&encoding, {"quantiles", "centroids"}), {},
         "A number's token is its quantile bin, or its component in a Gaussian mixture of the column."},
        {"bins", &bins, {0, 256},
         "Tokens for a numeric column, besides its point masses. 0 suits the table."},
        {"max_levels", &max_levels, {2, 1024},
         "The most tokens for a categorical column. Its rarest levels share one."},
        {"relations", &relations, {},
         "Encode a number that others nearly determine as its difference from what they predict."},
        {"noise", &noise, {8, 1024},
         "The random numbers that the generator makes a row from."},
        {"width", &width, {8, 4096},
         "Units in each of the generator's three hidden layers, and the critic's two."},
        {"steps", &steps, {0, 1e8},
         "Training steps. 0 suits the table."},
        {"batch", &batch, {0, 65536},
         "Real rows, and generated ones, in each step. An odd number is rounded up. 0 suits the table."},
        {"learning_rate", &learning_rate, {0, 1, true},
         "Adam's first rate, which falls along a cosine to a twentieth."},
        {"penalty", &penalty, {0, 1e6},
         "The weight of the critic's mean squared input gradient."},
        {"pairwise", &pairwise, {0, 1e6},
         "The weight of the generator's loss on the joint frequencies of each pair of columns."},
        {"holdout", &holdout, {0, 0.5},
         "The share of rows, up to 5,000, that is kept back for the quality report. 0 gives no report."},
        {"precision", Choice(&precision, {"fast", "float32", "float64"}), {},
         "fast lets a GPU multiply operands of ten mantissa bits, and is float32 on a CPU."},
        {"seed", &seed, {},
         "Keys the first weights, the held-out rows and the batches. Sampling has its own."},
    };
    // clang-format on
  }
};

}  // namespace lockstep::gan
