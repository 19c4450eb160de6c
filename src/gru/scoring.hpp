#pragma once

#include "gru/network.hpp"

namespace lockstep::gru {

/// Forward passes that save nothing. Its arrays grow to the largest batch, and last between calls.
template <class T>
class Scoring {
 public:
  /// `most_rows` of 0 suits the backend.
  Scoring(const Network<T>& network, const Scaling& target, Index most_rows = 0);

  [[nodiscard]] Index columns(Output output) const;

  /// Projects each of the vectors once, for all the tokens that will read it, if there is room for that.
  void project_words(const Array<T>& vectors);

  /// Enqueues columns(output) results for each row.
  void run(const Corpus& corpus, const T* vectors, Output output, double* results);

 private:
  void reserve(const Room& room);
  void run_layers(const Batch& batch, const T* vectors);

  const Network<T>& network_;
  ops::Units target_;
  Feeder feeder_;
  Room most_;
  Index spare_bytes_;
  Array<T> by_word_;
  Room room_;
  Arena arena_;
  LayerArrays<T> arrays_;
  typename Network<T>::RowArrays rows_{};
};

}  // namespace lockstep::gru
