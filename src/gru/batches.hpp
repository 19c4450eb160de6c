#pragma once

#include "core/runtime.hpp"
#include "gru/corpus.hpp"
#include "ops/gru/inputs.hpp"
#include "ops/gru/recurrence.hpp"

namespace lockstep::gru {

/// Rows of a corpus, cut into batches.
struct Plan {
  std::vector<std::int32_t> rows;
  std::vector<Index> ends;
};

/// An epoch's batches, by options.batch, shuffle and bucket.
Plan plan_epoch(const Corpus& corpus, std::span<const Index> rows, const Options& options, Index epoch);

/// Rows of like length together. A row that is longer than `most_tokens` is a batch of its own.
Plan plan_scoring(const Corpus& corpus, Index most_rows, Index most_tokens);

struct Batch {
  ops::Sequences sequences;
  const std::int32_t* rows;
  const std::int32_t* words;  ///< Each token's.
  ops::WordUses uses;
};

/// What a pass needs room for.
struct Room {
  Index rows = 0;
  Index tokens = 0;

  [[nodiscard]] bool holds(const Room& other) const { return rows >= other.rows && tokens >= other.tokens; }
  [[nodiscard]] Room with(const Room& other) const {
    return {std::max(rows, other.rows), std::max(tokens, other.tokens)};
  }
};

/// A plan's batches in the backend's memory, from one upload.
class Batches {
 public:
  /// Finds each batch's WordUses too, if the number of `words` is given.
  Batches(Runtime& runtime, const Corpus& corpus, Plan plan, Index words = 0);

  [[nodiscard]] const std::vector<Batch>& all() const { return batches_; }
  [[nodiscard]] const Room& room() const { return room_; }

 private:
  void find_uses(Runtime& runtime, const std::int32_t* ids, Index words);

  Array<std::int32_t> memory_;
  Array<std::int32_t> uses_;
  std::vector<Batch> batches_;
  Room room_;
};

}  // namespace lockstep::gru
