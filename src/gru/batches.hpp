#pragma once

#include "core/runtime.hpp"
#include "gru/plan.hpp"
#include "ops/gru/inputs.hpp"
#include "ops/gru/recurrence.hpp"

namespace lockstep::gru {

/// In the backend's memory.
struct Batch {
  ops::Sequences sequences;
  const std::int32_t* rows;
  const std::int32_t* words;  ///< Each token's.
  ops::WordUses uses;
};

/// Brings batches to the backend several at a time, so that the host packs the next while a GPU works.
class Feeder {
 public:
  /// A batch is valid for the operations that this enqueues. Returning false stops the feeding.
  using Visit = std::function<bool(const Batch&)>;

  /// It finds each batch's WordUses too, if the number of `words` is given.
  explicit Feeder(Runtime& runtime, Index words = 0) : runtime_(runtime), counts_(words) {}

  /// False if it was stopped.
  bool feed(const Corpus& corpus, const Plan& plan, const Visit& visit);

 private:
  /// Where a batch's arrays begin among those that are packed.
  struct Places {
    ops::Sequences sequences;
    Index starts;
    Index rows;
    Index words;
    Index uses = 0;
    int distinct = 0;
  };

  Places pack(const Corpus& corpus, std::span<const std::int32_t> rows);
  void pack_uses(Places& batch);

  Runtime& runtime_;
  std::vector<std::int32_t> counts_;
  std::vector<std::int32_t> packed_;
};

}  // namespace lockstep::gru
