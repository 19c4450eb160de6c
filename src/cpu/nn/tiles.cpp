#include "cpu/nn/tiles.hpp"

#include <array>
#include <utility>

#if HWY_ARCH_X86
#include <pmmintrin.h>
#endif

namespace lockstep::ops::cpu {
namespace {

template <class T, int Rows, int Vectors>
void multiply_tile(const ProductRow<T>* rows, Index step, const Panels<T>& right, int column) {
  const hn::ScalableTag<T> tag;
  using Vector = hn::Vec<decltype(tag)>;
  Vector sums[Rows][Vectors];
  const auto for_each_sum = [&](const auto& f) HWY_ATTR {
    LOCKSTEP_UNROLL
    for (int i = 0; i < Rows; ++i) {
      LOCKSTEP_UNROLL
      for (int v = 0; v < Vectors; ++v) f(sums[i][v], i, v);
    }
  };
  for_each_sum([&](Vector& sum, int, int) HWY_ATTR { sum = hn::Zero(tag); });
  const Index panel_size = right.panel_size();
  const T* const end = right.data + panel_size;
  Index at = 0;
#pragma GCC unroll 2
  for (const T* term = right.data; term != end; term += Panels<T>::width, at += step) {
    for_each_sum([&](Vector& sum, int i, int v) HWY_ATTR {
      const T* values = term + v / panel_vectors * panel_size + v % panel_vectors * lanes<T>;
      sum = hn::MulAdd(hn::Set(tag, rows[i].a[at]), hn::Load(tag, values), sum);
    });
  }
  // Only a vector that is wider than the padding can reach past the end of a row.
  const auto is_last = [](int v) { return lanes<T> > width_step && v == Vectors - 1; };
  const auto inside = hn::FirstN(tag, padded_width(right.columns) - (Vectors - 1) * lanes<T>);
  if (rows[0].start != nullptr) {
    for_each_sum([&](Vector& sum, int i, int v) HWY_ATTR {
      const T* start = rows[i].start + column + v * lanes<T>;
      sum = hn::Add(sum, is_last(v) ? hn::MaskedLoad(inside, tag, start) : hn::LoadU(tag, start));
    });
  }
  T* c = nullptr;
  for_each_sum([&](Vector& sum, int i, int v) HWY_ATTR {
    c = v == 0 ? rows[i].c + column : c + lanes<T>;
    is_last(v) ? hn::BlendedStore(sum, inside, tag, c) : hn::StoreU(sum, tag, c);
  });
}

constexpr int most_vectors = tile_vectors(1);

template <class T, int... Shape>
constexpr std::array<TileKernel<T>, sizeof...(Shape)> list_kernels(std::integer_sequence<int, Shape...>) {
  return {multiply_tile<T, Shape / most_vectors + 1,
                        std::min(Shape % most_vectors + 1, tile_vectors(Shape / most_vectors + 1))>...};
}

}  // namespace

template <class T>
TileKernel<T> tile_kernel(int rows, int vectors) {
  static constexpr auto kernels =
      list_kernels<T>(std::make_integer_sequence<int, tile_height * most_vectors>());
  return kernels[(rows - 1) * most_vectors + vectors - 1];
}

template TileKernel<float> tile_kernel(int, int);
template TileKernel<double> tile_kernel(int, int);

#if HWY_ARCH_X86
FlushedSubnormals::FlushedSubnormals() : saved_(_mm_getcsr()) {
  _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
}
FlushedSubnormals::~FlushedSubnormals() { _mm_setcsr(saved_); }
#else
FlushedSubnormals::FlushedSubnormals() = default;
FlushedSubnormals::~FlushedSubnormals() = default;
#endif

}  // namespace lockstep::ops::cpu
