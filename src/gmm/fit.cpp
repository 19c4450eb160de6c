// From the caller's data and options to a batch of models.
#include <algorithm>

#include "core/context.hpp"
#include "core/options.hpp"
#include "data/schema.hpp"
#include "data/targets.hpp"
#include "gmm/algebra.hpp"
#include "gmm/search.hpp"
#include "lockstep/gmm.hpp"

namespace lockstep::gmm {
namespace {

constexpr double usual_iterations = 40;
constexpr double seconds_per_feature = 1e-10;

/// The arguments of either kind of fit.
struct Request {
  const Features& x;
  Options options;
  const Values& weights;
  const std::vector<ColumnId>& ignore;
  std::span<const Model> starts;
  Schema schema;  ///< The starts', if they have one; and then the fit's.
  const ProgressCallback& on_progress;
  bool by_column;
};

Demand demand_of(const Request& request, const Source& source) {
  const Options& options = request.options;
  const auto columns = static_cast<double>(source.columns());
  const double features = 30 + columns * (request.by_column                   ? 32
                                          : is_correlated(options.covariance) ? (columns + 3) / 2
                                                                              : 2);
  const double fits =
      options.restarts * (options.min_components > 0 ? options.components - options.min_components + 1 : 1);
  return {static_cast<double>(source.rows()) * options.components * features * fits *
              std::min<double>(options.max_iterations + 3, usual_iterations) * seconds_per_feature,
          source.on_device() || Source(request.weights).on_device()};
}

/// Checks the starts, which set the number of components.
std::vector<Mixture> read_starts(Request& request) {
  std::vector<Mixture> given;
  if (request.starts.empty()) return given;
  if (request.options.min_components > 0)
    fail(ErrorCode::invalid_argument,
         "a given start has its own number of components, so min_components must be 0");
  request.options.components = 1;
  for (const Model& start : request.starts) {
    check_model(start);
    given.push_back(mixture_of(start, request.options.covariance));
    for (const Component& component : given.back()) covariance_root(component);
    request.options.components = std::max(request.options.components, static_cast<int>(start.components()));
  }
  return given;
}

void check_sizes(const Request& request, Index rows) {
  const Options& options = request.options;
  const Index inputs = std::ssize(request.schema.inputs);
  const Index dims = request.by_column ? 1 : inputs;
  shape_of(dims, options.components, options.covariance);
  for (const Model& start : request.starts) {
    if (start.columns() != dims || std::ssize(request.starts) * dims != inputs) {
      fail(ErrorCode::invalid_argument, "the data has ", inputs, " input columns, but the start has ",
           std::ssize(request.starts) * start.columns());
    }
  }
  if (options.min_components > options.components)
    fail(ErrorCode::invalid_argument, "min_components is ", options.min_components,
         ", but components is only ", options.components);
  if (const int least = options.min_components > 0 ? options.min_components : options.components;
      options.method == Method::em && rows < least)
    fail(ErrorCode::invalid_data, "EM needs a row for each of its ", least, " components, but the data has ",
         rows);
  if (options.method == Method::variational && options.degrees_of_freedom > 0 &&
      options.degrees_of_freedom <= static_cast<double>(dims - 1))
    fail(ErrorCode::invalid_argument, "degrees_of_freedom is ", options.degrees_of_freedom, ", but with ",
         dims, " columns it must exceed ", dims - 1);
}

std::vector<Model> sweep(const Job& job) {
  const Options& options = job.options;
  const auto criterion = options.criterion == Criterion::bic ? &Model::bic : &Model::aic;
  const Index most = std::clamp<Index>(job.cells.points.rows, options.min_components, options.components);
  std::vector<Model> best;
  std::vector<std::vector<Candidate>> tried(job.cells.points.members);
  for (int components = options.min_components; components <= most && !job.watcher.cancelled();
       ++components) {
    std::vector<Model> models = best_of_restarts(job, components);
    if (best.empty()) best = models;
    for (std::size_t member = 0; member < best.size(); ++member) {
      Model& model = models[member];
      tried[member].push_back({components, model.log_likelihood, model.bic(), model.aic()});
      if ((model.*criterion)() < (best[member].*criterion)()) best[member] = std::move(model);
    }
  }
  for (std::size_t member = 0; member < best.size(); ++member) {
    best[member].sweep = std::move(tried[member]);
    if (job.watcher.cancelled()) best[member].report.stop_reason = StopReason::cancelled;
  }
  return best;
}

std::vector<Model> fit_batch(Context& context, Request& request) {
  const Options& options = request.options;
  validate_options(request.options.fields());
  const std::vector<Mixture> given = read_starts(request);
  const Source source(request.x);
  if (source.rows() == 0) fail(ErrorCode::invalid_data, "the data has no rows");
  const ActiveRuntime runtime(context, demand_of(request, source));
  Reader reader(*runtime, source);
  if (request.schema.inputs.empty()) {
    request.schema = choose_columns(source, {{}, request.weights, request.ignore, {}});
  } else {
    check_roles(request.schema, source, {}, request.ignore);
  }
  const std::vector<std::int32_t> columns = numeric_columns(request.schema, source);
  check_sizes(request, source.rows());

  Arena arena(*runtime);
  ops::Points points = all_points(*runtime, arena, reader, columns, request.by_column);
  points.weights = arena.keep(read_weights<double>(*runtime, request.weights, source.rows()));
  auto [cells, glimpses] = take_first_look(*runtime, points, request.schema);
  if (request.by_column) cells.points = points.by_column();

  const Index fits = Index{options.restarts} *
                     (options.min_components > 0 ? options.components - options.min_components + 1 : 1);
  Watcher watcher(request.on_progress, fits * options.max_iterations,
                  options.method == Method::em ? "log_likelihood" : "bound");
  const Overview overview = overview_of(*runtime, cells, glimpses, options);
  const Job job{*runtime, cells, overview, options, given, watcher};
  return options.min_components > 0 ? sweep(job) : best_of_restarts(job, options.components);
}

}  // namespace

Model fit(Context& context, const Features& x, const Options& options, const FitExtras& extras) {
  return api_call("gmm::fit", [&] {
    const Model* start = extras.start;
    Request request{x,
                    options,
                    extras.weights,
                    extras.ignore,
                    {start, start != nullptr ? 1U : 0U},
                    start != nullptr ? start->schema : Schema{},
                    extras.on_progress,
                    false};
    Model model = std::move(fit_batch(context, request).front());
    model.schema = std::move(request.schema);
    return model;
  });
}

ColumnMixtures fit_columns(Context& context, const Features& x, const Options& options,
                           const Extras<ColumnMixtures>& extras) {
  return api_call("gmm::fit_columns", [&] {
    const ColumnMixtures none;
    const ColumnMixtures& start = extras.start != nullptr ? *extras.start : none;
    Request request{
        x, options, extras.weights, extras.ignore, start.columns, start.schema, extras.on_progress, true};
    ColumnMixtures mixtures{.columns = fit_batch(context, request)};
    mixtures.options = request.options;
    mixtures.schema = std::move(request.schema);
    FitReport& report = mixtures.report;
    report.stop_reason = StopReason::converged;
    for (std::size_t j = 0; j < mixtures.columns.size(); ++j) {
      Model& model = mixtures.columns[j];
      const Field& field = mixtures.schema.inputs[j];
      model.schema = {{field}, {}, mixtures.schema.width};
      if (model.report.stop_reason != StopReason::converged) report.stop_reason = model.report.stop_reason;
      report.rows = model.report.rows;
      report.steps = std::max(report.steps, model.report.steps);
      for (const std::string& warning : model.report.warnings)
        report.warnings.push_back(concat(column_label(field.name, field.position), ": ", warning));
    }
    return mixtures;
  });
}

}  // namespace lockstep::gmm
