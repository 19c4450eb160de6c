#include "gru/backpropagation.hpp"

#include <numeric>

#include "ops/gru.hpp"
#include "ops/nn.hpp"

namespace lockstep::gru {

template <class T>
Backpropagation<T>::Backpropagation(const Network<T>& network, const Options& options, const T* vectors,
                                    const Labels& labels)
    : network_(network),
      runtime_(network.runtime()),
      layout_(network.layout()),
      options_(options),
      vectors_(vectors),
      labels_(runtime_.upload(labels.values)),
      weights_(runtime_.upload(labels.weights)),
      losses_(runtime_.zeros<double>(labels_.size())),
      arena_(runtime_) {}

template <class T>
void Backpropagation<T>::reserve(const Room& room) {
  if (room_.holds(room)) return;
  room_ = room_.with(room);
  arena_ = Arena{runtime_};
  const Index tokens = std::max<Index>(room_.tokens, 1);
  const Index inputs = layout_.cell(0, 0).input.inputs;
  const Index states = layout_.pooled_width();
  const Index word_slopes = options_.tune_vectors ? inputs : 0;
  const Index slopes = std::max(network_.keeps_states(0) ? states : 0, word_slopes);
  const Index dropped = options_.input_dropout > 0 ? inputs : 0;
  const Index by_layer = (ops::slot_count + 2) * states;
  runtime_.require_memory(tokens * (layout_.layers * by_layer + slopes + dropped + word_slopes) *
                          Index{sizeof(T)});

  layers_.assign(layout_.layers, {});
  for (int layer = 0; layer < layout_.layers; ++layer) {
    for (int way = 0; way < layout_.directions; ++way) {
      layers_[layer].slots[way] = arena_.allocate<T>(tokens * network_.slot_stride());
      layers_[layer].before[way] = arena_.allocate<T>(tokens * layout_.width);
    }
    layers_[layer].states = arena_.allocate<T>(network_.keeps_states(layer) ? tokens * states : 0);
  }
  rows_ = network_.allocate_rows(arena_, room_.rows);
  dropped_vectors_ = arena_.allocate<T>(tokens * dropped);
  margin_slopes_ = arena_.zeros<T>(room_.rows * layout_.output.outputs);
  pooled_slopes_ = arena_.allocate<T>(room_.rows * states);
  magnitudes_ = arena_.allocate<T>(room_.rows);
  token_slopes_ = arena_.allocate<T>(tokens * slopes);
  gradient_ = arena_.allocate<T>(layout_.size + tokens * word_slopes);
}

template <class T>
ops::Dropout Backpropagation<T>::dropout_of(int layer, Index step) const {
  return {layer == 0 ? options_.input_dropout : options_.dropout,
          ops::draw(options_.seed, ops::Purpose::dropout, step, layer)};
}

template <class T>
ops::LayerRows<T> Backpropagation<T>::inputs_of(int layer, const Batch& batch) const {
  const int stride = layout_.cell(layer, 0).input.inputs;
  if (layer > 0) return {layers_[layer - 1].states, stride};
  return dropped_vectors_ != nullptr ? ops::LayerRows<T>{dropped_vectors_, stride}
                                     : ops::LayerRows<T>{vectors_, stride, batch.words};
}

template <class T>
void Backpropagation<T>::run(const Batch& batch, Index step) {
  forward(batch, step);
  runtime_.run(ops::JudgeSequences<T>{network_.readout(batch, layers_.back().states, rows_), labels_.data(),
                                      weights_.data(), 1.0 / batch.sequences.count,
                                      dropout_of(layout_.layers, step), losses_.data(), margin_slopes_,
                                      pooled_slopes_, token_slopes_, magnitudes_});
  for (int layer = layout_.layers - 1; layer >= 0; --layer) backward(batch, step, layer);
  if (options_.tune_vectors) {
    runtime_.run(ops::SumWordSlopes<T>{
        batch.uses, {token_slopes_, layout_.cell(0, 0).input.inputs}, gradient_ + layout_.size});
  }
}

template <class T>
void Backpropagation<T>::forward(const Batch& batch, Index step) {
  const int tokens = batch.sequences.tokens;
  for (int layer = 0; layer < layout_.layers; ++layer) {
    const ops::LayerRows<T> x = inputs_of(layer, batch);
    if (layer == 0 && dropped_vectors_ != nullptr)
      runtime_.run(
          ops::DropRows<T>{{vectors_, x.stride, batch.words}, dropped_vectors_, tokens, dropout_of(0, step)});
    if (layer > 0 && options_.dropout > 0)
      runtime_.run(ops::DropRows<T>{x, layers_[layer - 1].states, tokens, dropout_of(layer, step)});
    network_.project(layer, x, tokens, layers_[layer].slots);
    network_.recur(layer, batch.sequences, layers_[layer], rows_);
  }
}

// Only dL/dh is sequential. The weights' gradients and the inputs' slopes are products over all the tokens.
template <class T>
void Backpropagation<T>::backward(const Batch& batch, Index step, int layer) {
  const int tokens = batch.sequences.tokens;
  const LayerArrays<T>& arrays = layers_[layer];
  const bool by_state = network_.keeps_states(layer);
  runtime_.run(ops::RunBackward<T>{network_.recurrence(layer, batch.sequences, arrays, rows_),
                                   by_state ? token_slopes_ : nullptr, by_state ? nullptr : pooled_slopes_,
                                   magnitudes_});

  const ops::LayerRows<T> x = inputs_of(layer, batch);
  const auto slopes_from = [&](int way, ops::Slot slot) {
    return ops::LayerRows<T>{arrays.slots[way] + slot * layout_.width, network_.slot_stride()};
  };
  ops::MultiplyLayers<T> gradients{ops::Flow::gradient, network_.exact(), rows_.workspace};
  for (int way = 0; way < layout_.directions; ++way) {
    const auto& [input, recurrent] = layout_.cell(layer, way);
    gradients.add(input.gradient(slopes_from(way, ops::slot_n), x, tokens, gradient_));
    gradients.add(recurrent.gradient(slopes_from(way, ops::slot_r), {arrays.before[way], layout_.width},
                                     tokens, gradient_));
  }
  if (layer + 1 == layout_.layers) {
    gradients.add(layout_.output.gradient<T>({margin_slopes_, layout_.output.outputs},
                                             {rows_.pool.pooled, layout_.pooled_width()},
                                             batch.sequences.count, gradient_));
  }
  runtime_.run(gradients);

  if (layer == 0 && !options_.tune_vectors) return;
  for (int way = 0; way < layout_.directions; ++way) {
    ops::MultiplyLayers<T> slopes{ops::Flow::backward, network_.exact()};
    slopes.add(layout_.cell(layer, way)
                   .input.backward(network_.parameters().data(), slopes_from(way, ops::slot_n), tokens,
                                   token_slopes_, way > 0));
    runtime_.run(slopes);
  }
  if (const ops::Dropout dropout = dropout_of(layer, step); dropout.threshold > 0)
    runtime_.run(ops::DropRows<T>{{token_slopes_, x.stride}, token_slopes_, tokens, dropout});
}

template <class T>
double Backpropagation<T>::summed_loss() const {
  const std::vector<double> losses = losses_.to_host();
  return std::accumulate(losses.begin(), losses.end(), 0.0);
}

template class Backpropagation<float>;
template class Backpropagation<double>;

}  // namespace lockstep::gru
