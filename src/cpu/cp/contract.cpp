// A pass over the tensor. BLAS would first pack the tensor, which for so few columns costs as much as the
// product. Here a block of results stays in registers, with the columns along the vectors, and each entry of
// the tensor is broadcast straight from where it lies. So one kernel serves every mode and any sides.
#include <hwy/highway.h>

#include "cpu/kernels.hpp"
#include "ops/cp/contraction.hpp"

namespace lockstep::ops::cpu {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
constexpr int lanes = hn::MaxLanes(hn::ScalableTag<T>());
/// Registers for sums, of 32 or of 16.
constexpr int accumulators = HWY_TARGET <= HWY_AVX3 ? 24 : 12;
constexpr int most_vectors = HWY_TARGET <= HWY_AVX3 ? 4 : 3;
/// Any number of rows in a block divides this.
constexpr int row_multiple = 24;

// Terms summed before the results go back to memory. Where rows are neighbours, each term is a stream of its
// own for the prefetcher. Where terms are, they must only leave their factors in the nearest caches.
constexpr Index terms_of_neighbouring_rows = 32;
constexpr Index neighbouring_terms = 512;

template <class T>
struct Panel {
  const T* const* rows;  ///< Each row's first term.
  Index offset;
  Index term_stride;
  Index terms;
  Index ahead;  ///< What to prefetch, from the entry being read.
  const T* packed;
  Index packed_stride;
  T* sums;
};

/// With `Neighbours`, the rows follow each other in memory, so that one pointer serves them all.
template <int Rows, int Vectors, bool Neighbours, Reading How, class T>
inline void multiply(const Panel<T>& panel, Index first_row, Index first_column) {
  const hn::ScalableTag<T> tag;
  hn::Vec<decltype(tag)> sums[Rows][Vectors];
  const T* rows[Rows];
  LOCKSTEP_UNROLL
  for (int i = 0; i < Rows; ++i) {
    rows[i] = (Neighbours ? panel.rows[first_row] + i : panel.rows[first_row + i]) + panel.offset;
    for (auto& sum : sums[i]) sum = hn::Zero(tag);
  }
  const T* packed = panel.packed + first_column;
  const auto add_term = [&](Index at) HWY_ATTR {
    hn::Vec<decltype(tag)> factors[Vectors];
    LOCKSTEP_UNROLL
    for (int v = 0; v < Vectors; ++v) factors[v] = hn::LoadU(tag, packed + Index{v} * lanes<T>);
    LOCKSTEP_UNROLL
    for (int i = 0; i < Rows; ++i) {
      auto entry = hn::Set(tag, rows[i][at]);
      if (How != Reading::plain)
        entry = hn::IfThenElseZero(hn::Eq(entry, entry),
                                   How == Reading::zero_if_missing ? entry : hn::Set(tag, 1));
      LOCKSTEP_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[i][v] = hn::MulAdd(entry, factors[v], sums[i][v]);
    }
    packed += panel.packed_stride;
  };
  const Index stride = panel.term_stride;
  const Index end = panel.terms * stride;
  if constexpr (Neighbours) {
    for (Index at = 0; at != end; at += stride) {
      __builtin_prefetch(rows[0] + at + panel.ahead);
      add_term(at);
    }
  } else {
    // Each row is prefetched about once a cache line, outside the loop that multiplies.
    const Index run = stride == 1 ? 64 / sizeof(T) : Rows * stride;
    for (Index at = 0; at != end;) {
      for (const T* row : rows) __builtin_prefetch(row + at + panel.ahead);
      for (const Index stop = std::min(at + run, end); at != stop; at += stride) add_term(at);
    }
  }
  LOCKSTEP_UNROLL
  for (int i = 0; i < Rows; ++i) {
    LOCKSTEP_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      T* out = panel.sums + (first_row + i) * panel.packed_stride + first_column + Index{v} * lanes<T>;
      hn::StoreU(hn::Add(hn::LoadU(tag, out), sums[i][v]), tag, out);
    }
  }
}

template <int Vectors, Reading How, class T>
void multiply_rows(const Panel<T> panel, Index first_row, Index first_column) {
  constexpr int rows = std::min(accumulators / Vectors, 12);
  for (Index i = first_row; i < first_row + row_multiple; i += rows) {
    // Past the last row its pointer repeats, which could make up for a jump among those before.
    const T* const* last = panel.rows + i + rows - 1;
    if (panel.term_stride > 1 && *last - panel.rows[i] == rows - 1 && *last != last[-1]) {
      multiply<rows, Vectors, true, How>(panel, i, first_column);
    } else {
      multiply<rows, Vectors, false, How>(panel, i, first_column);
    }
  }
}

template <Reading How, class T>
void multiply_panel(const Panel<T>& panel, Index rows) {
  const Index vectors = panel.packed_stride / lanes<T>;
  const Index groups = divide_up(vectors, most_vectors);
  for (Index row = 0; row < rows; row += row_multiple) {
    for (Index group = 0; group < groups; ++group) {
      const Index first = vectors * group / groups;
      static constexpr std::array by_vectors{multiply_rows<1, How, T>, multiply_rows<2, How, T>,
                                             multiply_rows<3, How, T>, multiply_rows<most_vectors, How, T>};
      by_vectors.at(vectors * (group + 1) / groups - first - 1)(panel, row, first * lanes<T>);
    }
  }
}

/// A single column would leave all lanes but one idle, so here the vectors lie along the tensor's entries.
template <class T>
bool is_narrow(const Contract<T>& op) {
  const Blocking& blocking = op.blocking;
  return op.factors.width == 1 && op.reading == Reading::plain && blocking.outer == 1 &&
         (blocking.right > 1 ? blocking.right : blocking.inner) >= 16;
}

template <class T>
void contract_narrow(const Contract<T>& op, Index part, Index begin, Index end) {
  const hn::ScalableTag<T> tag;
  const Blocking& blocking = op.blocking;
  const auto [first_term, end_term] = op.sum.range(part);
  T* out = op.out + part * blocking.kept();
  for (Index p = begin; p < end;) {
    const T* x = op.x + blocking.kept_offset(p);
    const Index count = std::min(end - p, blocking.right - p % blocking.right);
    if (blocking.right == 1) {
      auto sums = hn::Zero(tag);
      Index k = first_term;
      for (; k + lanes<T> <= end_term; k += lanes<T>)
        sums = hn::MulAdd(hn::LoadU(tag, x + k), hn::LoadU(tag, op.packed + k), sums);
      T sum = hn::GetLane(hn::SumOfLanes(tag, sums));
      for (; k < end_term; ++k) sum += x[k] * op.packed[k];
      out[p] = sum;
    } else {
      T* __restrict sums = out + p;
      std::fill_n(sums, count, 0);
      for (Index k = first_term; k < end_term; ++k) {
        const T factor = op.packed[k];
        for (Index i = 0; i < count; ++i) sums[i] += x[k * blocking.right + i] * factor;
      }
    }
    p += count;
  }
}

/// Results [begin, end) of one part.
template <class T>
void contract_rows(const Contract<T>& op, Index stride, Index part, Index begin, Index end,
                   std::span<std::byte> memory) {
  const Blocking& blocking = op.blocking;
  const Index rows = divide_up(end - begin, row_multiple) * row_multiple;
  auto* sums = reinterpret_cast<T*>(memory.data());
  auto* starts = reinterpret_cast<const T**>(memory.data() + rows * stride * sizeof(T));
  std::fill_n(sums, rows * stride, 0);
  for (Index i = 0, along = blocking.right; i < rows; ++i, ++along) {
    if (begin + i >= end || along == blocking.right) {
      const Index p = std::min(begin + i, end - 1);
      starts[i] = op.x + blocking.kept_offset(p);
      along = p % blocking.right;
    } else {
      starts[i] = starts[i - 1] + 1;
    }
  }
  const bool rows_neighbour = blocking.right * sizeof(T) >= 256;
  const Index ahead = rows_neighbour ? 128 / sizeof(T) : 12 * blocking.inner * blocking.right;
  const auto [first_term, end_term] = op.sum.range(part);
  for (Index k = first_term; k < end_term;) {
    const Index terms = std::min({rows_neighbour ? terms_of_neighbouring_rows : neighbouring_terms,
                                  end_term - k, blocking.inner - k % blocking.inner});
    const Panel<T> panel{starts, blocking.summed_offset(k), blocking.right, terms,
                         ahead,  op.packed + k * stride,    stride,         sums};
    if (op.reading == Reading::plain) multiply_panel<Reading::plain>(panel, rows);
    if (op.reading == Reading::zero_if_missing) multiply_panel<Reading::zero_if_missing>(panel, rows);
    if (op.reading == Reading::one_if_observed) multiply_panel<Reading::one_if_observed>(panel, rows);
    k += terms;
  }
  T* out = op.out + (part * blocking.kept() + begin) * op.factors.width + op.first_column;
  for (Index i = 0; i < end - begin; ++i) {
    for (int c = 0; c < op.columns; ++c) out[i * op.factors.width + c] = sums[i * stride + c];
  }
}

}  // namespace

template <class T>
void execute(CpuBackend& backend, const Contract<T>& op) {
  if (op.gate.closed()) return;
  const Index stride = is_narrow(op) ? 1 : divide_up(op.columns, lanes<T>) * lanes<T>;
  backend.threads().run_pieces(
      op.blocking.summed(), divide_up(8192, stride), [&](Index begin, Index end, int) {
        for (Index k = begin; k < end; ++k) {
          for (int c = 0; c < stride; ++c)
            op.packed[k * stride + c] =
                c < op.columns ? op.factors.khatri_rao(op.modes, k, op.first_column + c) : 0;
        }
      });
  // A job's sums stay in the second-level cache. How rows are shared out changes no sum.
  constexpr Index sum_bytes = 96 << 10;
  const Index kept = op.blocking.kept();
  const Index cached_rows = sum_bytes / (std::max<Index>(stride, 4) * Index{sizeof(T)});
  const Index even_rows = divide_up(kept * op.sum.parts, Index{2} * backend.threads().size());
  constexpr Index least_job_products = 1 << 20;
  const Index least_rows = least_job_products * op.sum.parts / (op.sum.size * stride);
  const Index job_rows =
      std::max<Index>(1, std::min(std::max(even_rows, least_rows), cached_rows) / row_multiple) *
      row_multiple;
  const Index jobs = divide_up(kept, job_rows);
  backend.threads().run(jobs * op.sum.parts, [&](Index job, int thread) {
    const Index begin = job % jobs * job_rows;
    if (is_narrow(op)) return contract_narrow(op, job / jobs, begin, std::min(begin + job_rows, kept));
    contract_rows(op, stride, job / jobs, begin, std::min(begin + job_rows, kept),
                  backend.scratch<std::byte>(thread, job_rows * (stride * sizeof(T) + sizeof(T*))));
  });
}

template void execute(CpuBackend&, const Contract<float>&);
template void execute(CpuBackend&, const Contract<double>&);

}  // namespace lockstep::ops::cpu
