// When to measure a Hessian, on which coordinates, and from how many rows. Prices are in steps.
#include <algorithm>

#include "linear/directions.hpp"

namespace lockstep::linear {
namespace {

/// A sample of this many rows for each coordinate shrinks the error about five times a step.
constexpr double rows_per_coordinate = 24;
constexpr double cheap = 4;
/// Coordinate descent holds its matrix on the host.
constexpr Index most_lasso_order = 4096;

}  // namespace

Coordinates Directions::working_set(const Position& here) const {
  const Basis& basis = loss_.basis;
  if (penalty_->is_smooth()) return basis.free;
  // The coordinates that are not zero, and as many again of those nearest to moving.
  const Vector urgency =
      (here.point != 0 || penalty_->l1 == 0).select(ops::infinity, here.gradient.abs() / penalty_->l1);
  const Index moving = (urgency * basis.mask == ops::infinity).count();
  const Index wanted = std::max(std::min(2 * moving + 64, most_lasso_order), moving + 64);
  if (3 * wanted >= 2 * std::ssize(basis.free) && std::ssize(basis.free) <= most_lasso_order)
    return basis.free;
  if (loss_.rule.is_quadratic() && std::ssize(basis.free) <= std::min(most_lasso_order, loss_.rows.count) &&
      price(basis.free, {}) <= 2 * goal_.repeats) {
    return basis.free;
  }
  Coordinates chosen = basis.free;
  if (wanted >= std::ssize(chosen)) return chosen;
  std::nth_element(chosen.begin(), chosen.begin() + wanted, chosen.end(),
                   [&](int a, int b) { return urgency[a] > urgency[b]; });
  chosen.resize(wanted);
  std::ranges::sort(chosen);
  return chosen;
}

double Directions::price(const Coordinates& coordinates, const Sampling& sampling) const {
  const double rows = std::min(sampling.rows, static_cast<double>(loss_.rows.count));
  // The host's work on a lasso's matrix counts where the columns are sparse, since a diagonal serves those
  // well.
  const bool counts_lasso = !penalty_->is_smooth() && loss_.basis.x.sparse.offsets != nullptr;
  return (rows * costs_.gram_row(coordinates, sampling.rough) +
          (counts_lasso ? Costs::lasso(std::ssize(coordinates)) : costs_.factor(std::ssize(coordinates)))) /
         costs_.step();
}

Sampling Directions::next_sampling(const Coordinates& coordinates) const {
  const double least =
      rows_per_coordinate * static_cast<double>(coordinates.size()) / std::sqrt(loss_.basis.outputs);
  if (goal_.kinked) {
    const double rows = std::max(2 * least, costs_.step() / costs_.gram_row(coordinates, false));
    return {std::ldexp(rows, std::min(measured_ / 6, 60)), false};
  }
  // Where Hessians keep failing to give quick progress, their samples may be to blame.
  const bool rough = measured_ < 4;
  const double rows = std::max(least, 0.4 * costs_.step() / costs_.gram_row(coordinates, rough));
  Sampling sampling{std::ldexp(rows, std::clamp(measured_ - 1, 0, 60)), rough};
  if (2 * sampling.rows > static_cast<double>(loss_.rows.count)) sampling.rows = ops::infinity;
  const double allowance = loss_.rule.is_quadratic() ? 3 * goal_.repeats : 0.5;
  return price(coordinates, {}) <= price(coordinates, sampling) + allowance ? Sampling{} : sampling;
}

bool Directions::repays(const Position& here, const Coordinates& coordinates,
                        const Sampling& sampling) const {
  const double cost = price(coordinates, sampling);
  if (!hessian_ && cost <= cheap * goal_.repeats) return true;
  // Forecasts can be wrong, so a Hessian never costs much more than the steps since the last one did.
  if (residuals_.empty() || cost > 2 + 2 * unpaid_steps_) return false;
  const Index span = std::min<Index>(std::ssize(residuals_), hessian_ && residuals_.size() < 4 ? 1 : 6);
  const double rate =
      std::log(residuals_[residuals_.size() - span] / here.residual) / static_cast<double>(span);
  const double hoped =
      -0.5 * std::log(std::max(static_cast<double>(coordinates.size()) / sampling.rows, 1e-4));
  const double distance = std::log(here.residual / goal_.tolerance);
  const double saved = distance / std::max(rate, 0.02) - std::max(distance / std::max(hoped, 1.0), 1.0);
  return saved * std::min(goal_.repeats, 4.0) > cost;
}

void Directions::review_hessian(const Position& here) {
  bool outgrown = false;
  if (hessian_ && hessian_->coordinates().size() < loss_.basis.free.size()) {
    Vector outside = here.violations;
    outside(hessian_->coordinates()) = 0;
    outgrown = penalty_->is_smooth() || outside.maxCoeff() > std::max(goal_.tolerance, here.residual / 4);
  }
  if (outgrown) {
    hessian_.reset();
    lasso_.reset();
  }
  if (hessian_ && loss_.rule.is_quadratic() && hessian_->exact() && !must_measure_) return;
  if (penalty_->is_smooth() && !costs_.can_factor(std::ssize(loss_.basis.free))) return;
  if (!penalty_->is_smooth() && (here.point != 0).count() + 64 > most_lasso_order && !hessian_) return;

  const Coordinates coordinates = working_set(here);
  if (!costs_.can_factor(std::ssize(coordinates))) return;
  const Sampling sampling = must_measure_ && !goal_.kinked ? Sampling{} : next_sampling(coordinates);
  const bool regrows = outgrown && price(coordinates, sampling) <= 2 * cheap + 2 * unpaid_steps_;
  if (must_measure_ || goal_.kinked || regrows || repays(here, coordinates, sampling))
    measure(here, coordinates, sampling);
  if (outgrown) measured_ = 0;
}

void Directions::review_shared_block(const Position& here) {
  // The curvature changes most in the first steps, and a new block costs the memory.
  const std::size_t steps = residuals_.size();
  if ((shared_block_ && steps != 3 && steps != 12) || std::isfinite(scaled_ridge_)) return;
  const Basis& columns = columns_ ? *columns_ : columns_.emplace(loss_.basis.of_columns());
  const Costs costs(columns, loss_.rows.count);
  const Index order = std::ssize(columns.free);
  const Sampling sampling{2 * rows_per_coordinate * static_cast<double>(order), false};
  const double rows = std::min(sampling.rows, static_cast<double>(loss_.rows.count));
  const double cost = (rows * costs.gram_row(columns.free, false) + costs.factor(order)) / costs_.step();
  if (cost > cheap + static_cast<double>(steps) / 2 || !costs.can_factor(order)) return;
  shared_block_.emplace(columns, columns.free).measure(loss_, here.loss.curvature, sampling);
  shared_block_->factor(penalty_->l2(Eigen::seqN(0, columns.size(), loss_.basis.outputs)),
                        yardstick_.curvature);
  memory_.clear();
}

void Directions::measure(const Position& here, const Coordinates& coordinates, const Sampling& sampling) {
  if (!hessian_ || hessian_->coordinates() != coordinates) hessian_.emplace(loss_.basis, coordinates);
  hessian_->measure(loss_, here.loss.curvature, sampling);
  lasso_.reset();
  memory_.clear();
  residuals_.clear();
  factored_ = must_measure_ = false;
  unpaid_steps_ = 0;
  ++measured_;
}

bool Directions::retreat() {
  if (!memory_.empty()) {
    memory_.clear();
    return true;
  }
  const bool was_best = fixed_ || !hessian_ || (unpaid_steps_ <= 1 && (hessian_->exact() || goal_.kinked));
  must_measure_ = !was_best;
  return must_measure_;
}

const Hessian& Directions::fix_exact_hessian(const Position& here) {
  if (!hessian_ || !loss_.rule.is_quadratic() || !hessian_->exact()) measure(here, loss_.basis.free, {});
  hessian_->factor(penalty_->l2, yardstick_.curvature);
  factored_ = fixed_ = true;
  return *hessian_;
}

}  // namespace lockstep::linear
