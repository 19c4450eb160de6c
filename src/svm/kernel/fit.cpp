#include "linear/fetch.hpp"
#include "ops/linear.hpp"
#include "svm/kernel/kernel.hpp"
#include "svm/kernel/support.hpp"

namespace lockstep::svm {
namespace {

void check_options(const Model& model) {
  const Options& options = model.options;
  if (options.intercept != Intercept::free) {
    fail(ErrorCode::invalid_argument, "option 'intercept' must be free with a kernel, but is ",
         options.intercept == Intercept::none ? "none" : "penalised");
  }
  if (options.kernel == Kernel::polynomial && options.coef0 < 0 && is_squared(options.loss)) {
    fail(ErrorCode::invalid_argument,
         "option 'coef0' must not be negative with a squared loss, which then has no optimum, but is ",
         options.coef0);
  }
  if (model.outputs() > most_classes)
    fail(ErrorCode::invalid_data, "a kernel fit takes at most ", most_classes, " classes, but there are ",
         model.outputs());
}

Groups group_rows(const linear::Training& training, const Model& model, Arena& arena) {
  Runtime& runtime = training.runtime;
  const ops::Labelled& y = training.observations.view();
  const bool classifies = model.schema.target.categorical;
  const int classes = classes_of(model);
  ops::GroupRows group{classifies ? y.labels : nullptr,          y.weights,
                       static_cast<int>(training.design.rows()), classifies ? classes : 1,
                       arena.zeros<std::int32_t>(classes),       nullptr};
  runtime.run(group);
  Groups groups{{}, runtime.download(group.sizes, classes)};
  for (const std::int32_t size : groups.sizes) groups.rows.count += size;
  groups.rows.picks = group.rows = arena.allocate<std::int32_t>(groups.rows.count);
  runtime.run(group);
  return groups;
}

/// Dense columns stay so, and categories never are. A CSR column becomes dense where the matrix is mostly
/// full, or where its mean is large enough to need centring, which takes an eighth of the rows or more.
std::vector<std::int32_t> choose_dense_terms(const linear::Training& training) {
  const ops::Design& x = training.design.view();
  const std::vector<std::int32_t>& columns = training.design.term_columns();
  const bool mostly_full = x.sparse.count <= 4 * Index{x.sparse.per_row};
  std::vector<std::int32_t> terms;
  for (std::int32_t term = 1; term < std::ssize(columns); ++term) {
    const double mean = training.moments.means[columns[term]];
    const bool off_centre = 7 * mean * mean > training.moments.variances[columns[term]];
    if (columns[term] < x.dense.count || (x.sparse.offsets != nullptr && (mostly_full || off_centre)))
      terms.push_back(term);
  }
  return terms;
}

/// About how far rounding moves a kernel value, in units of a type's epsilon.
double rounding_of(const Geometry& geometry, double norm) {
  return geometry.largest_kernel(norm, norm) *
         (geometry.kernel.radial() ? 1 + norm : geometry.kernel.degree) / 2;
}

/// Floats serve where their rounding, over multipliers as large as can be, stays within the tolerance.
bool floats_suffice(const linear::Training& training, const Options& options, double rounding) {
  double squared_weights = training.summary.weight;
  if (const double* weights = training.observations.view().weights) {
    squared_weights *= linear::fetch<ops::SummariseLabels>(training.runtime, ops::Labelled{weights, weights},
                                                           ops::RowSet{training.design.rows()}, -1)
                           .mean;
  }
  const double noise =
      std::numeric_limits<float>::epsilon() * rounding * options.c * std::sqrt(squared_weights);
  return !is_squared(options.loss) && noise <= options.tolerance / 4 && rounding > 1e-10 && rounding < 1e10;
}

/// `noise` is the error of a kernel value.
void judge(const Solution& solution, double noise, Model& model) {
  const double tolerance = model.options.tolerance;
  FitReport& report = model.report;
  double violation = 0;
  double blur = 0;
  bool exhausted = false;
  for (const SolvedPair& pair : solution.pairs) {
    model.objective += pair.problem.objective;
    model.duality_gap += pair.problem.duality_gap;
    violation = std::max(violation, pair.problem.extremes.violation());
    blur = std::max(blur, noise * std::sqrt(pair.problem.squared_multipliers));
    exhausted |= pair.problem.verdict == ops::Verdict::exhausted;
  }
  if (!std::isfinite(model.objective + model.duality_gap))
    fail(ErrorCode::invalid_data, "the objective overflows: scale the columns and labels, or lower c");
  report.steps = solution.steps;
  report.stop_reason = StopReason::converged;
  const auto stop = [&](StopReason reason, const auto&... words) {
    report.stop_reason = reason;
    report.warnings.push_back(concat(words..., ", above the tolerance of ", tolerance));
  };
  if (solution.cancelled && (exhausted || solution.unfinished_folds > 0)) {
    report.stop_reason = StopReason::cancelled;
    return;
  }
  if (exhausted) {
    stop(StopReason::completed, "the fit did not converge in ", solution.steps,
         " steps (scale the columns, lower c or raise max_iterations): a margin is still violated by ",
         violation);
  } else if (violation > tolerance) {
    stop(StopReason::stalled, "the fit stalled: a margin is still violated by ", violation);
  } else if (blur > tolerance) {
    stop(StopReason::stalled, "the fit stalled: rounding in the kernel may move a margin by ", blur);
  }
  if (solution.unfinished_folds > 0)
    report.warnings.push_back(
        concat(solution.unfinished_folds, " of the fits for probabilities did not converge"));
}

}  // namespace

void fit_kernel(linear::Training& training, const ProgressReporter& progress, Model& model) {
  check_options(model);
  Runtime& runtime = training.runtime;
  Arena arena(runtime);
  const Groups groups = group_rows(training, model, arena);
  model.expansion.dense_terms = choose_dense_terms(training);
  const Geometry geometry(model);
  const ops::Design& x = training.design.view();
  const PointMaker maker(runtime, geometry, x, training.design.term_columns());
  const ops::PointSummary summary = maker.measure(groups.rows);

  const bool single = x.dense.count > 0 ? x.dense.values.single : x.sparse.values.single;
  const double largest = geometry.largest_kernel(summary.largest_norm, summary.largest_norm);
  // A curvature adds four kernel values.
  if (4 * largest > (single ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max()))
    fail_overflow(geometry.kernel, single ? "float" : "double", concat("row ", summary.largest_row));

  const double rounding = rounding_of(geometry, summary.largest_norm);
  const auto solve_as = [&]<class T>(T epsilon) {
    Arena points(runtime);
    Solution solution = solve(runtime, maker.pack<T>(points, groups.rows, summary.entries),
                              {model.options, model.schema.target.categorical, geometry.kernel,
                               std::max(largest, std::numeric_limits<double>::min()), groups,
                               training.observations.view(), progress});
    judge(solution, epsilon * rounding, model);
    return solution;
  };
  const Solution solution = single && floats_suffice(training, model.options, rounding)
                                ? solve_as(std::numeric_limits<float>::epsilon())
                                : solve_as(std::numeric_limits<double>::epsilon());
  keep_support(runtime, training.design, groups, solution, model);
}

}  // namespace lockstep::svm
