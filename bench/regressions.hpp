// Generated rows and labels for linear and kernel models, made in the memory that will read them.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "lockstep/data.hpp"
#include "tensors.hpp"

namespace lockstep::workloads {

enum class Design {
  correlated,       ///< Normal columns of unit variance, each correlated 0.5 with its neighbour.
  ill_conditioned,  ///< Correlated 0.99, with deviations from 1e-3 to 1e6 and means of 100 deviations.
  two_clouds,       ///< glmrgame's: ones, then independent normals that `shift` moves in the positive class.
  words,            ///< CSR rows of unit length, with Zipf's law over the columns.
  airline,          ///< The Airline columns, with categories as codes, and always in host memory.
};

/// What is drawn about a row's planted margin m.
enum class Response {
  signs,    ///< -1 or 1, with log-odds m.
  classes,  ///< From the softmax of a margin for each class. Needs dense normal columns.
  numbers,  ///< m plus a standard normal.
  counts,   ///< Poisson, with mean exp(m).
  amounts,  ///< The sum of that many exponentials, so often 0.
};

inline constexpr int most_classes = 64;

/// A row is the same for any number of rows and either layout.
struct RegressionRecipe {
  Index rows = 0;
  int columns = 0;
  Precision precision = Precision::float64;
  Design design = Design::correlated;
  Response response = Response::signs;
  Layout layout = Layout::row_major;
  int classes = 1;         ///< Of Response::classes.
  int signal_spacing = 1;  ///< Of normal columns, one in this many has a coefficient.
  int words = 0;           ///< In a mean row of Design::words.
  double shift = 0;
  std::uint64_t seed = 1;
};

struct Regression {
  Features x;
  VectorView<float> y;
  std::vector<std::shared_ptr<const void>> storage{};
};

/// The recipe with `scale` times the rows, but not shrunk below 1,000.
RegressionRecipe scaled(RegressionRecipe recipe, double scale);

/// On the GPU of this number, or else on the host. The two differ by rounding.
Regression generate(const RegressionRecipe& recipe, std::optional<int> gpu);

}  // namespace lockstep::workloads
