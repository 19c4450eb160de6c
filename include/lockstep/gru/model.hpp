#pragma once

#include "lockstep/gru/options.hpp"
#include "lockstep/report.hpp"
#include "lockstep/schema.hpp"

namespace lockstep::gru {

/// One direction of one layer, as in PyTorch: each matrix has the rows of the gates r, z and n in turn.
template <class T>
struct Cell {
  Matrix<T> input;           ///< weight_ih: 3 hidden x inputs.
  Matrix<T> recurrent;       ///< weight_hh: 3 hidden x hidden.
  Matrix<T> input_bias;      ///< bias_ih: 3 hidden x 1.
  Matrix<T> recurrent_bias;  ///< bias_hh: 3 hidden x 1.

  bool operator==(const Cell&) const = default;
};

template <class T>
struct Weights {
  /// A row for each word or id, and then the unknown token's unless that is skipped. Empty for a Series.
  Matrix<T> vectors;
  std::vector<Cell<T>> cells;  ///< By layer; the forward direction, and then any backward one.
  Matrix<T> output;            ///< Outputs x (directions * hidden).
  Matrix<T> output_bias;       ///< Outputs x 1.

  bool operator==(const Weights&) const = default;
};

/// The network's own units: it works with (value - centre) / scale.
struct Scaling {
  double centre = 0;
  double scale = 1;

  bool operator==(const Scaling&) const = default;
};

struct Model {
  Options options;         ///< As used: the objective and the dimension are settled.
  Schema schema;           ///< Its inputs are the columns of text. Ids and Series have one, with no name.
  text::Vocabulary words;  ///< Empty if the model reads only ids or a Series.
  Weights<float> weights;
  std::vector<Scaling> input_scaling;  ///< For each column of a Series; otherwise empty.
  Scaling target_scaling;              ///< Of a regression.
  text::Coverage coverage;             ///< Of the rows that `fit` was given.
  Index best_epoch = 0;                ///< The one whose weights these are; 0 if they are the first weights.
  FitReport report;                    ///< Its steps are epochs.
  bool open_ids = false;               ///< Learned from ids: one past the vectors is unknown, and no error.

  /// The number of classes if there are more than two, and otherwise 1.
  [[nodiscard]] Index outputs() const {
    return schema.target.levels.size() > 2 ? std::ssize(schema.target.levels) : 1;
  }
};

}  // namespace lockstep::gru
