#include "glm/statistics.hpp"

#include "glm/family.hpp"
#include "glm/separation.hpp"
#include "linear/fetch.hpp"
#include "ops/linear.hpp"

namespace lockstep::glm {

using linear::Vector;

namespace {

struct Polished {
  const linear::Hessian* hessian = nullptr;
  bool settled = true;
  std::vector<bool> unbounded{};  ///< See find_unbounded.
};

/// Near an optimum Newton's steps vanish quadratically. Where the data is separated there is none, and
/// however small the gradient becomes, each step moves some margins by about 1.
Polished polish(Fitter& fitter) {
  constexpr int most_hessians = 60;
  constexpr int rounds_between_checks = 5;
  constexpr double small_change = 3e-7;
  linear::Loss& loss = fitter.loss();
  linear::Solver& solver = fitter.solver();
  const Link link = loss.rule.likelihood.link;
  const bool has_units =
      link == Link::identity || link == Link::sqrt || link == Link::inverse || link == Link::inverse_squared;
  const double null_loss = fitter.null().yardstick.deviance / loss.weight;
  Polished result{nullptr, false};
  for (int round = 1; round <= most_hessians && !result.settled && result.unbounded.empty(); ++round) {
    result.hessian = &solver.fix_exact_hessian();
    const double residual = solver.here().residual;
    result.settled = !solver.polish();
    if (!result.settled) {
      const ops::StepSize size = linear::fetch<ops::MeasureStep>(
          loss.basis.runtime, ops::FittedRows{loss.rule, loss.rows, loss.margins()}, loss.earlier_margins());
      const double change = size.change / (has_units ? size.margin : 1);
      // Small steps that gain nothing are rounding.
      result.settled = change <= small_change || (change < 1e-3 && solver.here().residual > 0.9 * residual);
      if (result.settled) solver.polish();
    }
    if (result.settled || round % rounds_between_checks == 0)
      result.unbounded = find_unbounded(loss, null_loss);
  }
  return result;
}

/// The diagonal of bread meat bread', where the meat is the sum of the outer products of the rows' scores.
Vector sandwich(const linear::Loss& loss, const Eigen::MatrixXd& bread, bool frequencies,
                double score_squares) {
  const linear::Basis& basis = loss.basis;
  Runtime& runtime = basis.runtime;
  const auto order = static_cast<int>(bread.rows());
  if (score_squares == 0) return Vector::Zero(order);
  const Array<double> factors = runtime.allocate<double>(loss.rows.count * basis.outputs);
  runtime.run(ops::ScoreFactors{
      {loss.rule, loss.rows, loss.margins()}, frequencies, 1 / std::sqrt(score_squares), factors.data()});
  linear::Gram meat(basis, basis.free);
  meat.sum(loss.rows, factors.data(), 1, false);
  meat.read_as(score_squares, false);

  // A slab is the transpose of Eigen's matrix, and the meat is its own.
  const Array<double> turned = runtime.upload(bread.data(), bread.size());
  const Array<double> product = runtime.allocate<double>(bread.size());
  runtime.run(ops::MultiplySlabs{order,
                                 {meat.matrix().data(), order, order},
                                 {turned.data(), order, order},
                                 {product.data(), order, order},
                                 false});
  return (Eigen::Map<const Eigen::ArrayXXd>(product.to_host().data(), order, order) * bread.array())
      .rowwise()
      .sum()
      .max(0);
}

/// Each free coordinate's place among the coefficients.
std::vector<Index> coefficient_places(const linear::Basis& basis) {
  std::vector<Index> terms(basis.x.columns());
  for (Index term = 0; term < std::ssize(basis.term_columns); ++term) terms[basis.term_columns[term]] = term;
  std::vector<Index> places;
  for (const std::int32_t coordinate : basis.free)
    places.push_back(terms[coordinate / basis.outputs] * basis.outputs + coordinate % basis.outputs);
  return places;
}

void find_errors(const linear::Loss& loss, const linear::Hessian& hessian, bool frequencies,
                 double score_squares, Statistics& out) {
  const linear::Basis& basis = loss.basis;
  const Index order = std::ssize(basis.free);
  Eigen::MatrixXd inverse = hessian.cholesky().inverse() / loss.weight;
  basis.leave(inverse);
  const Vector robust = sandwich(loss, inverse, frequencies, score_squares);
  inverse.transposeInPlace();
  basis.leave(inverse);

  const std::vector<Index> places = coefficient_places(basis);
  const auto size = std::ssize(out.standard_errors.values());
  if (size <= most_covaried) out.covariance = {size, size};
  for (Index i = 0; i < order; ++i) {
    out.standard_errors.data()[places[i]] = std::sqrt(out.dispersion * inverse(i, i));
    out.robust_errors.data()[places[i]] = std::sqrt(robust[i]);
    for (Index j = 0; j < order && size <= most_covaried; ++j)
      out.covariance(places[i], places[j]) = out.dispersion * (inverse(i, j) + inverse(j, i)) / 2;
  }
}

void report_separation(const linear::Basis& basis, const std::vector<bool>& unbounded, Model& model) {
  constexpr std::size_t most_named = 8;
  Statistics& out = model.statistics.value();
  const bool complete =
      model.schema.target.categorical && model.deviance < 1e-3 * model.null_deviance / out.observations;
  out.separation = complete ? Separation::complete : Separation::quasi;
  const std::vector<std::string> names = term_names(model.schema);
  std::vector<std::string> named;
  for (Index i = 0; const Index place : coefficient_places(basis)) {
    if (!unbounded[i++]) continue;
    out.standard_errors.data()[place] = out.robust_errors.data()[place] = ops::not_a_number;
    const std::string name = concat("'", names[place / basis.outputs], "'");
    if (named.size() < most_named && (named.empty() || named.back() != name)) named.push_back(name);
  }
  model.report.warnings.push_back(concat(complete ? "complete" : "quasi-complete",
                                         " separation: ", complete ? "all" : "some",
                                         " labels are predicted perfectly, so the coefficients of ",
                                         join(named, ", "), named.size() == most_named ? " and others" : "",
                                         " grow without bound; a ridge penalty (l2) would keep them finite"));
}

}  // namespace

StopReason find_statistics(const Problem& problem, Fitter& fitter, StopReason reason, Model& model) {
  linear::Loss& loss = fitter.loss();
  Runtime& runtime = loss.basis.runtime;
  Statistics& out = model.statistics.value();
  if (!std::exchange(loss.rule.expected, true) && loss.rule.likelihood.power > 1)
    fitter.solver().move_to(fitter.solver().here().point, problem.penalty(0, 0));
  const Polished polished = loss.basis.free.empty() ? Polished{} : polish(fitter);

  const ops::LabelSummary& summary = problem.training.summary;
  const bool frequencies = model.options.weighting == Weighting::frequency;
  const auto [deviance, pearson, squares, reweighted_squares] =
      linear::fetch<ops::SumResiduals>(runtime, ops::FittedRows{loss.rule, loss.rows, loss.margins()}).at;
  model.deviance = std::max(deviance, 0.0);
  out.observations = frequencies ? summary.weight : summary.rows;
  out.parameters = static_cast<double>(loss.basis.free.size());
  out.pearson = pearson;
  const Family family = model.options.family;
  if (has_dispersion(family))
    out.dispersion =
        out.observations > out.parameters ? pearson / (out.observations - out.parameters) : ops::not_a_number;

  // Least squares has its maximum-likelihood variance, and the other families Pearson's.
  const double spread = loss.rule.is_quadratic() ? model.deviance / out.observations : out.dispersion;
  out.log_likelihood = !(spread > 0) ? ops::not_a_number
                                     : linear::fetch<ops::SaturatedLikelihood>(
                                           runtime, loss.rule, loss.rows.count, spread, frequencies)
                                               .at[0] -
                                           model.deviance / (2 * spread);
  const double fitted =
      out.parameters + (family == Family::negative_binomial && problem.options.theta == 0 ? 1 : 0);
  out.aic = 2 * fitted - 2 * out.log_likelihood;
  out.bic = std::log(out.observations) * fitted - 2 * out.log_likelihood;

  out.standard_errors = {std::ssize(loss.basis.term_columns), loss.basis.outputs};
  std::fill_n(out.standard_errors.data(), out.standard_errors.values().size(), ops::not_a_number);
  out.robust_errors = out.standard_errors;
  if (polished.hessian != nullptr)
    find_errors(loss, *polished.hessian, frequencies, frequencies ? squares : reweighted_squares, out);
  if (!polished.unbounded.empty()) {
    report_separation(loss.basis, polished.unbounded, model);
    return StopReason::stalled;
  }
  return polished.settled && fitter.solver().here().residual <= problem.options.tolerance
             ? StopReason::converged
         : reason == StopReason::converged ? StopReason::stalled
                                           : reason;
}

}  // namespace lockstep::glm
