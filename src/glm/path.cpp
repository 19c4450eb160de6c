#include "glm/path.hpp"

#include "linear/fetch.hpp"
#include "linear/selection.hpp"
#include "ops/linear.hpp"

namespace lockstep::glm {

using linear::Vector;

namespace {

std::vector<PathStep> choose_penalties(const Problem& problem, Fitter& fitter) {
  const Options& options = problem.options;
  if (options.path == 0) return {{options.l1, options.l2}};
  // No ridge zeroes a coefficient, so a path with little lasso starts where one with a thousandth would.
  const Vector unit = problem.penalty(1, 0).l1;
  const Vector& gradient = fitter.solver().here().gradient;
  const double largest = (unit > 0).select(gradient.abs() / unit, 0.0).maxCoeff() * (1 + 1e-9) /
                         std::max(options.l1_share, 1e-3);
  const bool wide = problem.training.summary.rows < static_cast<double>(problem.basis.term_columns.size());
  const double ratio = options.path_ratio > 0 ? options.path_ratio : wide ? 1e-2 : 1e-4;
  std::vector<PathStep> path;
  for (int i = 0; i < options.path; ++i) {
    const double amount =
        (largest > 0 ? largest : 1) * std::pow(ratio, i / std::max(options.path - 1.0, 1.0));
    path.push_back({amount * options.l1_share, amount * (1 - options.l1_share)});
  }
  return path;
}

/// Calls record(step) after each, and returns how many were fitted before any cancelling.
template <class Record>
Index follow(const Problem& problem, Fitter& fitter, const std::vector<PathStep>& path,
             const std::string& where, const Record& record) {
  for (Index i = 0; i < std::ssize(path); ++i) {
    linear::Penalty penalty = problem.penalty(path[i].l1, path[i].l2);
    // A class that a fold lacks would have no finite intercept.
    const bool is_fold = fitter.loss().rows.picks != nullptr;
    if (is_fold && fitter.loss().rule.likelihood.link == Link::logit)
      penalty.l2.segment(problem.basis.intercept(), problem.basis.outputs) = 1e-10;
    const StopReason reason = fitter.solve(penalty, static_cast<double>(std::ssize(path) - i));
    problem.monitor.finish(reason, concat("step ", i, " of the path", where));
    record(i);
    if (reason == StopReason::cancelled) return i + 1;
  }
  return std::ssize(path);
}

void cross_validate(const Problem& problem, std::vector<PathStep>& path) {
  const linear::Basis& basis = problem.basis;
  Runtime& runtime = basis.runtime;
  const linear::Observations& observations = problem.training.observations;
  const int folds = problem.options.folds;
  const ops::RandomBits key = ops::draw(problem.options.seed, ops::Purpose::folds, 0);
  Eigen::ArrayXXd deviances(path.size(), folds);
  Vector weights(folds);
  for (int fold = 0; fold < folds && !problem.monitor.cancelled(); ++fold) {
    const auto select = [&](bool others) {
      return linear::Selection(runtime, {observations.rows()}, [&](std::uint8_t* marks) {
        runtime.run(ops::MarkFold{observations.rows(), folds, fold, others, key, marks});
      });
    };
    const linear::Selection kept = select(true);
    const linear::Selection held = select(false);
    weights[fold] = linear::fetch<ops::SummariseLabels>(runtime, observations.view(), held.rows(), -1).weight;
    Fitter fitter(problem, kept.rows(), observations.summarise(kept.rows()));
    fitter.start(problem.penalty(path[0].l1, path[0].l2));
    linear::Passes passes(runtime, basis.x, held.rows(), basis.outputs);
    const Array<double> margins = runtime.allocate<double>(held.rows().count * basis.outputs);
    follow(problem, fitter, path, concat(", without fold ", fold, ","), [&](Index i) {
      const Vector coefficients = fitter.solver().here().point * basis.scales;
      passes.find_margins(runtime.upload(coefficients.data(), coefficients.size()).data(), margins.data());
      deviances(i, fold) = linear::fetch<ops::SumResiduals>(
                               runtime, ops::FittedRows{fitter.loss().rule, held.rows(), margins.data()})
                               .at[0];
    });
  }
  for (Index i = 0; i < std::ssize(path) && !problem.monitor.cancelled(); ++i) {
    const Vector sums = deviances.row(i);
    const double mean = path[i].held_out = sums.sum() / weights.sum();
    const double scatter = (weights > 0).select((sums / weights - mean).square() * weights, 0.0).sum();
    path[i].held_out_error = std::sqrt(scatter / weights.sum() / (folds - 1));
  }
}

Index chosen_step(const std::vector<PathStep>& path, PathChoice choice) {
  Index best = std::ssize(path) - 1;
  for (Index i = best; i >= 0; --i) best = path[i].held_out <= path[best].held_out ? i : best;
  for (Index i = 0; i < best && choice == PathChoice::one_error; ++i) {
    if (path[i].held_out <= path[best].held_out + path[best].held_out_error) return i;
  }
  return best;
}

}  // namespace

void fit_path(const Problem& problem, Model& model) {
  const Options& options = problem.options;
  std::vector<PathStep>& path = model.path;
  {
    Fitter fitter(problem, {problem.training.design.rows()}, problem.training.summary);
    fitter.start(problem.penalty(options.l1, options.l2), options.path > 0 ? fitter.null().point : Vector());
    path = choose_penalties(problem, fitter);
    path.resize(follow(problem, fitter, path, "", [&](Index i) {
      model.coefficients = problem.coefficients(fitter.solver().here().point, path[i].l1 + path[i].l2 > 0);
      path[i].deviance = fitter.deviance();
      for (Index place = 0; const double value : model.coefficients.values()) {
        if (value != 0) {
          path[i].places.push_back(place);
          path[i].values.push_back(value);
        }
        ++place;
      }
    }));
    model.null_deviance = fitter.null().deviance;
  }
  if (options.folds > 0) cross_validate(problem, path);
  const Index chosen = chosen_step(path, options.choose);
  take_step(model, chosen);
  if (chosen > 0 && chosen + 1 == std::ssize(path) &&
      path[chosen].held_out < (1 - 1e-4) * path[chosen - 1].held_out)
    model.report.warnings.emplace_back(
        "the held-out deviance is still falling at the path's end; lower path_ratio, or set standardise if "
        "the columns' units differ");
}

void take_step(Model& model, Index step) {
  const PathStep& own = model.path[step];
  model.coefficients = {model.coefficients.rows(), model.coefficients.columns()};
  for (std::size_t i = 0; i < own.places.size(); ++i)
    model.coefficients.data()[own.places[i]] = own.values[i];
  model.options.l1 = own.l1;
  model.options.l2 = own.l2;
  model.deviance = own.deviance;
}

}  // namespace lockstep::glm
