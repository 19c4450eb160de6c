#include "gru/scoring.hpp"

#include "ops/gru.hpp"

namespace lockstep::gru {
namespace {

// A batch should fill a GPU several times over, and stay in a CPU's last cache.
constexpr Index gpu_batch_bytes = Index{1} << 30;
constexpr Index gpu_batch_rows = 8192;
constexpr Index cpu_batch_bytes = Index{64} << 20;
constexpr Index cpu_thread_rows = 48;
constexpr Index most_word_bytes = Index{256} << 20;

}  // namespace

template <class T>
Scoring<T>::Scoring(const Network<T>& network, const Scaling& target, Index most_rows)
    : network_(network),
      target_{target.centre, target.scale},
      feeder_(network.runtime()),
      spare_bytes_(network.runtime().free_memory() / 4),
      arena_(network.runtime()) {
  const BackendTraits& traits = network.runtime().traits();
  if (most_rows == 0) most_rows = traits.is_gpu ? gpu_batch_rows : cpu_thread_rows * traits.threads;
  const Index bytes =
      std::min(spare_bytes_, traits.is_gpu ? gpu_batch_bytes : cpu_batch_bytes * traits.threads);
  const Index widths = bytes / (network.layout().pooled_width() * Index{sizeof(T)});
  constexpr Index widths_for_a_row = 32;  // pooling's slices and the recurrence's workspace
  most_ = {std::clamp<Index>(widths / widths_for_a_row, 1, most_rows), widths / (ops::slot_count + 1)};
}

template <class T>
Index Scoring<T>::columns(Output output) const {
  const Layout& layout = network_.layout();
  return output == Output::pooled ? layout.directions * layout.hidden : layout.outputs;
}

template <class T>
void Scoring<T>::project_words(const Array<T>& vectors) {
  const Layout& layout = network_.layout();
  const int stride = layout.cell(0, 0).input.inputs;
  const Index words = vectors.size() / stride;
  const Index size = words * network_.slot_stride();
  if (size * layout.directions * Index{sizeof(T)} > std::min(most_word_bytes, spare_bytes_)) return;
  by_word_ = network_.runtime().template allocate<T>(size * layout.directions);
  network_.project(0, {vectors.data(), stride}, static_cast<int>(words),
                   {by_word_.data(), by_word_.data() + size});
}

template <class T>
void Scoring<T>::reserve(const Room& room) {
  if (room_.holds(room)) return;
  const Layout& layout = network_.layout();
  const Room wanted = std::exchange(room_, {}).with(room);
  arena_ = Arena{network_.runtime()};
  const bool projects = by_word_.size() == 0 || layout.layers > 1;
  for (int way = 0; way < layout.directions; ++way)
    arrays_.slots[way] = arena_.allocate<T>(projects ? wanted.tokens * network_.slot_stride() : 0);
  arrays_.states = arena_.allocate<T>(network_.keeps_states(0) ? wanted.tokens * layout.pooled_width() : 0);
  rows_ = network_.allocate_rows(arena_, wanted.rows);
  room_ = wanted;
}

template <class T>
void Scoring<T>::run_layers(const Batch& batch, const T* vectors) {
  const Layout& layout = network_.layout();
  ops::LayerRows<T> x{vectors, layout.cell(0, 0).input.inputs, batch.words};
  for (int layer = 0; layer < layout.layers; ++layer, x = {arrays_.states, layout.pooled_width()}) {
    if (layer == 0 && by_word_.size() > 0) {
      const std::array slots{by_word_.data(), by_word_.data() + by_word_.size() / layout.directions};
      network_.recur(layer, batch.sequences, {slots, {}, arrays_.states}, rows_, batch.words);
    } else {
      network_.project(layer, x, batch.sequences.tokens, arrays_.slots);
      network_.recur(layer, batch.sequences, arrays_, rows_);
    }
  }
}

template <class T>
void Scoring<T>::run(const Corpus& corpus, const T* vectors, Output output, double* results) {
  const Plan plan = plan_by_length(corpus, most_);
  reserve(plan.room());
  feeder_.feed(corpus, plan, [&](const Batch& batch) {
    run_layers(batch, vectors);
    ops::ScoreSequences<T> score{network_.readout(batch, arrays_.states, rows_), target_,
                                 output == Output::pooled ? network_.layout().hidden : 0,
                                 static_cast<int>(columns(output)), results};
    if (output == Output::margin) score.link = ops::Link::identity;
    network_.runtime().run(score);
    return true;
  });
}

template class Scoring<float>;
template class Scoring<double>;

}  // namespace lockstep::gru
