#include "data/metrics.hpp"

#include "core/text.hpp"
#include "ops/common.hpp"

namespace lockstep {

Metrics::Metrics(Runtime& runtime, const std::vector<std::string>& names, const ops::Margins& margins,
                 const TargetData& targets, const Index* steps, Index capacity)
    : runtime_(runtime),
      names_(names),
      margins_(margins),
      targets_(targets.view()),
      total_weight_(targets.summary().weight.value()),
      // The AUC's weights are integers, whose sum must stay under 2^61.
      weight_scale_(ops::power_of_two(59 - std::ilogb(total_weight_))),
      steps_(steps),
      capacity_(capacity),
      arena_(runtime) {
  Index results = 0;
  for (const std::string& name : names) {
    const ops::Fault& other = targets.summary().first_not_binary;
    if (name != "rmse" && margins.link == ops::Link::identity && other.row != ops::Fault::none) {
      fail(ErrorCode::invalid_data, name, " of a regression needs labels of 0 and 1, but row ", other.row,
           " has ", other.value);
    }
    if (name == "auc") {
      const Index rows = targets_.rows;
      sort_ = {{rows, arena_.allocate<std::uint64_t>(rows), arena_.allocate<std::int64_t>(rows),
                arena_.allocate<std::int64_t>(rows + 1)},
               arena_.allocate<std::uint64_t>(ops::SortRanking::workspace_size(rows))};
      if (margins.link == ops::Link::softmax) softmax_ = arena_.allocate<ops::Softmax>(rows);
    }
    results += results_of(name);
  }
  ring_ = runtime.zeros<double>(results * capacity);
}

void Metrics::run() {
  ops::ResultRing result{ring_.data(), steps_, capacity_};
  for (const std::string& name : names_) {
    for (int output = 0; output < results_of(name); ++output, result.values += capacity_) {
      if (name == "auc") {
        runtime_.run(ops::StartRanking{margins_, targets_, output, weight_scale_, sort_.ranking, softmax_});
        runtime_.run(sort_);
        runtime_.run(ops::MeasureRanking{sort_.ranking, result});
      } else {
        const ops::Loss loss = name == "rmse"      ? ops::Loss::squared_error
                               : name == "logloss" ? ops::Loss::log_loss
                                                   : ops::Loss::correct;
        runtime_.run(ops::SumLoss{loss, margins_, targets_, result});
      }
    }
  }
}

std::vector<Score> Metrics::scores(Index step) const {
  std::vector<Score> scores;
  Index at = step % capacity_;
  for (const std::string& name : names_) {
    // Several classes' AUC is the mean of each against the rest, over those that the rows hold.
    double sum = 0;
    int defined = 0;
    for (int output = 0; output < results_of(name); ++output, at += capacity_) {
      if (std::isnan(fetched_[at])) continue;
      sum += fetched_[at];
      ++defined;
    }
    const double mean = defined == 0 ? ops::not_a_number : sum / (name == "auc" ? defined : total_weight_);
    scores.push_back({name, name == "rmse" ? std::sqrt(mean) : mean});
  }
  return scores;
}

}  // namespace lockstep
