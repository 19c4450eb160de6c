#include "gru/warnings.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace lockstep::gru {

void warn_of_inputs(Model& model, const Corpus& corpus) {
  Index empty = 0;
  for (Index row = 0; row < corpus.rows(); ++row) empty += corpus.length(row) == 0 ? 1 : 0;
  if (empty > 0) {
    model.report.warnings.push_back(
        concat(empty, " of ", corpus.rows(),
               " rows are empty or have no known token, so the network sees only its initial state"));
  }
  const text::Coverage& coverage = model.coverage;
  if (coverage.tokens > 0 && 3 * coverage.known_tokens < 2 * coverage.tokens) {
    model.report.warnings.push_back(
        concat("only ", coverage.known_tokens, " of ", coverage.tokens,
               " tokens have a vector; for text without spaces, set the option 'splitting' to characters"));
  }
}

void warn_of_split(Model& model, const Split& split, const Model* start) {
  const Options& options = model.options;
  if (split.held_out.empty()) {
    model.report.warnings.emplace_back(
        "there are too few rows, or rows of each class, to hold any out. With no early stopping the model "
        "may overfit, "
        "so lower the option 'epochs'");
  } else if (start != nullptr &&
             (start->report.rows != model.report.rows || start->options.seed != options.seed ||
              start->options.holdout != options.holdout || start->options.early_stopping == 0)) {
    model.report.warnings.emplace_back(
        "the model to start from may have trained on rows that are now held out, which would flatter their "
        "scores; "
        "give a validation set");
  }
}

void warn_of_little_gain(Model& model, double constant_loss) {
  constexpr double clear_gain = 0.03;
  const std::string name = model.schema.target.categorical ? "valid.logloss" : "valid.rmse";
  const auto curve = std::ranges::find(model.report.history, name, &Curve::name);
  if (curve == model.report.history.end() || model.best_epoch == 0 ||
      model.report.stop_reason == StopReason::cancelled)
    return;
  if (curve->values[model.best_epoch - 1] < (1 - clear_gain) * constant_loss) return;
  model.report.warnings.emplace_back(
      "on the validation rows the model's loss hardly beats a constant's. It may have overfitted, the inputs "
      "may "
      "say little, or the option 'learning_rate' may not suit");
}

}  // namespace lockstep::gru
