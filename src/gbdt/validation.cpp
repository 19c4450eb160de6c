#include "gbdt/validation.hpp"

#include "core/context.hpp"
#include "gbdt/margins.hpp"

namespace lockstep::gbdt {
namespace {

std::string label_of(std::size_t set) { return concat("validation set ", set + 1); }

}  // namespace

Validation::Validation(Runtime& runtime, const Model& model, const Binning& binning,
                       const std::vector<Dataset>& sets)
    : runtime_(runtime),
      arena_(runtime),
      names_(model.options.metrics),
      patience_(model.options.early_stopping) {
  if (names_.empty()) names_ = {model.options.objective == Objective::squared_error ? "rmse" : "logloss"};
  for (const Dataset& set : sets) {
    api_call(label_of(rows_.size()), [&] {
      const Source source(set.x);
      if (source.rows() == 0) fail(ErrorCode::invalid_data, "it has no rows");
      targets_.emplace_back(runtime, model.schema.target, source.rows(), set.y, set.weights);
      Reader reader(runtime, source);
      rows_.push_back(
          {binning.apply(runtime, arena_, reader), margins_by_output(runtime, arena_, model, reader)});
    });
  }
}

void Validation::follow(const Booster& booster) {
  for (std::size_t set = 0; set < rows_.size(); ++set) {
    api_call(label_of(set), [&] {
      metrics_.emplace_back(runtime_, names_, rows_[set].margins, targets_[set], booster.finished_rounds(),
                            booster.ring_capacity());
    });
  }
}

void Validation::score() {
  for (Metrics& metrics : metrics_) metrics.run();
}

void Validation::fetch() {
  for (Metrics& metrics : metrics_) metrics.fetch();
}

std::vector<Score> Validation::review(Index round) {
  std::vector<Score> all;
  for (std::size_t set = 0; set < metrics_.size(); ++set) {
    for (const auto& [name, value] : metrics_[set].scores(round)) {
      all.push_back({concat("valid", set == 0 ? "" : number_text(set + 1), ".", name), value});
    }
  }
  reviewed_round_ = round;
  if (patience_ == 0) return all;
  const double loss = Metrics::higher_is_better(names_[0]) ? -all[0].value : all[0].value;
  if (std::isnan(loss))
    fail(ErrorCode::invalid_data, "early stopping cannot use the AUC, since ", label_of(0),
         " holds one class");
  if (loss < best_loss_) {
    best_loss_ = loss;
    best_round_ = round;
  }
  return all;
}

Index Validation::rounds_of_grace() const {
  return patience_ == 0 ? std::numeric_limits<Index>::max() : patience_ - (reviewed_round_ - best_round_);
}

std::optional<Index> Validation::best_rounds() const {
  return best_round_ >= 0 ? std::optional(best_round_ + 1) : std::nullopt;
}

}  // namespace lockstep::gbdt
