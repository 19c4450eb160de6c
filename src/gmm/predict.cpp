// Scoring rows, a chunk at a time, so that memory beyond the result does not grow with them.
#include <algorithm>

#include "core/context.hpp"
#include "data/targets.hpp"
#include "gmm/batch.hpp"
#include "gmm/passes.hpp"
#include "lockstep/gmm.hpp"

namespace lockstep::gmm {
namespace {

constexpr Index gpu_chunk_values = Index{1} << 25;
constexpr Index cpu_chunk_values = Index{1} << 22;

Demand demand_of(const Model& model, const Source& source, const Values& weights) {
  const ops::Lifting shape = shape_of(model.columns(), model.components(), model.options.covariance);
  return {static_cast<double>(source.rows()) * shape.components * (shape.features() + 30) * 5e-11,
          source.on_device() || Source(weights).on_device()};
}

/// Puts the model on the backend, about its own mean.
Batch prepared(Runtime& runtime, const Model& model, const ops::Lifting& shape, bool float_data) {
  const Mixture mixture = mixture_of(model, model.options.covariance);
  Frame frame{std::vector<double>(shape.dims), std::vector<double>(shape.dims, ops::least_variance)};
  for (const Component& own : mixture) {
    for (int j = 0; j < shape.dims; ++j) frame.centres[j] += own.weight * own.mean[j];
  }
  Batch batch(runtime, shape, frame, float_data);
  batch.start({mixture}, ops::Tier::lifted_float, {});
  const Mixture factored = batch.mixtures(batch.statuses()).front();
  if (const auto raised = std::ranges::find(factored, true, &Component::collapsed); raised != factored.end())
    fail(ErrorCode::invalid_argument, "the covariance of component ", raised - factored.begin(),
         " is not positive definite");
  return batch;
}

/// Fills the host arrays of `out`.
ops::Totals score(Context& context, const Model& model, const Source& source, const Values& weights,
                  const ops::RowScores& out) {
  const Schema schema = schema_of(model);
  const std::vector<std::int32_t> columns = numeric_columns(schema, source);
  const ops::Lifting shape = shape_of(model.columns(), model.components(), model.options.covariance);
  const ActiveRuntime runtime(context, demand_of(model, source, weights));
  Reader reader(*runtime, source);
  const Array<double> row_weights = read_weights<double>(*runtime, weights, source.rows());
  Batch batch = prepared(*runtime, model, shape, source.holds_floats());
  const ops::Status ready = batch.statuses().front();

  const Index row_values =
      2 + (out.probabilities != nullptr ? shape.components : 0) + (source.sparse() ? shape.dims : 0);
  const Index chunk =
      std::min(source.rows(), (runtime->traits().is_gpu ? gpu_chunk_values : cpu_chunk_values) / row_values);
  Arena arena(*runtime);
  const ops::RowScores scores{
      arena.allocate<std::int32_t>(out.labels != nullptr ? chunk : 0),
      arena.allocate<double>(out.log_densities != nullptr ? chunk : 0),
      arena.allocate<double>(out.probabilities != nullptr ? chunk * shape.components : 0)};
  ops::Totals totals{};
  const auto score_chunk = [&](const ops::Rows& block, Index first, Index count, Index row) {
    Arena own(*runtime);
    ops::Points points = some_points(*runtime, own, block, columns, first, count);
    if (row_weights.data() != nullptr) points.weights = row_weights.data() + row;
    Cells cells = survey_cells(*runtime, points, schema, row);
    list_incomplete_rows(*runtime, own, cells);
    ops::Status status = ready;
    status.tier = std::max(ready.tier, cells.least_tier());
    batch.set_statuses({status});
    Passes passes(*runtime, cells, shape, false);
    if (status.tier == ops::Tier::centred && !passes.has_centred()) passes.add_centred();
    passes.run(batch.view(), scores, -1);

    const auto fetch = [&]<class T>(T* host, const T* memory, Index each) {
      if (host != nullptr)
        runtime->backend().download(host + row * each, memory, count * each * Index{sizeof(T)});
    };
    fetch(out.labels, scores.labels, 1);
    fetch(out.log_densities, scores.log_densities, 1);
    fetch(out.probabilities, scores.probabilities, shape.components);
    for (const ops::Totals& part :
         runtime->download(passes.partial().totals, passes.partial().totalled_parts))
      totals = {totals.score + part.score, totals.weight + part.weight};
  };
  reader.for_each_block(columns, [&](const ops::Rows& block, Index first_row) {
    for (Index first = 0; first < block.count; first += chunk)
      score_chunk(block, first, std::min(chunk, block.count - first), first_row + first);
  });
  return totals;
}

}  // namespace

std::vector<std::int32_t> predict(Context& context, const Model& model, const Features& x) {
  return api_call("gmm::predict", [&] {
    check_model(model);
    const Source source(x);
    std::vector<std::int32_t> labels(source.rows());
    score(context, model, source, {}, {.labels = labels.data()});
    return labels;
  });
}

Matrix<double> probabilities(Context& context, const Model& model, const Features& x) {
  return api_call("gmm::probabilities", [&] {
    check_model(model);
    const Source source(x);
    Matrix<double> values(source.rows(), model.components());
    score(context, model, source, {}, {.probabilities = values.data()});
    return values;
  });
}

std::vector<double> log_density(Context& context, const Model& model, const Features& x) {
  return api_call("gmm::log_density", [&] {
    check_model(model);
    const Source source(x);
    std::vector<double> values(source.rows());
    score(context, model, source, {}, {.log_densities = values.data()});
    return values;
  });
}

std::vector<Score> evaluate(Context& context, const Model& model, const Features& x, const Values& weights) {
  return api_call("gmm::evaluate", [&] {
    check_model(model);
    const auto [sum, weight] = score(context, model, Source(x), weights, {});
    if (weight == 0) fail(ErrorCode::invalid_data, "the data has no row with a cell and a weight");
    const double mean = sum / weight;
    return std::vector<Score>{
        {"log_likelihood", mean}, {"bic", bic_of(model, mean, weight)}, {"aic", aic_of(model, mean, weight)}};
  });
}

}  // namespace lockstep::gmm
