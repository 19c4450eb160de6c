// Batches for the GRU's recurrence, whose right results are known.
#pragma once

#include <map>

#include "ops/gru.hpp"
#include "support/gru_recurrence_naive.hpp"

namespace lockstep::test::recurrence {

/// A layer and a few sequences, the longest first, which a batch takes as often as it likes.
struct Pool {
  explicit Pool(int hidden) {
    const int longest = hidden <= 64 ? 37 : hidden <= 256 ? 11 : 6;
    lengths = {longest, longest - 1, 5, 3, 3, 2, 1, 0, 0};
    Random random(hidden);
    for (int direction = 0; direction < 2; ++direction) {
      const NaiveDirection& way = ways.emplace_back(random, hidden, direction == 1);
      for (const int length : lengths) runs[direction].emplace_back(random, way, length);
    }
  }

  static const Pool& of(int hidden) {
    static std::map<int, Pool> pools;
    return pools.try_emplace(hidden, hidden).first->second;
  }

  /// Members for a batch. Those of one length are mixed, so that neighbours differ.
  [[nodiscard]] std::vector<int> choose(int count) const {
    if (count == 3) return {1, 4, 8};
    auto members = vector_of<int>(count, [&](Index i) { return i % std::ssize(lengths); });
    std::ranges::stable_sort(members, std::greater{}, [&](int member) { return lengths[member]; });
    return members;
  }

  std::vector<int> lengths;
  std::vector<NaiveDirection> ways;
  std::array<std::vector<NaiveRecurrence>, 2> runs;
};

enum class Task { from_states, from_finals, scoring, scoring_by_word };

struct Setting {
  int hidden;
  std::vector<int> members;
  int directions;
  Task task;
  bool exact;
};

/// Of one sequence in one direction. What a task does not give is empty.
struct Outcome {
  Numbers states;
  Numbers final;
  Numbers before;
  Numbers opened;
  Numbers slopes;  ///< Divided by the sequence's magnitude.

  bool operator==(const Outcome&) const = default;
};

/// Runs a batch, and returns the outcomes as [sequence][direction].
template <class T>
class Batch {
 public:
  Batch(Runtime& runtime, const Setting& setting, T* workspace)
      : runtime_(runtime),
        arena_(runtime),
        setting_(setting),
        pool_(Pool::of(setting.hidden)),
        width_(pool_.ways[0].width) {
    for (const int member : setting.members) starts_.push_back(starts_.back() + pool_.lengths[member]);
    const auto count = static_cast<int>(setting.members.size());
    layer_ = {{arena_.upload(starts_), count, static_cast<int>(first(count)), static_cast<int>(first(1))},
              setting.hidden,
              static_cast<int>(width_),
              setting.directions,
              {},
              setting.exact,
              workspace};
    const std::vector<int> stored = setting.task == Task::scoring_by_word ? store_by_word() : setting.members;
    for (int d = 0; d < setting.directions; ++d) {
      for (const int member : stored) {
        const Numbers& own = pool_.runs[d][member].projections;
        projections_[d].insert(projections_[d].end(), own.begin(), own.end());
      }
      layer_.ways[d] = {upload_as<T>(arena_, pool_.ways[d].weights), upload_as<T>(arena_, pool_.ways[d].bias),
                        upload_as<T>(arena_, projections_[d]),
                        trains() ? poisoned<T>(arena_, layer_.batch.tokens * width_) : nullptr};
    }
    outcomes_.resize(count * setting.directions);
  }

  std::vector<Outcome> run() {
    forward();
    if (trains()) backward();
    return outcomes_;
  }

 private:
  [[nodiscard]] bool trains() const { return setting_.task < Task::scoring; }
  [[nodiscard]] Index first(Index sequence) const { return starts_[sequence] - starts_[0]; }
  /// Far outside the range of a half, either way.
  static double magnitude(Index sequence) { return std::ldexp(1, std::array{-50, 0, 40, -17}[sequence % 4]); }

  /// A word for each token of the pool, whose members are stored last to first.
  std::vector<int> store_by_word() {
    std::vector<std::int32_t> words;
    for (const int member : setting_.members) {
      const int start = std::accumulate(pool_.lengths.begin() + member + 1, pool_.lengths.end(), 0);
      for (int t = 0; t < pool_.lengths[member]; ++t) words.push_back(start + t);
    }
    words_ = arena_.upload(words);
    return vector_of<int>(std::ssize(pool_.lengths),
                          [&](Index i) { return std::ssize(pool_.lengths) - 1 - i; });
  }

  /// Calls f(sequence, direction, its outcome).
  template <class F>
  void for_each_outcome(const F& f) {
    for (Index i = 0; i < std::ssize(outcomes_); ++i)
      f(i / layer_.directions, i % layer_.directions, outcomes_[i]);
  }

  /// Takes a field of each outcome from its direction's [token][size].
  void collect(T* ops::Direction<T>::*values, Index size, Numbers Outcome::*field) {
    std::array<Numbers, 2> all;
    for (int d = 0; d < layer_.directions; ++d)
      all[d] = download_numbers(runtime_, layer_.ways[d].*values, layer_.batch.tokens * size);
    for_each_outcome([&](Index i, Index d, Outcome& outcome) {
      (outcome.*field).assign(all[d].begin() + first(i) * size, all[d].begin() + first(i + 1) * size);
    });
  }

  void forward() {
    const Index row = layer_.directions * width_;
    T* states = setting_.task != Task::from_finals ? poisoned<T>(arena_, layer_.batch.tokens * row) : nullptr;
    T* finals = setting_.task != Task::from_states ? poisoned<T>(arena_, layer_.batch.count * row) : nullptr;
    runtime_.run(ops::RunForward<T>{layer_, words_, states, finals});
    const Numbers all_states = download_numbers(runtime_, states, layer_.batch.tokens * row);
    const Numbers all_finals = download_numbers(runtime_, finals, layer_.batch.count * row);
    for_each_outcome([&](Index i, Index d, Outcome& outcome) {
      for (Index t = first(i); states != nullptr && t < first(i + 1); ++t)
        std::copy_n(&all_states[t * row + d * width_], width_, std::back_inserter(outcome.states));
      if (finals != nullptr)
        std::copy_n(&all_finals[i * row + d * width_], width_, std::back_inserter(outcome.final));
    });
    if (trains()) {
      collect(&ops::Direction<T>::before, width_, &Outcome::before);
      collect(&ops::Direction<T>::slots, ops::slot_count * width_, &Outcome::opened);
    }
    for (int d = 0; !trains() && d < layer_.directions; ++d) {
      const Numbers slots = download_numbers(runtime_, layer_.ways[d].slots, std::ssize(projections_[d]));
      EXPECT_TRUE(same_numbers(slots, projections_[d])) << "scoring wrote to the slots";
    }
  }

  void backward() {
    const bool of_states = setting_.task == Task::from_states;
    Numbers given(Index{of_states ? layer_.batch.tokens : layer_.batch.count} * layer_.directions * width_);
    for_each_outcome([&](Index i, Index d, Outcome&) {
      const NaiveRecurrence& naive = pool_.runs[d][setting_.members[i]];
      const Numbers& own = of_states ? naive.state_slopes : naive.final_slopes;
      for (Index at = 0; at < std::ssize(own); ++at) {
        const Index row = of_states ? first(i) + at / width_ : i;
        given[(row * layer_.directions + d) * width_ + at % width_] = own[at] * magnitude(i);
      }
    });
    const T* slopes = upload_as<T>(arena_, given);
    runtime_.run(ops::RunBackward<T>{layer_, of_states ? slopes : nullptr, of_states ? nullptr : slopes,
                                     upload_as<T>(arena_, vector_of(layer_.batch.count, magnitude))});
    collect(&ops::Direction<T>::slots, ops::slot_count * width_, &Outcome::slopes);
    for_each_outcome([&](Index i, Index, Outcome& outcome) {
      for (double& slope : outcome.slopes) slope /= magnitude(i);
    });
  }

  Runtime& runtime_;
  Arena arena_;
  const Setting& setting_;
  const Pool& pool_;
  Index width_;
  std::vector<Index> starts_{13};
  std::array<Numbers, 2> projections_;
  const std::int32_t* words_ = nullptr;
  ops::Recurrence<T> layer_{};
  std::vector<Outcome> outcomes_;
};

}  // namespace lockstep::test::recurrence
