#include "cpu/nn/gradient.hpp"
#include "cpu/nn/kernels.hpp"

namespace lockstep::ops::cpu {
namespace {

template <class T>
void leak_row(const LayerProduct<T>& product, int row) {
  if (product.signs == nullptr) return;
  const hn::CappedTag<T, width_step> tag;
  const Index first = Index{row} * product.stride;
  for (Index at = first; at < first + product.columns; at += hn::MaxLanes(tag)) {
    const auto value = hn::LoadU(tag, product.c + at);
    const auto passes = hn::LoadU(tag, product.signs + at) > hn::Zero(tag);
    hn::StoreU(hn::IfThenElse(passes, value, value * hn::Set(tag, static_cast<T>(leak))), tag,
               product.c + at);
  }
}

/// The weights are packed once. A job takes some distinct rows through them, and copies those that repeat.
template <class T>
void apply_weights(CpuBackend& backend, const LayerProduct<T>& product, Flow flow) {
  constexpr int most_rows = 256;
  Panels<T> weights{nullptr, product.terms, product.columns};
  weights.data = backend.scratch<T>(0, weights.size()).data();
  pack_weights(backend, weights, product.b, flow == Flow::forward);
  const DistinctRows<T> inputs(product.a, product.rows);
  const auto c_at = [&](int place) { return product.c + Index{place} * product.stride; };
  const int threads = threads_for<T>(backend, inputs.count() * weights.size());
  const int piece =
      piece_size(inputs.count(), divide_up(inputs.count(), most_rows * threads) * threads, tile_height);
  run_jobs(backend, divide_up(inputs.count(), piece), threads > 1, [&](int job, int) {
    const int first = job * piece;
    const int rows = std::min(piece, inputs.count() - first);
    const auto row_of = [&](int i) {
      T* c = c_at(inputs.first_place(first + i));
      return ProductRow<T>{inputs.row(first + i), c,
                           flow == Flow::forward ? product.bias
                           : product.adds        ? c
                                                 : nullptr};
    };
    // While a tile runs, its part of c is fetched, and a part of the next rows of a.
    multiply(rows, row_of, 1, weights, [&](int row, auto strip, int column, int columns) {
      for (const ProductRow<T>& own : strip) fetch(own.c + column, columns);
      for (int i = row + tile_height; column < product.terms && i < std::min(row + 2 * tile_height, rows);
           ++i)
        fetch(inputs.row(first + i) + column, std::min(columns, product.terms - column));
    });
    for (int i = first; i < first + rows; ++i) {
      const int source = inputs.first_place(i);
      for (int place = inputs.next_place(source); place >= 0; place = inputs.next_place(place)) {
        std::copy_n(c_at(source), product.columns, c_at(place));
        leak_row(product, place);
      }
      leak_row(product, source);
    }
  });
}

}  // namespace

template <class T>
void execute(CpuBackend& backend, const MultiplyLayers<T>& op) {
  for (const LayerProduct<T>& product : std::span(op.products).first(op.count)) {
    if (product.rows == 0) continue;
    op.flow == Flow::gradient ? LayerGradient<T>(backend, product).run()
                              : apply_weights(backend, product, op.flow);
  }
}

template void execute(CpuBackend&, const MultiplyLayers<float>&);
template void execute(CpuBackend&, const MultiplyLayers<double>&);

}  // namespace lockstep::ops::cpu
