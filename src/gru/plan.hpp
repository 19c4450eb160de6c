// Which rows go together.
#pragma once

#include <algorithm>

#include "gru/corpus.hpp"

namespace lockstep::gru {

/// What a pass needs room for.
struct Room {
  Index rows = 0;
  Index tokens = 0;

  [[nodiscard]] bool holds(const Room& other) const { return rows >= other.rows && tokens >= other.tokens; }
  [[nodiscard]] Room with(const Room& other) const {
    return {std::max(rows, other.rows), std::max(tokens, other.tokens)};
  }
};

/// Rows of a corpus, cut into batches, each with its longest row first.
class Plan {
 public:
  void add(const Corpus& corpus, std::span<const std::int32_t> rows);

  [[nodiscard]] Index size() const { return std::ssize(starts_) - 1; }
  [[nodiscard]] std::span<const std::int32_t> batch(Index i) const {
    return std::span(rows_).subspan(starts_[i], starts_[i + 1] - starts_[i]);
  }
  [[nodiscard]] const Room& room() const { return room_; }

 private:
  std::vector<std::int32_t> rows_;
  std::vector<Index> starts_{0};
  Room room_;
};

/// An epoch's batches, by options.batch, shuffle and bucket.
Plan plan_epoch(const Corpus& corpus, std::span<const Index> rows, const Options& options, Index epoch);

/// All the rows, with those of like length together. One that is longer than the room is a batch of its own.
Plan plan_by_length(const Corpus& corpus, const Room& room);

}  // namespace lockstep::gru
