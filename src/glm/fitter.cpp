#include "glm/fitter.hpp"

#include "glm/family.hpp"
#include "linear/fetch.hpp"
#include "ops/linear.hpp"

namespace lockstep::glm {

using linear::Vector;

namespace {

/// Beyond this the negative binomial is the Poisson, to within the precision of its score.
constexpr double largest_theta = 1e6;
constexpr double least_theta = 1e-8;
constexpr double least_tolerance = 2e-13;

ops::RowLoss first_rule(const Problem& problem) {
  ops::RowLoss rule = row_loss(problem.options, problem.training.observations.view(), problem.basis.outputs);
  if (rule.likelihood.theta == 0) rule.likelihood.theta = 1;
  return rule;
}

/// Exact where there are no offsets, but for the probit and cloglog links.
Vector first_intercepts(const Problem& problem, const ops::RowLoss& rule, const ops::RowSet& rows,
                        const ops::LabelSummary& summary) {
  constexpr double rare = 1e-10;  // stands in for a class that a fold lacks
  if (rule.outputs > 1) {
    const std::vector<double> shares = problem.training.observations.class_shares(rows, rule.outputs);
    const Vector logs = Eigen::Map<const Vector>(shares.data(), rule.outputs).max(rare).log();
    return logs - logs[0];
  }
  const ops::Likelihood& likelihood = rule.likelihood;
  double mean =
      likelihood.family == Family::binomial ? std::clamp(summary.mean, rare, 1 - rare) : summary.mean;
  if (!std::isfinite(ops::margin_near(likelihood.link, mean)))
    mean = std::max(std::sqrt(summary.scatter / summary.weight), rare);
  const double offset =
      rule.y.offsets == nullptr
          ? 0
          : linear::fetch<ops::SummariseLabels>(problem.basis.runtime,
                                                ops::Labelled{rule.y.offsets, rule.y.weights}, rows, -1)
                .mean;
  return Vector::Constant(1, ops::margin_near(likelihood.link, mean) - offset);
}

}  // namespace

linear::Penalty Problem::penalty(double l1, double l2) const {
  Vector units = basis.scales;
  if (options.standardise) {
    const Vector variances = Eigen::Map<const Vector>(training.moments.variances.data(), basis.x.columns());
    units *= basis.for_each_output(variances.sqrt());
  }
  units.segment(basis.intercept(), basis.outputs) = 0;
  return {l2 * units.square(), l1 > 0 ? Vector(l1 * units) : Vector()};
}

Matrix<double> Problem::coefficients(const Vector& point, bool penalised) const {
  Matrix<double> values = basis.coefficients(point);
  Eigen::Map<Vector> intercepts(values.data(), basis.outputs);
  if (penalised && basis.outputs > 1) intercepts -= intercepts.mean();
  return values;
}

NullFit::NullFit(const Problem& problem, const ops::RowLoss& rule, const ops::RowSet& rows,
                 const ops::LabelSummary& summary)
    : point(Vector::Zero(problem.basis.size())) {
  constexpr double tolerance = 1e-12;
  linear::Basis basis(problem.basis.runtime, rule.outputs);
  basis.hold([&](Index k) { return k == 0 && rule.outputs > 1; });
  linear::Loss loss(basis, rule, rows, summary.weight);
  Vector intercepts =
      problem.options.intercept ? first_intercepts(problem, rule, rows, summary) : Vector::Zero(rule.outputs);
  linear::Evaluation here = loss.evaluate(intercepts);
  loss.accept();
  const bool in_range = std::isfinite(here.value);
  if (!in_range) {
    // The offsets, or the lack of an intercept, leave the link's range. The labels' mean still gives a
    // yardstick.
    loss.rule.y.offsets = nullptr;
    here = loss.evaluate(first_intercepts(problem, loss.rule, rows, summary));
    loss.accept();
  }
  // A poor first guess inflates the yardstick, so each round measures it again.
  for (int round = 0; round < 8; ++round) {
    yardstick = linear::Yardstick::at(loss, here, intercepts.abs().maxCoeff());
    if (!in_range || !problem.options.intercept ||
        here.gradient.abs().maxCoeff() <= tolerance * yardstick.slope + yardstick.noise)
      break;
    linear::Solver solver(loss, yardstick);
    solver.move_to(intercepts, {Vector::Zero(rule.outputs)});
    solver.minimise({tolerance, 100});
    intercepts = solver.here().point;
    here = solver.here().loss;
    if (solver.steps() == 0) break;
  }
  if (!std::isfinite(yardstick.slope))
    fail(ErrorCode::invalid_data,
         "the loss overflows with the intercept alone: the offsets are too extreme for this link");
  point.segment(problem.basis.intercept(), rule.outputs) = intercepts;
  value = in_range ? here.value : ops::infinity;
  deviance = in_range ? yardstick.deviance : ops::not_a_number;
}

Fitter::Fitter(const Problem& problem, const ops::RowSet& rows, const ops::LabelSummary& summary)
    : problem_(problem),
      summary_(summary),
      loss_(problem.basis, first_rule(problem), rows, summary.weight),
      null_(problem, loss_.rule, rows, summary),
      solver_(loss_, null_.yardstick) {}

/// Least squares on the linked labels, as IRLS would begin.
Vector Fitter::point_in_range() {
  Runtime& runtime = problem_.basis.runtime;
  const Array<double> labels = runtime.allocate<double>(problem_.training.design.rows());
  runtime.run(ops::LinkLabels{loss_.rule, labels.size(), summary_.mean, labels.data()});
  linear::Loss squares(problem_.basis, {{labels.data(), loss_.rule.y.weights, loss_.rule.y.offsets}},
                       loss_.rows, loss_.weight);
  linear::Solver solver(squares,
                        {.slope = std::abs(ops::margin_near(loss_.rule.likelihood.link, summary_.mean))});
  solver.move_to(Vector::Zero(problem_.basis.size()), problem_.penalty(0, 0));
  solver.minimise({1e-6, 100});
  return solver.here().point;
}

void Fitter::start(const linear::Penalty& penalty, const Vector& given) {
  const auto in_range = [&] { return std::isfinite(solver_.here().loss.value); };
  if (given.size() > 0) {
    solver_.move_to(given, penalty);
    if (in_range()) return;
  }
  if (std::isfinite(null_.value)) return solver_.move_near(null_.point, penalty, null_.value);
  solver_.move_to(point_in_range(), penalty);
  if (in_range()) return;
  fail(ErrorCode::invalid_data, "no coefficients were found that keep every mean within the range of the ",
       family_name(problem_.options), " family under the ", link_name(problem_.options),
       " link; look at the offsets, or use the default link");
}

/// The root of the score in log(theta), by the Illinois method.
double Fitter::best_theta() const {
  const auto score = [&](double log_theta) {
    const double theta = std::exp(log_theta);
    return theta * linear::fetch<ops::ThetaScore>(problem_.basis.runtime,
                                                  ops::FittedRows{loss_.rule, loss_.rows, loss_.margins()},
                                                  theta)
                       .at[0];
  };
  double a = std::log(loss_.rule.likelihood.theta);
  double at_a = score(a);
  double b = a;
  double at_b = at_a;
  for (double reach = std::copysign(0.02, at_a); at_a * at_b > 0; reach *= 6) {
    const double next = std::clamp(b + reach, std::log(least_theta), std::log(largest_theta));
    if (next == b) return reach > 0 ? largest_theta : least_theta;
    a = std::exchange(b, next);
    at_a = std::exchange(at_b, score(b));
  }
  for (int trial = 0; trial < 40 && at_b != 0; ++trial) {
    const double next = b - at_b * (b - a) / (at_b - at_a);
    if (std::abs(next - b) < 1e-11) break;
    const double at_next = score(next);
    if (at_next * at_b < 0) {
      a = b;
      at_a = at_b;
    } else {
      at_a /= 2;
    }
    b = next;
    at_b = at_next;
  }
  return std::exp(b);
}

double Fitter::fitting_tolerance(const linear::Penalty& penalty) const {
  const Options& options = problem_.options;
  const linear::Position& here = solver_.here();
  double tolerance = options.tolerance;
  // Where the inputs explain nearly all, the null model's residuals would hide errors that are large beside
  // the fit's.
  if (options.family != Family::binomial && options.family != Family::multinomial) {
    const double slope = loss_.rule.is_quadratic() ? std::sqrt(deviance() / loss_.weight)
                                                   : linear::Yardstick::at(loss_, here.loss, 0).slope;
    tolerance = std::min(tolerance, std::max(tolerance * 4 * slope / null_.yardstick.slope, least_tolerance));
  }
  // With more terms than rows, only the ridge decides many directions, and a small gradient says little about
  // those.
  if (penalty.is_smooth() && penalty.l2.maxCoeff() > 0 &&
      loss_.rows.count * loss_.basis.outputs < std::ssize(loss_.basis.free)) {
    const double excess = solver_.ridge_gap(here.gradient) /
                          (options.tolerance * (deviance() / (2 * loss_.weight) + penalty.value(here.point)));
    if (excess > 1) tolerance = std::min(tolerance, here.residual / (2 * std::sqrt(excess)));
  }
  return tolerance;
}

StopReason Fitter::solve(const linear::Penalty& penalty, double repeats) {
  const Options& options = problem_.options;
  linear::Goal goal{options.tolerance, options.max_iterations,
                    [&](double residual) { return problem_.monitor.step(residual); }, false, repeats};
  solver_.set_penalty(penalty);
  StopReason reason = solver_.minimise(goal);
  while (reason == StopReason::converged) {
    const double tolerance = fitting_tolerance(penalty);
    if (solver_.here().residual <= tolerance || tolerance >= goal.tolerance) break;
    goal.tolerance = tolerance;
    reason = solver_.minimise(goal);
  }
  if (options.family != Family::negative_binomial || options.theta > 0) return reason;

  // Theta and the coefficients are orthogonal, so taking them in turn soon settles.
  bool settled = false;
  for (int round = 0; round < 50 && reason == StopReason::converged && !settled; ++round) {
    loss_.rule.likelihood.theta = best_theta();
    solver_.move_to(solver_.here().point, penalty);
    settled = solver_.here().residual <= goal.tolerance;
    reason = solver_.minimise(goal);
  }
  null_ = NullFit(problem_, loss_.rule, loss_.rows, summary_);
  return settled || reason != StopReason::converged ? reason : StopReason::completed;
}

bool Fitter::theta_is_unbounded() const {
  return problem_.options.theta == 0 && loss_.rule.likelihood.theta == largest_theta;
}

double Fitter::deviance() const {
  if (loss_.rule.is_quadratic()) return std::max(0.0, 2 * loss_.weight * solver_.here().loss.value);
  return linear::fetch<ops::SumResiduals>(problem_.basis.runtime,
                                          ops::FittedRows{loss_.rule, loss_.rows, loss_.margins()})
      .at[0];
}

}  // namespace lockstep::glm
