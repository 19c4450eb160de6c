#include "linear/loss.hpp"

#include "linear/fetch.hpp"
#include "ops/linear.hpp"

namespace lockstep::linear {

Loss::Loss(const Basis& of, const ops::RowLoss& row_loss, const ops::RowSet& row_set, double total_weight)
    : basis(of),
      rule(row_loss),
      rows(row_set),
      weight(total_weight),
      passes_(of.runtime, of.x, rows, of.outputs),
      coefficients_(of.runtime, of.size()),
      base_(of.runtime, rows.count * of.outputs),
      trial_(of.runtime, rows.count * of.outputs),
      curvatures_(of.runtime, rows.count) {}

Evaluation Loss::evaluate(const Vector& trial) {
  basis.runtime.backend().upload(coefficients_.data(), basis.size(), sizeof(double),
                                 [&](Index first, Index count, std::byte* out) {
                                   Eigen::Map<Vector>(reinterpret_cast<double*>(out), count) =
                                       (trial * basis.scales).segment(first, count);
                                 });
  const PassSums sums = passes_.find_gradient(coefficients_.data(), rule, trial_.data(), curvatures_.data());
  const bool finite = std::isfinite(sums.of_rows.value + sums.of_rows.slope_size + sums.of_rows.curvature);
  return {finite ? sums.of_rows.value / weight : ops::infinity,
          Eigen::Map<const Vector>(sums.gradient.data(), basis.size()) * basis.scales * (1 / weight),
          sums.of_rows.curvature / weight};
}

LinePoint Loss::along(double length) const {
  const auto sums = fetch<ops::LossAlongLine>(basis.runtime, rule, rows, base_.data(), trial_.data(), length);
  return {sums.at[0] / weight, sums.at[1] / weight, sums.at[2] / weight};
}

Yardstick Yardstick::at(const Loss& loss, const Evaluation& evaluation, double intercept) {
  constexpr double tiny = 1e-150;
  constexpr double ordinary_noise = 1e-12;
  const int outputs = loss.basis.outputs;
  const auto sums =
      fetch<ops::SumResiduals>(loss.basis.runtime, ops::FittedRows{loss.rule, loss.rows, loss.margins()});
  const double curvature = std::max(evaluation.curvature / outputs, tiny);
  const double slope = std::max(std::sqrt(sums.at[2] / loss.weight / outputs), tiny);
  const double noise = 4 * std::numeric_limits<double>::epsilon() * std::abs(intercept) * curvature;
  return {slope, curvature, noise > ordinary_noise * slope ? noise : 0, sums.at[0]};
}

double Penalty::value(const Vector& point) const {
  return (l2 * point.square()).sum() / 2 + (is_smooth() ? 0 : (l1 * point.abs()).sum()) +
         (linear.size() == 0 ? 0 : (linear * point).sum());
}

Vector Penalty::smooth_gradient(const Vector& point, const Vector& of_loss) const {
  Vector gradient = of_loss + l2 * point;
  if (linear.size() > 0) gradient += linear;
  return gradient;
}

void Penalty::add_lasso(const Vector& point, Vector& gradient) const {
  for (Index i = 0; i < l1.size(); ++i)
    gradient[i] += point[i] != 0 ? std::copysign(l1[i], point[i]) : -std::clamp(gradient[i], -l1[i], l1[i]);
}

}  // namespace lockstep::linear
