#include "gru/validation.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace lockstep::gru {
namespace {

std::vector<std::string> score_names(const Model& model, const Labels& labels) {
  const Monitor monitor = model.options.monitor;
  if (!model.schema.target.categorical) return {"rmse"};
  const std::vector<double> totals = class_totals(labels, model.schema.target);
  const bool ranks = std::ssize(totals) - std::ranges::count(totals, 0.0) > 1;
  if (monitor == Monitor::auc && !ranks)
    fail(ErrorCode::invalid_data, "option 'monitor' is auc, but the validation rows hold one class");
  std::vector<std::string> names{"logloss", "accuracy"};
  // Among many classes the AUC takes a sort for each.
  if (monitor == Monitor::auc || (ranks && model.outputs() == 1)) names.emplace_back("auc");
  if (monitor != Monitor::loss) std::swap(names[0], names[monitor == Monitor::auc ? 2 : 1]);
  return names;
}

}  // namespace

template <class T>
Validation<T>::Validation(const Network<T>& network, const Model& model, const Corpus& corpus,
                          const T* vectors, const Labels& labels)
    : scoring_(network, model.target_scaling),
      corpus_(corpus),
      vectors_(vectors),
      margins_(network.runtime().template allocate<double>(corpus.rows() * model.outputs())),
      targets_(network.runtime(), Field{}, corpus.rows(), labels.values, labels.weights),
      metrics_(network.runtime(), score_names(model, labels),
               {margins_.data(), model.outputs(), 1, static_cast<int>(model.outputs()), link_of(model)},
               targets_) {}

template <class T>
std::vector<Score> Validation<T>::review(Index epoch) {
  scoring_.run(corpus_, vectors_, Output::margin, margins_.data());
  metrics_.run();
  metrics_.fetch();
  std::vector<Score> scores = metrics_.scores();
  const double loss = Metrics::higher_is_better(scores[0].name) ? -scores[0].value : scores[0].value;
  if (loss < best_loss_) {
    best_loss_ = loss;
    best_epoch_ = epoch;
  }
  for (Score& score : scores) score.name.insert(0, "valid.");
  return scores;
}

template class Validation<float>;
template class Validation<double>;

}  // namespace lockstep::gru
