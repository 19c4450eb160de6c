// The steps of gbdt::fit taken one by one, for tests that must stand between them.
#pragma once

#include "gbdt/booster.hpp"
#include "gbdt/first_model.hpp"
#include "gbdt/margins.hpp"

namespace lockstep::test {

/// What all ranks share: a model without trees, and the cuts.
class FitPlan {
 public:
  FitPlan(Runtime& runtime, const Dataset& data, const gbdt::Options& options)
      : source_(data.x),
        reader_(runtime, source_),
        model_(gbdt::first_model(runtime, reader_, data.y, options, {})),
        binning_(runtime, reader_, model_.schema, options.max_bins) {
    model_.base_scores = gbdt::base_scores(
        runtime, model_, {runtime, model_.schema.target, source_.rows(), data.y, data.weights});
  }

  [[nodiscard]] const gbdt::Model& model() const { return model_; }
  [[nodiscard]] const gbdt::Binning& binning() const { return binning_; }

  struct Outcome {
    gbdt::Model model;
    std::vector<double> margins;  ///< [output][row], as training left them.
  };

  [[nodiscard]] Outcome boost(Runtime& runtime, const Dataset& data,
                              const gbdt::Schedule& schedule = {}) const {
    const Source source(data.x);
    Reader reader(runtime, source);
    Arena arena(runtime);
    const TargetData targets(runtime, model_.schema.target, source.rows(), data.y, data.weights);
    const gbdt::TrainingRows training{
        {binning_.apply(runtime, arena, reader), gbdt::margins_by_output(runtime, arena, model_, reader)},
        targets.view(),
        targets.summary().has_zero_weight != 0};
    gbdt::Booster booster(runtime, model_.options, binning_, training, {}, 0, schedule);
    gbdt::Model model = model_;
    for (Index round = 0; round < model.options.rounds; ++round) {
      booster.add_round();
      for (gbdt::Tree& tree : booster.fetch(round, 1)) model.trees.push_back(std::move(tree));
    }
    return {model, runtime.download(training.rows.margins.values, source.rows() * model.outputs())};
  }

 private:
  Source source_;
  Reader reader_;
  gbdt::Model model_;
  gbdt::Binning binning_;
};

}  // namespace lockstep::test
