// Scoring rows, a chunk at a time, so that memory beyond the result does not grow with them.
#include <algorithm>
#include <numeric>

#include "core/context.hpp"
#include "data/targets.hpp"
#include "gmm/batch.hpp"
#include "gmm/passes.hpp"
#include "lockstep/gmm.hpp"

namespace lockstep::gmm {
namespace {

constexpr Index gpu_chunk_values = Index{1} << 25;
constexpr Index cpu_chunk_values = Index{1} << 21;

Demand demand_of(const Model& model, const Source& source, const Values& weights) {
  const ops::Lifting shape = shape_of(model.columns(), model.components(), model.options.covariance);
  return {static_cast<double>(source.rows()) * shape.components * (shape.features() + 30) * 5e-11,
          source.on_device() || Source(weights).on_device()};
}

/// The model on the backend, about its own mean.
class Prepared {
 public:
  Prepared(Runtime& runtime, const Model& model, const ops::Lifting& shape, bool float_data)
      : batch_(runtime, shape, frame_of(model), float_data) {
    // New rows may be very far from collapsed components, and from all of them alike.
    const ops::Tier tier = model.collapsed.empty() ? ops::Tier::lifted_float : ops::Tier::lifted_double;
    batch_.start({mixture_of(model, model.options.covariance)}, tier, {});
    ready_ = batch_.look().statuses.front();
    const std::vector<double> raised = batch_.collapsed(ready_);
    if (const auto first = std::ranges::find(raised, 1); first != raised.end())
      fail(ErrorCode::invalid_argument, "the covariance of component ", first - raised.begin(),
           " is not positive definite");
  }

  ops::Totals score(Runtime& runtime, const Cells& cells, const ops::RowScores& scores) {
    ops::Status status = ready_;
    status.tier = std::max(status.tier, cells.least_tier());
    batch_.set_statuses({status});
    Passes passes(runtime, cells, batch_.view().shape, false);
    if (status.tier == ops::Tier::centred && !passes.has_centred()) passes.add_centred();
    passes.run(batch_.view(), scores, -1);
    ops::Totals totals{};
    for (const ops::Totals& part : runtime.download(passes.partial().totals, passes.partial().totalled_parts))
      totals.add(part);
    return totals;
  }

 private:
  static Frame frame_of(const Model& model) {
    Frame frame{std::vector<double>(model.columns()),
                std::vector<double>(model.columns(), ops::least_variance)};
    const double total = std::reduce(model.weights.begin(), model.weights.end());
    for (Index k = 0; k < model.components(); ++k) {
      for (Index j = 0; j < model.columns(); ++j)
        frame.centres[j] += model.weights[k] / total * model.means(k, j);
    }
    return frame;
  }

  Batch batch_;
  ops::Status ready_;
};

/// Fills the host arrays of `out`.
ops::Totals score(Context& context, const Model& model, const Source& source, const Values& weights,
                  const ops::RowScores& out) {
  const Schema schema = schema_of(model);
  const std::vector<std::int32_t> columns = numeric_columns(schema, source);
  const ops::Lifting shape = shape_of(model.columns(), model.components(), model.options.covariance);
  const ActiveRuntime runtime(context, demand_of(model, source, weights));
  Reader reader(*runtime, source);
  const Array<double> row_weights = read_weights<double>(*runtime, weights, source.rows());
  std::array<std::optional<Prepared>, 2> prepared;  // without and with marked gaps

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
    const Cells cells = survey_cells(*runtime, points, schema, row);
    const ops::Lifting adapted = cells.adapted(shape);
    std::optional<Prepared>& mixture = prepared.at(adapted.marks_gaps ? 1 : 0);
    if (!mixture) mixture.emplace(*runtime, model, adapted, points.single);
    totals.add(mixture->score(*runtime, cells, scores));

    const auto fetch = [&]<class T>(T* host, const T* memory, Index each) {
      if (host != nullptr)
        runtime->backend().download(host + row * each, memory, count * each * Index{sizeof(T)});
    };
    fetch(out.labels, scores.labels, 1);
    fetch(out.log_densities, scores.log_densities, 1);
    fetch(out.probabilities, scores.probabilities, shape.components);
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
