#pragma once

#include <concepts>
#include <limits>
#include <memory>
#include <span>
#include <string_view>

#include "lockstep/gbdt/model.hpp"
#include "lockstep/gmm/model.hpp"

namespace lockstep {

namespace glm {
struct Model;
}
namespace svm {
struct Model;
}

/// One input of one row: a number, a category's text, or (by default, as NaN or as empty text) missing.
struct Cell {
  double number = std::numeric_limits<double>::quiet_NaN();
  std::string_view text{};

  Cell() = default;
  Cell(double value) : number(value) {}
  template <std::integral Integer>
  Cell(Integer value) : number(static_cast<double>(value)) {}
  Cell(std::string_view category) : text(category) {}
  Cell(const std::string& category) : text(category) {}
  Cell(const char* category) : text(category) {}
};

/// Scores one row at a time inside a service: from any thread, with no Context, lock or allocation.
/// It keeps what it needs of the model.
class LOCKSTEP_API Predictor {
 public:
  /// Writes the same bits as gbdt::predict.
  explicit Predictor(const gbdt::Model& model);
  /// Writes each component's probability, and then the log-density. With a full or tied covariance, a row
  /// that lacks more than 32 cells is the one case that allocates.
  explicit Predictor(const gmm::Model& model);
  /// Writes the response. Where the model has offsets, the row's offset is one more input, after the others.
  explicit Predictor(const glm::Model& model);
  /// Writes the decisions, and then the probabilities if the model has them. A kernel model takes about 80
  /// KiB of stack, and allocates if it has more than 128 classes.
  explicit Predictor(const svm::Model& model);

  [[nodiscard]] Index inputs() const;
  [[nodiscard]] Index outputs() const;

  /// `row` holds inputs() values in the order of Schema::inputs, and `out` has room for outputs().
  void predict(std::span<const float> row, std::span<double> out) const;
  void predict(std::span<const double> row, std::span<double> out) const;
  void predict(std::span<const Cell> row, std::span<double> out) const;

  class Scorer;

 private:
  std::shared_ptr<const Scorer> scorer_;
};

}  // namespace lockstep
