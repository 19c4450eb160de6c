// The forms in which a benchmark hands generated rows to the library.
#pragma once

#include <memory>
#include <vector>

#include "lockstep/data.hpp"

namespace lockstep::bench {

struct Inputs {
  Features x;
  std::shared_ptr<const void> storage{};  ///< What `x` views, where that is a copy.
};

using Arrangement = Inputs (*)(const Matrix<float>& x);

Inputs as_generated(const Matrix<float>& x);
Inputs with_tenth_missing(const Matrix<float>& x);
Inputs as_column_major_double(const Matrix<float>& x);

/// Airline rows as CSR, with an indicator for each level of each categorical column.
Inputs as_one_hot(const Matrix<float>& x);

/// Airline rows as a Table, whose categories are strings.
Inputs as_table(const Matrix<float>& x);
Inputs airline_table(const MatrixView<float>& x);

/// Uniform from 0.5 to 1.5.
std::vector<float> uneven_weights(Index rows);

}  // namespace lockstep::bench
