#include <algorithm>

#include "core/context.hpp"
#include "linear/row_scorer.hpp"
#include "svm/kernel/kernel.hpp"
#include "svm/model_check.hpp"

namespace lockstep {
namespace svm {
namespace {

Array<double> outputs_of(Runtime& runtime, const Model& model, const Source& x, Output output) {
  if (output == Output::probability && !model.options.probabilities)
    fail(ErrorCode::invalid_argument, "the model was fitted without option 'probabilities'");
  return model.options.kernel == Kernel::linear ? linear::margins_of(runtime, fitted(model), x)
                                                : kernel_outputs(runtime, model, x, output);
}

/// A linear model reads its rows once, which no upload could repay.
double cpu_seconds(const Model& model, const Source& x) {
  return model.options.kernel == Kernel::linear
             ? 0
             : linear::worth_of_passes(x, 3 + static_cast<double>(model.report.rows) / 40);
}

class LinearScorer final : public ScorerOf<LinearScorer> {
 public:
  explicit LinearScorer(const Model& model)
      : ScorerOf(std::ssize(model.schema.inputs), model.outputs()), margins_(fitted(model)) {}

  template <class T>
  void score(std::span<const T> row, std::span<double> out) const {
    margins_.find_margins(row, out);
  }

 private:
  linear::RowScorer margins_;
};

}  // namespace

Matrix<double> predict(Context& context, const Model& model, const Features& x, Output output) {
  return api_call("svm::predict", [&] {
    check_model(model);
    const Source source(x);
    const ActiveRuntime runtime(context, {cpu_seconds(model, source), source.on_device()});
    return linear::download(*runtime, outputs_of(*runtime, model, source, output), source.rows(),
                            model.outputs());
  });
}

std::vector<std::int32_t> decided_classes(const Matrix<double>& decisions) {
  std::vector<std::int32_t> classes(decisions.rows());
  for (Index i = 0; i < decisions.rows(); ++i) {
    const std::span<const double> row = decisions.row(i);
    const Index best = row.size() != 1 ? std::ranges::max_element(row) - row.begin() : row[0] > 0 ? 1 : 0;
    classes[i] = row.empty() || std::isnan(row[0]) ? -1 : static_cast<std::int32_t>(best);
  }
  return classes;
}

std::vector<Score> evaluate(Context& context, const Model& model, const Dataset& data) {
  return api_call("svm::evaluate", [&] {
    check_model(model);
    linear::check_shapes(data);
    const Source source(data.x);
    const ActiveRuntime runtime(context, {cpu_seconds(model, source), on_device(data)});
    const bool has_classes = model.schema.target.categorical;
    const linear::Observations observations(*runtime, model.schema.target, {}, data, {},
                                            model.options.missing == Missing::drop);
    const auto score = [&](const Array<double>& values, ops::Link single, const Levels& names) {
      const auto outputs = static_cast<int>(model.outputs());
      const ops::Margins margins{values.data(), outputs, 1, outputs,
                                 outputs > 1 ? ops::Link::softmax : single};
      linear::drop_unscored(*runtime, margins, observations);
      return linear::score(*runtime, names, margins, observations);
    };
    std::vector<Score> scores = score(outputs_of(*runtime, model, source, Output::decision),
                                      has_classes ? ops::Link::sigmoid : ops::Link::identity,
                                      has_classes ? Levels{"accuracy", "auc"} : Levels{"rmse"});
    if (!model.options.probabilities) return scores;
    // Several classes are scored from margins, which the logarithms of their probabilities are.
    std::vector<double> chances = outputs_of(*runtime, model, source, Output::probability).to_host();
    for (double& chance : chances) chance = model.outputs() > 1 ? std::log(std::max(chance, 1e-15)) : chance;
    scores.push_back(score(runtime->upload(chances), ops::Link::identity, {"logloss"})[0]);
    return scores;
  });
}

}  // namespace svm

Predictor::Predictor(const svm::Model& model)
    : scorer_(api_call("Predictor", [&]() -> std::shared_ptr<const Scorer> {
        svm::check_model(model);
        if (model.options.kernel != svm::Kernel::linear) return svm::kernel_scorer(model);
        return std::make_shared<const svm::LinearScorer>(model);
      })) {}

}  // namespace lockstep
