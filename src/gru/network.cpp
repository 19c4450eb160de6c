#include "gru/network.hpp"

#include "ops/gru.hpp"
#include "ops/nn.hpp"

namespace lockstep::gru {

template <class T>
Network<T>::Network(Runtime& runtime, const Model& model)
    : runtime_(runtime),
      layout_(model),
      parameters_(runtime.upload(layout_.pack<T>(model.weights))),
      pool_(static_cast<ops::Pool>(model.options.pooling)),
      link_(link_of(model)),
      exact_(model.options.precision != Precision::fast) {}

template <class T>
typename Network<T>::RowArrays Network<T>::allocate_rows(Arena& arena, Index rows) const {
  constexpr int team_threads = 512;
  constexpr int most_slices = 8;
  const bool on_gpu = runtime_.traits().is_gpu;
  const bool pools = pool_ != ops::Pool::last;
  const int width = layout_.pooled_width();
  const int slices = on_gpu && pools ? std::clamp(team_threads / width, 1, most_slices) : 1;
  const Index partials = pools ? rows * slices * width : 0;
  return {{pool_, width, slices, nullptr, arena.allocate<T>(rows * width), arena.allocate<T>(partials),
           arena.allocate<std::int32_t>(partials)},
          arena.allocate<T>(on_gpu ? ops::Recurrence<T>::workspace_size(rows, layout_.width) : 0)};
}

template <class T>
void Network<T>::project(int layer, const ops::LayerRows<T>& x, int tokens,
                         const std::array<T*, 2>& slots) const {
  ops::MultiplyLayers<T> products{ops::Flow::forward, exact_};
  for (int way = 0; way < layout_.directions; ++way)
    products.add(
        layout_.cell(layer, way).input.forward(parameters_.data(), x, tokens, slots[way], slot_stride()));
  runtime_.run(products);
}

template <class T>
ops::Recurrence<T> Network<T>::recurrence(int layer, const ops::Sequences& sequences,
                                          const LayerArrays<T>& arrays, const RowArrays& rows) const {
  ops::Recurrence<T> pass{sequences, layout_.hidden, layout_.width, layout_.directions,
                          {},        exact_,         rows.workspace};
  for (int way = 0; way < layout_.directions; ++way) {
    const nn::Dense& dense = layout_.cell(layer, way).recurrent;
    pass.ways[way] = {parameters_.data() + dense.weights, parameters_.data() + dense.bias, arrays.slots[way],
                      arrays.before[way]};
  }
  return pass;
}

template <class T>
void Network<T>::recur(int layer, const ops::Sequences& sequences, const LayerArrays<T>& arrays,
                       const RowArrays& rows, const std::int32_t* words) const {
  const bool keeps = keeps_states(layer);
  if (keeps && sequences.tokens == 0) return;
  runtime_.run(ops::RunForward<T>{recurrence(layer, sequences, arrays, rows), words,
                                  keeps ? arrays.states : nullptr, keeps ? nullptr : rows.pool.pooled});
}

template <class T>
ops::Readout<T> Network<T>::readout(const Batch& batch, const T* states, const RowArrays& rows) const {
  ops::StatePool<T> pool = rows.pool;
  pool.states = states;
  return {batch.sequences,
          batch.rows,
          pool,
          parameters_.data() + layout_.output.weights,
          parameters_.data() + layout_.output.bias,
          layout_.outputs,
          link_};
}

template class Network<float>;
template class Network<double>;

}  // namespace lockstep::gru
