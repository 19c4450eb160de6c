#pragma once

#include "core/predictor.hpp"
#include "linear/scoring.hpp"

namespace lockstep::linear {

/// A linear model's margins for one row, for a Predictor.
class RowScorer {
 public:
  explicit RowScorer(const Fitted& model);

  /// `row` may be longer than the inputs.
  template <class T>
  void find_margins(std::span<const T> row, std::span<double> out) const;

  /// An input's number, or its level, which is -1 where it is unseen. NaN drops the row.
  [[nodiscard]] double read(std::size_t input, const Cell& cell) const;
  /// The number in a cell. A missing one is `fill` or NaN, unless the model refuses it.
  [[nodiscard]] double number(const Cell& cell, const std::string& label, double fill) const;

 private:
  struct Input {
    std::string label;
    Index first_term;
    bool categorical;
    LevelIndex levels;
    double fill;  ///< The mean, or the commonest level.
    std::vector<double> unseen;
  };

  Matrix<double> coefficients_;
  Missing missing_;
  std::vector<Input> inputs_;
  bool all_numeric_ = true;
};

}  // namespace lockstep::linear
