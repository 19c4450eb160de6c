#pragma once

#include "gru/batches.hpp"
#include "gru/layout.hpp"
#include "nn/precision.hpp"
#include "ops/gru/readout.hpp"

namespace lockstep::gru {

inline ops::Link link_of(const Model& model) {
  return !model.schema.target.categorical ? ops::Link::identity
         : model.outputs() > 1            ? ops::Link::softmax
                                          : ops::Link::sigmoid;
}

/// The arrays that one layer's pass fills.
template <class T>
struct LayerArrays {
  std::array<T*, 2> slots{};
  std::array<T*, 2> before{};
  T* states = nullptr;
};

/// A model's weights in the backend's memory, and the steps that scoring and training share.
template <class T>
class Network {
 public:
  Network(Runtime& runtime, const Model& model);

  [[nodiscard]] Runtime& runtime() const { return runtime_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const Array<T>& parameters() const { return parameters_; }
  [[nodiscard]] bool exact() const { return exact_; }
  [[nodiscard]] int slot_stride() const { return ops::slot_count * layout_.width; }
  /// Whether anything reads the layer's states, besides the last.
  [[nodiscard]] bool keeps_states(int layer) const {
    return layer + 1 < layout_.layers || pool_ != ops::Pool::last;
  }

  /// The arrays that a pass over `rows` sequences needs whatever their lengths.
  struct RowArrays {
    ops::StatePool<T> pool;
    T* workspace;
  };
  [[nodiscard]] RowArrays allocate_rows(Arena& arena, Index rows) const;

  /// a = W x + b_i, for all the tokens at once.
  void project(int layer, const ops::LayerRows<T>& x, int tokens, const std::array<T*, 2>& slots) const;
  /// Runs the layer over slots that hold their projections: by token, or by `words`.
  void recur(int layer, const ops::Sequences& sequences, const LayerArrays<T>& arrays, const RowArrays& rows,
             const std::int32_t* words = nullptr) const;

  [[nodiscard]] ops::Recurrence<T> recurrence(int layer, const ops::Sequences& sequences,
                                              const LayerArrays<T>& arrays, const RowArrays& rows) const;
  [[nodiscard]] ops::Readout<T> readout(const Batch& batch, const T* states, const RowArrays& rows) const;

 private:
  Runtime& runtime_;
  Layout layout_;
  Array<T> parameters_;
  ops::Pool pool_;
  ops::Link link_;
  bool exact_;
};

}  // namespace lockstep::gru
