// The sparse MTTKRP. Its time goes on fetching factor rows, so a segment's are all fetched together.
#include <hwy/highway.h>

#include "cpu/kernels.hpp"
#include "ops/cp/sparse.hpp"

namespace lockstep::ops::cpu {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Sums `Vectors` vectors of columns from `column` on. rows[entry][other mode] are the factors' rows.
template <int Vectors, class Tag, class T>
void sum_columns(Tag tag, const T* const* rows, int others, const T* values, Index entries, Index column,
                 T* out) {
  constexpr Index lanes = hn::MaxLanes(Tag());
  hn::Vec<Tag> sums[Vectors];
  for (auto& sum : sums) sum = hn::Zero(tag);
  for (Index entry = 0; entry < entries; ++entry, rows += others) {
    hn::Vec<Tag> products[Vectors];
    for (int v = 0; v < Vectors; ++v)
      products[v] = hn::Mul(hn::Set(tag, values[entry]), hn::LoadU(tag, rows[0] + column + v * lanes));
    for (int other = 1; other < others; ++other) {
      for (int v = 0; v < Vectors; ++v)
        products[v] = hn::Mul(products[v], hn::LoadU(tag, rows[other] + column + v * lanes));
    }
    for (int v = 0; v < Vectors; ++v) sums[v] = hn::Add(sums[v], products[v]);
  }
  for (int v = 0; v < Vectors; ++v) hn::StoreU(sums[v], tag, out + column + v * lanes);
}

/// Takes the widest vectors that fit the columns. The last overlaps those before it.
template <int Lanes, class T>
void sum_all_columns(const T* const* rows, int others, const T* values, Index entries, int width, T* out) {
  const hn::CappedTag<T, Lanes> tag;
  constexpr int lanes = hn::MaxLanes(tag);
  if constexpr (lanes > 1) {
    if (width < lanes) return sum_all_columns<lanes / 2>(rows, others, values, entries, width, out);
  }
  int column = 0;
  for (; column + 4 * lanes <= width; column += 4 * lanes)
    sum_columns<4>(tag, rows, others, values, entries, column, out);
  for (; column < width; column += lanes)
    sum_columns<1>(tag, rows, others, values, entries, std::min(column, width - lanes), out);
}

}  // namespace

template <class T>
void execute(CpuBackend& backend, const MultiplySegments<T>& op) {
  if (op.gate.closed()) return;
  constexpr Index job_segments = 32;
  const int others = op.factors.shape.order - 1;
  backend.threads().run_pieces(op.segments.count, job_segments, [&](Index begin, Index end, int thread) {
    const T** rows = backend.scratch<const T*>(thread, RowSegments::most_entries * others).data();
    for (Index segment = begin; segment < end; ++segment) {
      const Index first = op.segments.first_entries[segment];
      const Index entries = op.segments.first_entries[segment + 1] - first;
      for (int other = 0; other < others; ++other) {
        const int mode = other + (other >= op.mode ? 1 : 0);
        for (Index i = 0; i < entries; ++i) {
          rows[i * others + other] = op.factors.row(mode, op.coordinates.at(first + i, mode));
          __builtin_prefetch(rows[i * others + other]);
        }
      }
      sum_all_columns<16>(rows, others, op.values + first, entries, op.factors.width,
                          op.out + segment * op.factors.width);
    }
  });
}

template void execute(CpuBackend&, const MultiplySegments<float>&);
template void execute(CpuBackend&, const MultiplySegments<double>&);

}  // namespace lockstep::ops::cpu
