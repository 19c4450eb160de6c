#include "core/options.hpp"
#include "data/targets.hpp"
#include "gru/demand.hpp"
#include "gru/first_model.hpp"
#include "gru/network.hpp"
#include "gru/training.hpp"
#include "gru/warnings.hpp"

namespace lockstep::gru {
namespace {

Demand demand_of(const Dataset& data, Index steps, const Options& options, const FitExtras& extras) {
  constexpr int passes_in_a_step = 3;
  constexpr int typical_epochs = 10;  // before early stopping
  Options sizes = extras.start != nullptr ? extras.start->options : options;
  if (extras.vectors != nullptr) sizes.dimension = static_cast<int>(extras.vectors->dimension());
  const int epochs = options.early_stopping > 0 ? std::min(options.epochs, typical_epochs) : options.epochs;
  return {forward_seconds(sizes, steps) * passes_in_a_step * epochs,
          on_device(data) || (extras.validation && on_device(*extras.validation))};
}

Examples read_validation(Runtime& runtime, const Model& model, const Dataset& data,
                         const std::vector<double>& factors) {
  return api_call("the validation rows", [&] {
    Corpus corpus = encode(model, data.x, runtime.traits().threads);
    if (corpus.rows() == 0) fail(ErrorCode::invalid_data, "there are none");
    Labels labels(runtime, model.schema.target, corpus.rows(), data.y, data.weights);
    labels.weigh_classes(factors);
    return Examples{series_of(data.x), std::move(corpus), std::move(labels)};
  });
}

}  // namespace

Model fit(Context& context, const Inputs& x, const Values& y, const Options& options,
          const FitExtras& extras) {
  return api_call("gru::fit", [&] {
    const ProgressReporter progress(extras.on_progress, options.epochs);
    validate_options(Options(options).fields());
    const Extent extent = extent_of(x);
    if (extent.rows == 0) fail(ErrorCode::invalid_data, "the data has no rows");
    rows_of(y, extent.rows, "labels");
    const ActiveRuntime active(context, demand_of({x, y, extras.weights}, extent.steps, options, extras));
    Runtime& runtime = *active;

    Model model = outline_model(runtime, x, y, options, extras);
    const Field& target = model.schema.target;
    if (!target.categorical && options.monitor != Monitor::loss)
      fail(ErrorCode::invalid_argument, "option 'monitor' is ",
           options.monitor == Monitor::auc ? "auc" : "accuracy",
           ", which needs classes, but this is a regression");
    Labels labels(runtime, target, extent.rows, y, extras.weights);
    const std::vector<double> factors = class_factors(labels, target, options);
    labels.weigh_classes(factors);
    const bool holds_out =
        options.early_stopping > 0 && options.holdout > 0 && options.epochs > 0 && !extras.validation;
    const Split split = split_rows(labels, target, holds_out ? options.holdout : 0, options.seed);
    fill_model(runtime, model, x, split.training, labels.take(split.training), extras);

    model.coverage = {};
    Corpus corpus = encode(model, x, runtime.traits().threads, &model.coverage);
    std::optional<Examples> held_out;
    if (extras.validation) {
      held_out = read_validation(runtime, model, *extras.validation, factors);
    } else if (!split.held_out.empty()) {
      held_out = {series_of(x), corpus.take(split.held_out), labels.take(split.held_out)};
    }
    model.report.rows = extent.rows;
    warn_of_inputs(model, corpus);
    if (holds_out) warn_of_split(model, split, extras.start);
    const double constant =
        held_out ? constant_loss(labels.take(split.training), held_out->labels, target) : 0;
    const bool is_trained = extras.start != nullptr || (extras.first_weights != nullptr &&
                                                        extras.first_weights->weights.output.rows() > 0);
    nn::in_precision(options.precision, [&]<class T>() {
      train<T>(runtime, model, {series_of(x), std::move(corpus), std::move(labels)}, split.training,
               std::move(held_out), is_trained, progress);
    });
    warn_of_little_gain(model, constant);
    return model;
  });
}

}  // namespace lockstep::gru
