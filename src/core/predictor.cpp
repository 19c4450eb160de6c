#include "core/predictor.hpp"

namespace lockstep {
namespace {

template <class T>
void predict_row(const Predictor::Scorer& scorer, std::span<const T> row, std::span<double> out) {
  if (std::ssize(row) != scorer.inputs || std::ssize(out) < scorer.outputs) {
    fail(ErrorCode::invalid_argument, "Predictor::predict: the model reads ", scorer.inputs,
         " values and writes ", scorer.outputs, ", but the row has ", row.size(), " and the output room for ",
         out.size());
  }
  scorer.predict(row, out);
}

}  // namespace

Index Predictor::inputs() const { return scorer_->inputs; }
Index Predictor::outputs() const { return scorer_->outputs; }

void Predictor::predict(std::span<const float> row, std::span<double> out) const {
  predict_row(*scorer_, row, out);
}
void Predictor::predict(std::span<const double> row, std::span<double> out) const {
  predict_row(*scorer_, row, out);
}
void Predictor::predict(std::span<const Cell> row, std::span<double> out) const {
  predict_row(*scorer_, row, out);
}

}  // namespace lockstep
