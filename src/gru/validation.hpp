#pragma once

#include "data/metrics.hpp"
#include "gru/labels.hpp"
#include "gru/scoring.hpp"

namespace lockstep::gru {

/// Scores rows that are not trained on, and follows the best epoch.
template <class T>
class Validation {
 public:
  /// The corpus's ids are rows of `vectors`.
  Validation(const Network<T>& network, const Model& model, const Corpus& corpus, const T* vectors,
             const Labels& labels);

  /// Scores the network as it is after `epoch`. The score that is followed comes first.
  std::vector<Score> review(Index epoch);

  [[nodiscard]] Index best_epoch() const { return best_epoch_; }

 private:
  Scoring<T> scoring_;
  const Corpus& corpus_;
  const T* vectors_;
  Array<double> margins_;
  TargetData targets_;
  Metrics metrics_;
  double best_loss_ = ops::infinity;
  Index best_epoch_ = 0;
};

}  // namespace lockstep::gru
