#include <algorithm>

#include "core/context.hpp"
#include "core/options.hpp"
#include "data/schema.hpp"
#include "glm/aliases.hpp"
#include "glm/family.hpp"
#include "glm/path.hpp"
#include "glm/separation.hpp"
#include "glm/statistics.hpp"

namespace lockstep::glm {
namespace {

void check_options(Options options, const FitExtras& extras, Index rows) {
  validate_options(options.fields());
  if (options.folds == 1 || options.folds > rows)
    fail(ErrorCode::invalid_argument, "option 'folds' is ", options.folds,
         ", but must be 0, or from 2 to the ", rows, " rows");
  if (options.path > 0 && options.l1 + options.l2 > 0)
    fail(ErrorCode::invalid_argument,
         "option 'path' chooses l1 and l2 itself; set l1_share and path_ratio instead");
  const bool several = options.path > 0 || options.folds > 0;
  if (several && extras.start != nullptr)
    fail(ErrorCode::invalid_argument, "options 'path' and 'folds' take no model to start from");
  if (several && options.family == Family::negative_binomial && options.theta == 0)
    fail(ErrorCode::invalid_argument,
         "options 'path' and 'folds' compare deviances, and so need option 'theta'; a single fit estimates "
         "it");
}

/// Throws where the intercept would have to be infinite.
void check_labels(const linear::Training& training, const Model& model) {
  const Field& target = model.schema.target;
  const Family family = model.options.family;
  const double mean = training.summary.mean;
  std::vector<double> shares{1 - mean, mean};
  if (family == Family::multinomial)
    shares =
        training.observations.class_shares({training.design.rows()}, static_cast<int>(target.levels.size()));
  if (const auto absent = std::ranges::find(shares, 0); target.categorical && absent != shares.end())
    fail(ErrorCode::invalid_data, "every row of class '", target.levels[absent - shares.begin()],
         "' has a weight of 0, or was dropped");
  if (!target.categorical && family != Family::gaussian &&
      (mean == 0 || (mean == 1 && family == Family::binomial)))
    fail(ErrorCode::invalid_data, "every label is ", mean, ", which no mean of the ",
         family_name(model.options), " family can be");
}

linear::Vector start_of(const Model& start, const Model& model, const linear::Basis& basis) {
  check_model(start);
  if (start.outputs() != basis.outputs || term_names(start.schema) != term_names(model.schema))
    fail(ErrorCode::invalid_argument, "the model to start from has other terms or classes than this data");
  return basis.point(start.coefficients);
}

/// Holds and lists the aliased terms, where the statistics can be found.
void prepare_statistics(const linear::Training& training, const std::vector<Index>& references,
                        linear::Basis& basis, Model& model) {
  std::vector<std::string>& warnings = model.report.warnings;
  if (std::ssize(basis.free) > most_tested) {
    warnings.push_back(
        concat("with more than ", most_tested,
               " coefficients there are no statistics, and no check for aliasing or separation"));
    return;
  }
  hold_aliases(training, basis);
  std::vector<Index>& aliased = model.statistics.emplace().aliased;
  for (Index term = 1; term < std::ssize(basis.term_columns); ++term) {
    const Index column = basis.term_columns[term];
    if (basis.mask[(column + 1) * basis.outputs - 1] == 0 && !std::ranges::binary_search(references, column))
      aliased.push_back(term);
  }
  if (aliased.empty()) return;
  constexpr std::size_t most_named = 20;
  const std::vector<std::string> names = term_names(model.schema);
  std::vector<std::string> named;
  for (const Index term : std::span(aliased).first(std::min(aliased.size(), most_named)))
    named.push_back(concat("'", names[term], "'"));
  warnings.push_back(concat(
      "aliased, since earlier terms determine them, and so given coefficients of 0: ", join(named, ", "),
      aliased.size() > most_named ? concat(" and ", aliased.size() - most_named, " more") : ""));
}

void fit_once(const Problem& problem, const linear::Vector& start, Model& model) {
  const Options& options = problem.options;
  const linear::Penalty penalty = problem.penalty(options.l1, options.l2);
  Fitter fitter(problem, {problem.training.design.rows()}, problem.training.summary);
  fitter.start(penalty, start);
  StopReason reason = fitter.solve(penalty);
  model.null_deviance = fitter.null().deviance;
  if (options.family == Family::negative_binomial) model.options.theta = fitter.loss().rule.likelihood.theta;
  if (fitter.theta_is_unbounded())
    model.report.warnings.emplace_back("the labels vary no more than a Poisson's, so theta is at its limit");
  // A fit that was cut short has no statistics, unless it could never have ended.
  const bool ran_out =
      reason == StopReason::completed && model.statistics &&
      find_unbounded(fitter.loss(), fitter.null().yardstick.deviance / fitter.loss().weight).empty();
  if (reason == StopReason::cancelled || ran_out) model.statistics.reset();
  if (model.statistics) {
    reason = find_statistics(problem, fitter, reason, model);
  } else {
    model.deviance = fitter.deviance();
  }
  model.coefficients = problem.coefficients(fitter.solver().here().point, options.l1 + options.l2 > 0);
  if (model.statistics && model.statistics->separation != Separation::none) model.report.stop_reason = reason;
  problem.monitor.finish(reason, "the fit");
  if (reason != StopReason::stalled || (model.statistics && model.statistics->separation != Separation::none))
    return;
  model.statistics.reset();
  if (can_leave_range(options)) {
    model.report.warnings.push_back(concat("under the ", link_name(options),
                                           " link, some mean has probably reached the edge of its range, "
                                           "where the fit stops; the default link has no edge"));
  }
}

void fit_on(Runtime& runtime, const Dataset& data, const Options& options, const FitExtras& extras,
            const ProgressReporter& progress, Model& model) {
  const Source source(data.x);
  const Values& y = data.y;
  Reader reader(runtime, source);
  model.options = options;
  model.schema =
      learn_schema(runtime, reader, {y, extras.weights, extras.ignore, options.categorical, extras.offsets});
  settle_family(runtime, y, model.options, model.schema.target);
  const bool multinomial = model.options.family == Family::multinomial;
  if (extras.offsets.given()) model.offset = field_of(source, extras.offsets);
  if (model.offset && multinomial)
    fail(ErrorCode::invalid_argument, "the multinomial family takes no offsets");

  linear::Training training(runtime, reader, model.schema, label_range(model.options), data, extras.offsets,
                            options.missing);
  check_labels(training, model);
  if (options.intercept) training.make_off_centre_columns_dense();
  training.merge_empty_columns();
  model.term_means = training.term_means();
  model.report = {StopReason::converged, static_cast<Index>(training.summary.rows), 0, {}, training.warnings};
  if (options.weighting == Weighting::automatic) {
    const bool proportions = model.options.family == Family::binomial && !model.schema.target.categorical;
    model.options.weighting =
        training.summary.fractional_weights > 0 || proportions ? Weighting::precision : Weighting::frequency;
  }

  linear::Basis basis(training, multinomial ? static_cast<int>(model.schema.target.levels.size()) : 1,
                      options.intercept);
  // Adding one number to every class's margin changes nothing, so the first class's intercept is held.
  basis.hold([&](Index at) {
    return options.intercept ? multinomial && at == basis.intercept() : at / basis.outputs == basis.x.ones();
  });
  if (options.l1 + options.l2 == 0 && options.path == 0) {
    const std::vector<Index> references = hold_references(training, options, basis);
    if (options.statistics && options.folds == 0) prepare_statistics(training, references, basis, model);
  }

  linear::Monitor monitor(progress, model.report, "gradient");
  const Options settled = model.options;
  const Problem problem{training, basis, settled, monitor};
  if (options.path > 0 || options.folds > 0) {
    fit_path(problem, model);
  } else {
    fit_once(problem, extras.start != nullptr ? start_of(*extras.start, model, basis) : linear::Vector(),
             model);
  }
}

}  // namespace

Model fit(Context& context, const Features& x, const Values& y, const Options& options,
          const FitExtras& extras) {
  return api_call("glm::fit", [&] {
    const ProgressReporter progress(
        extras.on_progress, Index{options.max_iterations} * std::max(options.path, 1) * (options.folds + 1));
    const Dataset data{x, y, extras.weights};
    const Source source(x);
    linear::check_shapes(data);
    check_options(options, extras, source.rows());
    const double passes = 10.0 + 3.0 * options.path * (options.folds + 1);
    const ActiveRuntime runtime(context, {linear::worth_of_passes(source, passes),
                                          on_device(data) || Source(extras.offsets).on_device()});

    Model model;
    runtime->backend().attend([&] { fit_on(*runtime, data, options, extras, progress, model); });
    return model;
  });
}

Model at_step(const Model& model, Index step) {
  return api_call("glm::at_step", [&] {
    check_model(model);
    if (step < 0 || step >= std::ssize(model.path))
      fail(ErrorCode::invalid_argument, "the step is ", step, ", but the model's path has ",
           model.path.size());
    Model copy = model;
    take_step(copy, step);
    return copy;
  });
}

}  // namespace lockstep::glm
