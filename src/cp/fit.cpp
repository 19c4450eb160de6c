#include <algorithm>

#include "core/options.hpp"
#include "cp/comparison.hpp"
#include "cp/job.hpp"
#include "lockstep/cp.hpp"

namespace lockstep::cp {
namespace {

/// Two components this opposed are mostly cancelling each other.
constexpr double diverging_cosine = -0.85;
/// Of the largest weight. Rounding leaves about this much in a component that the data has no use for.
constexpr double negligible_share = 1e-8;
/// Smaller entries would underflow in their squares, or in their products with the factors.
template <class T>
constexpr double least_size = sizeof(T) == 4 ? 1e-30 : 1e-100;

ops::Modes free_modes_of(const Options& options, const StoredShape& shape, bool has_start) {
  if (!options.fixed_modes.empty() && !has_start)
    fail(ErrorCode::invalid_argument, "option 'fixed_modes' needs a model to start from");
  ops::Modes modes = ops::modes_below(shape.order);
  for (const int mode : options.fixed_modes) {
    if (mode >= shape.order)
      fail(ErrorCode::invalid_argument, "option 'fixed_modes' has ", mode,
           ", but the tensor's modes are 0 to ", shape.order - 1);
    modes &= ~(ops::Modes{1} << shape.mode(mode));
  }
  if (modes == 0) fail(ErrorCode::invalid_argument, "option 'fixed_modes' leaves no mode to fit");
  return modes;
}

void check_start(const Model& start, const Options& options, const StoredShape& shape) {
  check_model(start, shape);
  if (start.rank() != options.rank) {
    fail(ErrorCode::invalid_argument, "option 'rank' is ", options.rank,
         ", but the model to start from has rank ", start.rank());
  }
  const auto is_negative = [](double value) { return value < 0; };
  const bool any_negative = std::ranges::any_of(start.weights, is_negative) ||
                            std::ranges::any_of(start.factors, [&](const Matrix<double>& factor) {
                              return std::ranges::any_of(factor.values(), is_negative);
                            });
  if (any_negative && needs_positive_model(options.loss)) {
    fail(ErrorCode::invalid_argument,
         "this loss needs a model that is not negative, but the one to start from has negative values");
  }
}

std::vector<std::string> find_warnings(const Model& model) {
  std::vector<std::string> warnings;
  if (const auto zeros = std::ranges::count(model.weights, 0.0); zeros > 0) {
    warnings.push_back(concat(zeros, " of the ", model.rank(), " components have zero weight"));
  }
  if (model.rank_deficient)
    warnings.emplace_back(
        "the fit is rank deficient: some components cannot be told apart, so try a lower rank");
  const Matrix<double> cosines = component_products(model, model);
  const Index at = std::ranges::min_element(cosines.values()) - cosines.values().begin();
  const Index first = at / model.rank();
  const Index second = at % model.rank();
  if (cosines(first, second) < diverging_cosine && model.weights[second] > 0) {
    warnings.push_back(concat("components ", first, " and ", second,
                              " are diverging: they cancel each other, with a cosine of ",
                              std::round(1000 * cosines(first, second)) / 1000,
                              "; try a lower rank, a ridge or non-negative factors"));
  }
  return warnings;
}

template <class T>
Model fit_operand(Runtime& runtime, Operand<T>& x, const Options& options, const Model* start,
                  const ProgressCallback& on_progress) {
  const StoredShape& shape = x.shape();
  if (start != nullptr) check_start(*start, options, shape);
  const ops::Modes free_modes = free_modes_of(options, shape, start != nullptr);
  if (x.summary().observed == 0 && !x.sparse()) fail(ErrorCode::invalid_data, "every entry is missing");
  if (x.summary().squared_norm == 0 && x.summary().mean == 0)
    fail(ErrorCode::invalid_data, "every entry is zero");
  if (x.summary().squared_norm < least_size<T> * least_size<T> * static_cast<double>(x.summary().observed)) {
    fail(ErrorCode::invalid_data, "the entries are too small: their root mean square must be at least ",
         least_size<T>);
  }
  runtime.require_memory(shape.all_rows() * options.rank * Index{4 * sizeof(T)});

  bool cancelled = false;
  const ProgressReporter progress(
      [&](const Progress& now) { return !(cancelled = on_progress && !on_progress(now)); },
      Index{options.max_sweeps} * options.restarts);
  const bool least_squares = options.loss == Loss::gaussian;
  std::optional<Outcome> best;
  std::vector<double> losses;
  (least_squares
       ? fit_least_squares<T>
       : fit_generalised<T>)({runtime, x, options, free_modes, start, progress}, [&](Outcome outcome) {
    if (!outcome.history.empty()) losses.push_back(outcome.history.back());
    if (!best || losses.back() < best->history.back()) best = std::move(outcome);
  });

  Model model = normal_form(best->stack, shape, free_modes, best->factor);
  if (!std::ranges::all_of(model.weights, [](double weight) { return std::isfinite(weight); })) {
    fail(ErrorCode::invalid_data, "the factors overflowed; fit in double, or with a ridge");
  }
  model.options = options;
  const auto [relative_error, loss] = measure_agreement(runtime, x, model);
  model.relative_error = relative_error;
  model.loss = loss;
  model.restart_losses = std::move(losses);
  model.rank_deficient =
      best->rank_deficient ||
      (model.weights.back() > 0 && model.weights.back() < negligible_share * model.weights.front());
  model.report = {cancelled ? StopReason::cancelled : best->stop_reason,
                  x.summary().observed,
                  std::ssize(best->history),
                  {{least_squares ? "relative_error" : "loss", std::move(best->history)}},
                  find_warnings(model)};
  return model;
}

}  // namespace

Model fit(Context& context, const AnyTensor& x, const Options& options, const FitExtras& extras) {
  return api_call("cp::fit", [&] {
    validate_options(Options(options).fields());
    constexpr int typical_sweeps = 100;
    const int sweeps =
        options.tolerance > 0 ? std::min(options.max_sweeps, typical_sweeps) : options.max_sweeps;
    const double per_entry =
        options.loss == Loss::gaussian ? 16 + 1.5 * options.rank : 200 + 6.0 * options.rank;
    const ActiveRuntime runtime(context, demand_of(x, per_entry * sweeps * options.restarts));
    return with_operand(*runtime, x, options.loss, [&](auto& operand) {
      return fit_operand(*runtime, operand, options, extras.start, extras.on_progress);
    });
  });
}

}  // namespace lockstep::cp
