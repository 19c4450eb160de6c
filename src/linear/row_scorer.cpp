#include "linear/row_scorer.hpp"

#include <algorithm>
#include <numeric>

namespace lockstep::linear {

RowScorer::RowScorer(const Fitted& model) : coefficients_(model.coefficients), missing_(model.missing) {
  Index term = 1;
  for (const Field& field : model.schema.inputs) {
    Input input{column_label(field.name, std::ssize(inputs_)),
                term,
                field.categorical,
                LevelIndex(field.levels),
                0,
                {}};
    const auto means = std::span(model.term_means).subspan(term, field.categorical ? field.levels.size() : 1);
    input.fill =
        field.categorical ? static_cast<double>(std::ranges::max_element(means) - means.begin()) : means[0];
    for (Index k = 0; k < coefficients_.columns() && field.categorical; ++k) {
      input.unseen.push_back(0);
      for (Index level = 0; level < std::ssize(means); ++level)
        input.unseen[k] += means[level] * coefficients_(term + level, k);
    }
    all_numeric_ = all_numeric_ && !field.categorical;
    term += std::ssize(means);
    inputs_.push_back(std::move(input));
  }
}

double RowScorer::number(const Cell& cell, const std::string& label, double fill) const {
  const double value = number_in(cell, label);
  if (std::isinf(value))
    fail(ErrorCode::invalid_data, "Predictor::predict: ", label, " is ", value, ", but must be finite");
  if (!std::isnan(value) || missing_ == Missing::drop) return value;
  if (missing_ == Missing::error) fail(ErrorCode::invalid_data, "Predictor::predict: ", label, " is missing");
  return fill;
}

double RowScorer::read(std::size_t input, const Cell& cell) const {
  const Input& own = inputs_[input];
  if (own.categorical && !cell.text.empty()) return own.levels.find(cell.text);
  if (own.categorical && !std::isnan(cell.number)) return own.levels.find(cell.number);
  return number(cell, own.label, own.fill);
}

template <class T>
void RowScorer::find_margins(std::span<const T> row, std::span<double> out) const {
  const Index outputs = coefficients_.columns();
  if constexpr (std::is_arithmetic_v<T>) {
    if (all_numeric_ && outputs == 1) {
      const double* coefficients = coefficients_.data();
      out[0] = std::transform_reduce(coefficients + 1, coefficients + coefficients_.rows(), row.begin(),
                                     coefficients[0]);
      if (std::isfinite(out[0])) return;
    }
  }
  std::ranges::copy(coefficients_.row(0), out.begin());
  const auto add = [&](double value, std::span<const double> effects) {
    for (Index k = 0; k < outputs; ++k) out[k] += value * effects[k];
  };
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const Input& input = inputs_[i];
    const Cell cell = row[i];
    if (!input.categorical) {
      add(number(cell, input.label, input.fill), coefficients_.row(input.first_term));
      continue;
    }
    const double level = read(i, cell);
    add(std::isnan(level) ? level : 1, level >= 0
                                           ? coefficients_.row(input.first_term + static_cast<Index>(level))
                                           : std::span(input.unseen));
  }
}

template void RowScorer::find_margins(std::span<const float>, std::span<double>) const;
template void RowScorer::find_margins(std::span<const double>, std::span<double>) const;
template void RowScorer::find_margins(std::span<const Cell>, std::span<double>) const;

}  // namespace lockstep::linear
