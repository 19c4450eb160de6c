#include <numeric>

#include "core/context.hpp"
#include "core/options.hpp"
#include "data/schema.hpp"
#include "svm/kernel/kernel.hpp"
#include "svm/machine.hpp"
#include "svm/model_check.hpp"

namespace lockstep::svm {
namespace {

void settle_loss(Runtime& runtime, const Values& y, Options& options, Field& target) {
  const bool automatic = options.loss == Loss::automatic;
  learn_target(runtime, y,
               automatic                  ? TargetKind::automatic
               : classifies(options.loss) ? TargetKind::classes
                                          : TargetKind::numbers,
               target);
  if (automatic) options.loss = target.categorical ? Loss::hinge : Loss::epsilon_insensitive;
  if (options.tolerance == 0) options.tolerance = options.kernel == Kernel::linear ? 1e-8 : 1e-3;
  if (!target.categorical && (options.balanced || options.probabilities || !options.class_weights.empty())) {
    fail(ErrorCode::invalid_argument, "option '",
         options.balanced        ? "balanced"
         : options.probabilities ? "probabilities"
                                 : "class_weights",
         "' is for classes, but this fit regresses; option 'loss' can change that");
  }
  if (options.gamma != 0 && options.kernel == Kernel::linear)
    fail(ErrorCode::invalid_argument, "option 'gamma' needs option 'kernel' to be rbf or polynomial");
  if (options.probabilities && options.kernel == Kernel::linear)
    fail(ErrorCode::invalid_argument,
         "option 'probabilities' needs a kernel; for linear probabilities, fit a glm");
  if (!options.class_weights.empty() && options.class_weights.size() != target.levels.size()) {
    fail(ErrorCode::invalid_argument, "option 'class_weights' has ", options.class_weights.size(),
         " numbers, but there are ", target.levels.size(), " classes");
  }
}

void weigh_classes(linear::Training& training, const Options& options, const Levels& classes) {
  const std::vector<double> shares =
      training.observations.class_shares({training.design.rows()}, static_cast<int>(classes.size()));
  std::vector<double> factors = options.class_weights;
  factors.resize(classes.size(), 1);
  for (std::size_t k = 0; k < classes.size(); ++k) {
    if (shares[k] == 0)
      fail(ErrorCode::invalid_data, "every row of class '", classes[k],
           "' has a weight of 0, or was dropped");
    if (options.balanced) factors[k] /= shares[k] * static_cast<double>(classes.size());
  }
  if (!options.balanced && options.class_weights.empty()) return;
  training.observations.weigh_classes(factors);
  training.measure();
}

void fit_linear(linear::Training& training, const ProgressReporter& progress, bool may_sweep, Model& model) {
  const Options& options = model.options;
  const Field& target = model.schema.target;
  if (options.intercept == Intercept::free && training.make_off_centre_columns_dense()) may_sweep = false;
  training.merge_empty_columns();
  linear::Basis basis(training, 1, options.intercept == Intercept::free);
  basis.hold([&](Index at) { return at == basis.intercept() && options.intercept == Intercept::none; });
  const bool has_gap = options.loss == Loss::hinge || options.loss == Loss::epsilon_insensitive;
  linear::Monitor monitor(progress, model.report, has_gap ? "relative_gap" : "gradient");
  model.coefficients = {std::ssize(model.term_means), model.outputs()};
  for (int k = 0; k < model.outputs(); ++k) {
    if (monitor.cancelled()) {
      model.duality_gap = ops::infinity;
      return;
    }
    Machine machine(training, basis, options,
                    !target.categorical   ? -1
                    : model.outputs() > 1 ? k
                                          : 1,
                    monitor);
    monitor.finish(machine.solve(may_sweep), model.outputs() > 1
                                                 ? concat("the machine for class '", target.levels[k], "'")
                                                 : "the fit");
    if (has_gap) monitor.amend(std::min(machine.certificate().relative_gap(), 1.0));
    const Matrix<double> coefficients = basis.coefficients(machine.point());
    for (Index term = 0; term < coefficients.rows(); ++term)
      model.coefficients(term, k) = coefficients(term, 0);
    model.objective += options.c * training.summary.weight * machine.certificate().objective;
    model.duality_gap += options.c * training.summary.weight *
                         std::min(machine.certificate().gap, machine.certificate().objective);
  }
}

double cpu_seconds(const Source& x, const Options& options) {
  constexpr double linear_passes = 25;
  // A kernel fit multiplies about half of the rows by all of them, some twenty times as fast as it could read
  // them.
  return linear::worth_of_passes(
      x, options.kernel == Kernel::linear ? linear_passes : 5 + static_cast<double>(x.rows()) / 20);
}

}  // namespace

Model fit(Context& context, const Features& x, const Values& y, const Options& options,
          const FitExtras& extras) {
  return api_call("svm::fit", [&] {
    const ProgressReporter progress(extras.on_progress, options.max_iterations);
    const Dataset data{x, y, extras.weights};
    const Source source(x);
    Model model;
    model.options = options;
    validate_options(model.options.fields());
    linear::check_shapes(data);
    const ActiveRuntime runtime(context, {cpu_seconds(source, options), on_device(data)});

    Reader reader(*runtime, source);
    model.schema = learn_schema(*runtime, reader, {y, extras.weights, extras.ignore, options.categorical});
    settle_loss(*runtime, y, model.options, model.schema.target);
    linear::Training training(*runtime, reader, model.schema, {}, data, {}, options.missing);
    model.term_means = training.term_means();
    model.report = {
        StopReason::converged, static_cast<Index>(training.summary.rows), 0, {}, training.warnings};
    if (model.schema.target.categorical) weigh_classes(training, options, model.schema.target.levels);

    if (options.kernel == Kernel::linear) {
      runtime->backend().attend(
          [&] { fit_linear(training, progress, !source.sparse() || extras.ignore.empty(), model); });
      return model;
    }
    if (options.gamma == 0) {
      double total = 0;
      for (const std::int32_t column : training.design.term_columns())
        total += training.moments.variances[column];
      model.options.gamma = total > 1e-30 ? 1 / total : 1;
    }
    fit_kernel(training, progress, model);
    return model;
  });
}

}  // namespace lockstep::svm
