// A job takes a slice of the sequences through all their steps in one direction.
#pragma once

#include <numeric>

#include "cpu/nn/jobs.hpp"
#include "ops/gru/recurrence.hpp"

namespace lockstep::ops::cpu {

/// Sequences `step` apart, so that the slices of a batch take equally long. The longest is still first.
class Slice {
 public:
  static constexpr int most = 64;

  Slice(const Sequences& batch, int direction, int first, int step)
      : direction_(direction),
        first_(first),
        step_(step),
        size_(static_cast<int>(divide_up(batch.count - first, step))) {
    for (int i = 0; i < size_; ++i) {
      lengths_[i] = batch.length(sequence(i));
      origins_[i] = batch.first(sequence(i)) + (direction == 0 ? 0 : lengths_[i] - 1);
    }
  }

  [[nodiscard]] int direction() const { return direction_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int longest() const { return lengths_[0]; }
  [[nodiscard]] int sequence(int i) const { return first_ + i * step_; }
  [[nodiscard]] Index token(int i, int time) const { return origins_[i] + (direction_ == 0 ? time : -time); }
  /// How many sequences have a token at this time.
  [[nodiscard]] int running(int time) const {
    return first_where(0, size_, [&](int i) { return lengths_[i] <= time; });
  }

 private:
  int direction_;
  int first_;
  int step_;
  int size_;
  std::array<int, most> lengths_{};
  std::array<int, most> origins_{};
};

/// What a thread keeps of each sequence in its slice. The gates lie `hidden` apart there, as they do in the
/// packed U, so that the product spends nothing on padding.
template <class T>
class SliceMemory {
 public:
  /// An odd number of cache lines, which spreads the rows over the cache's sets.
  static Index stride_for(int width) { return (divide_up(4 * width, line_values<T>) | 1) * line_values<T>; }

  SliceMemory(T* data, int width) : data_(data), width_(width), stride_(stride_for(width)) {}

  [[nodiscard]] T* state(int i) const { return data_ + i * stride_; }
  [[nodiscard]] T* gates(int i) const { return state(i) + width_; }

 private:
  T* data_;
  int width_;
  Index stride_;
};

/// U, as a job multiplies by it.
template <class T>
struct StepWeights {
  Panels<T> panels;
  CpuBackend* sharers;  ///< Not null for a lone job whose U one core cannot read fast enough.

  template <class RowOf, class Meanwhile>
  void apply(int rows, const RowOf& row_of, const Meanwhile& meanwhile) const {
    if (sharers == nullptr) return multiply(rows, row_of, 1, panels, meanwhile);
    const int piece = piece_size(panels.columns, sharers->threads().size(), panels.width);
    run_jobs(*sharers, divide_up(panels.columns, piece), true, [&](int job, int) {
      const auto part_of = [&](int i) {
        const ProductRow<T> row = row_of(i);
        return ProductRow<T>{row.a, row.c + job * piece,
                             row.start != nullptr ? row.start + job * piece : nullptr};
      };
      multiply(rows, part_of, 1, panels.part(job * piece, piece), [](auto...) {});
    });
  }
};

/// Packs U, turned for the forward pass, and calls work(slice, U, memory) for each slice. The states in the
/// memory are 0.
template <class T, class Work>
void run_slices(CpuBackend& backend, const Recurrence<T>& layer, Flow flow, const Work& work) {
  const int count = layer.batch.count;
  if (count == 0) return;
  const bool forward = flow == Flow::forward;
  std::vector<std::int32_t> real_rows(3 * layer.hidden);
  for (int i = 0; i < 3 * layer.hidden; ++i) real_rows[i] = i / layer.hidden * layer.width + i % layer.hidden;
  const Panels<T> shape = forward ? Panels<T>{nullptr, layer.hidden, 3 * layer.hidden}
                                  : Panels<T>{nullptr, 3 * layer.hidden, layer.width};

  // Weights that outgrow the second cache are read once for many sequences.
  const Index blocks = cached_blocks(shape);
  const int most = blocks == 1 ? 16 : blocks <= 16 ? 32 : Slice::most;
  const int threads = threads_for<T>(backend, shape.size() * layer.batch.tokens * layer.directions);
  const int together = threads / std::gcd(threads, layer.directions);
  const int slices = std::min(count, static_cast<int>(divide_up(count, most * together)) * together);

  const Index own_size = divide_up(count, slices) * SliceMemory<T>::stride_for(layer.width);
  const Index weights_size = layer.directions * shape.size();
  T* scratch = backend.scratch<T>(0, weights_size + backend.threads().size() * own_size).data();
  const auto weights = [&](int direction) {
    return Panels<T>{scratch + direction * shape.size(), shape.terms, shape.columns};
  };
  for (int direction = 0; direction < layer.directions; ++direction)
    pack_weights(backend, weights(direction), {layer.ways[direction].weights, layer.width, real_rows.data()},
                 forward);
  constexpr Index blocks_to_share = 3;
  const bool shares_steps = slices * layer.directions == 1 && blocks >= blocks_to_share && threads > 1;
  const auto run_all = [&] {
    run_jobs(backend, slices * layer.directions, threads > 1, [&](int job, int thread) {
      T* own = scratch + weights_size + thread * own_size;
      std::fill_n(own, own_size, T{0});
      work(Slice(layer.batch, job / slices, job % slices, slices),
           StepWeights<T>{weights(job / slices), shares_steps ? &backend : nullptr},
           SliceMemory<T>(own, layer.width));
    });
  };
  shares_steps ? backend.threads().hold(run_all) : run_all();
}

}  // namespace lockstep::ops::cpu
