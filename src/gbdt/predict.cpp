#include <algorithm>

#include "core/context.hpp"
#include "core/options.hpp"
#include "data/metrics.hpp"
#include "gbdt/margins.hpp"
#include "gbdt/model_check.hpp"
#include "lockstep/gbdt.hpp"
#include "ops/gbdt.hpp"

namespace lockstep::gbdt {
namespace {

double walking_seconds(const Model& model, const Source& x) {
  constexpr double seconds_per_tree = 15e-9;
  return static_cast<double>(x.rows()) * static_cast<double>(model.trees.size()) * seconds_per_tree;
}

std::vector<std::string> suitable_metrics(Objective objective, const TargetData& targets) {
  if (objective == Objective::multiclass) return {"logloss", "accuracy", "auc"};
  if (objective == Objective::binary) return {"auc", "logloss", "accuracy", "rmse"};
  if (targets.summary().first_not_binary.row == ops::Fault::none)
    return {"rmse", "auc", "logloss", "accuracy"};
  return {"rmse"};
}

}  // namespace

Matrix<double> predict(Context& context, const Model& model, const Features& x, Output output) {
  return api_call("gbdt::predict", [&] {
    const Source source(x);
    const ActiveRuntime runtime(context, {walking_seconds(model, source), source.on_device()});
    Reader reader(*runtime, source);

    const Array<double> values = runtime->allocate<double>(source.rows() * model.outputs());
    const ops::Margins margins{values.data(), model.outputs(), 1, static_cast<int>(model.outputs()),
                               link_of(model.options.objective)};
    compute_margins(*runtime, model, reader, margins);
    if (output == Output::response && margins.link != ops::Link::identity)
      runtime->run(ops::ApplyLink{margins, source.rows()});
    Matrix<double> result(source.rows(), model.outputs());  // while a GPU still works
    if (values.size() > 0)
      runtime->backend().download(result.data(), values.data(), values.size() * Index{sizeof(double)});
    return result;
  });
}

std::vector<std::int32_t> likeliest_classes(const Matrix<double>& probabilities) {
  std::vector<std::int32_t> classes(probabilities.rows());
  for (Index i = 0; i < probabilities.rows(); ++i) {
    const std::span<const double> row = probabilities.row(i);
    classes[i] = static_cast<std::int32_t>(row.size() != 1 ? std::ranges::max_element(row) - row.begin()
                                           : row[0] > 0.5  ? 1
                                                           : 0);
  }
  return classes;
}

std::vector<Score> evaluate(Context& context, const Model& model, const Dataset& data,
                            const std::vector<std::string>& metrics) {
  return api_call("gbdt::evaluate", [&] {
    validate_options(Options{.metrics = metrics}.fields());
    check_model(model);
    const Source source(data.x);
    if (source.rows() == 0) fail(ErrorCode::invalid_data, "the data has no rows");
    const ActiveRuntime runtime(context, {walking_seconds(model, source), on_device(data)});
    Reader reader(*runtime, source);
    Arena arena(*runtime);
    const ops::Margins margins = margins_by_output(*runtime, arena, model, reader);
    const TargetData targets(*runtime, model.schema.target, source.rows(), data.y, data.weights);
    Metrics scorer(*runtime, metrics.empty() ? suitable_metrics(model.options.objective, targets) : metrics,
                   margins, targets);
    scorer.run();
    scorer.fetch();
    return scorer.scores();
  });
}

}  // namespace lockstep::gbdt
