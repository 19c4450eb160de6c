#pragma once

#include "core/text.hpp"
#include "lockstep/predictor.hpp"

namespace lockstep {

/// What each family gives a Predictor, which has checked the sizes.
class Predictor::Scorer {
 public:
  Scorer(Index input_count, Index output_count) : inputs(input_count), outputs(output_count) {}
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;
  virtual ~Scorer() = default;

  virtual void predict(std::span<const float> row, std::span<double> out) const = 0;
  virtual void predict(std::span<const double> row, std::span<double> out) const = 0;
  virtual void predict(std::span<const Cell> row, std::span<double> out) const = 0;

  const Index inputs;
  const Index outputs;
};

/// Sends every type of row to the one template Family::score.
template <class Family>
class ScorerOf : public Predictor::Scorer {
 public:
  using Scorer::Scorer;
  void predict(std::span<const float> row, std::span<double> out) const final { family().score(row, out); }
  void predict(std::span<const double> row, std::span<double> out) const final { family().score(row, out); }
  void predict(std::span<const Cell> row, std::span<double> out) const final { family().score(row, out); }

 private:
  [[nodiscard]] const Family& family() const { return static_cast<const Family&>(*this); }
};

/// The cell of the numeric column with this label.
inline double number_in(const Cell& cell, const std::string& label) {
  if (cell.text.empty()) return cell.number;
  const auto number = parse_number<double>(cell.text);
  if (!number)
    fail(ErrorCode::invalid_data, "Predictor::predict: ", label, " must be numeric, but is '", cell.text,
         "'");
  return *number;
}

}  // namespace lockstep
