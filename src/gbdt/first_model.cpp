#include "gbdt/first_model.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "data/schema.hpp"
#include "gbdt/model_check.hpp"

namespace lockstep::gbdt {
namespace {

Model new_model(Runtime& runtime, Reader& x, const Values& y, const Options& options,
                const FitExtras& extras) {
  Model model{
      options, learn_schema(runtime, x, {y, extras.weights, extras.ignore, options.categorical}), {}, {}, {}};
  Objective& objective = model.options.objective;
  learn_target(runtime, y,
               objective == Objective::automatic       ? TargetKind::automatic
               : objective == Objective::squared_error ? TargetKind::numbers
                                                       : TargetKind::classes,
               model.schema.target);
  const std::size_t classes = model.schema.target.levels.size();
  if (objective == Objective::automatic) {
    objective = classes == 0   ? Objective::squared_error
                : classes == 2 ? Objective::binary
                               : Objective::multiclass;
  }
  if (objective == Objective::binary && classes > 2) {
    fail(ErrorCode::invalid_data, "the binary objective needs two classes, but the target has ", classes);
  }
  return model;
}

/// A level that the old trees never saw went with the missing values, and must go on doing so.
void renumber_levels(Model& model, const std::vector<std::vector<std::int32_t>>& places) {
  std::vector<std::vector<std::int32_t>> added(places.size());
  for (std::size_t input = 0; input < places.size(); ++input) {
    std::vector<bool> is_old(model.schema.inputs[input].levels.size());
    for (const std::int32_t place : places[input]) is_old[place] = true;
    for (std::int32_t level = 0; level < std::ssize(is_old); ++level) {
      if (!is_old[level]) added[input].push_back(level);
    }
  }
  for (Tree& tree : model.trees) {
    for (Split& split : tree.splits) {
      for (std::int32_t& level : split.categories) level = places[split.input][level];
      if (split.missing_left) std::ranges::copy(added[split.input], std::back_inserter(split.categories));
      std::ranges::sort(split.categories);
    }
  }
}

Model continued_model(Runtime& runtime, Reader& x, const Values& y, const Options& options,
                      const FitExtras& extras) {
  const Model& start = *extras.start;
  check_model(start);
  if (options.objective != Objective::automatic && options.objective != start.options.objective) {
    fail(ErrorCode::invalid_argument, "option 'objective' differs from that of the model to start from");
  }
  if (!options.categorical.empty() && options.categorical != start.options.categorical) {
    fail(ErrorCode::invalid_argument, "option 'categorical' differs from that of the model to start from");
  }
  check_roles(start.schema, x.source(), y, extras.ignore);
  Model model = start;
  model.options = options;
  model.options.objective = start.options.objective;
  model.options.categorical = start.options.categorical;
  model.options.rounds += static_cast<int>(start.rounds());
  renumber_levels(model, extend_levels(runtime, x, model.schema));
  return model;
}

}  // namespace

Model first_model(Runtime& runtime, Reader& x, const Values& y, const Options& options,
                  const FitExtras& extras) {
  return extras.start != nullptr ? continued_model(runtime, x, y, options, extras)
                                 : new_model(runtime, x, y, options, extras);
}

std::vector<double> base_scores(Runtime& runtime, const Model& model, const TargetData& targets) {
  const double weight = targets.summary().weight.value();
  const double weighted_label = targets.summary().weighted_label.value();
  const auto log_share = [&](double part) { return ops::log(std::max(part / weight, 1e-15)); };
  if (model.options.objective == Objective::squared_error) return {weighted_label / weight};
  if (model.options.objective == Objective::binary)
    return {log_share(weighted_label) - log_share(weight - weighted_label)};
  std::vector<double> scores =
      targets.class_weights(runtime, static_cast<int>(model.schema.target.levels.size()));
  std::ranges::transform(scores, scores.begin(), log_share);
  return scores;
}

}  // namespace lockstep::gbdt
