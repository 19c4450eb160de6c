#include "cpu/kernels.hpp"
#include "ops/cp/contraction.hpp"

namespace lockstep::ops::cpu {
namespace {

/// Results that a job sums at once. They and a factor's row, repeated as far, stay in the nearest cache.
constexpr Index job_results = 1024;
constexpr Index job_terms = 32768;
constexpr Index short_row = 64;

template <class T>
void add_products(const T* __restrict in, const T* __restrict factor, Index count, double* __restrict sums) {
  for (Index i = 0; i < count; ++i) sums[i] += factor != nullptr ? in[i] * factor[i] : in[i];
}

/// With nothing to the right, the input and the factor have the same layout, and several terms make one
/// vector.
template <class T>
void fold_last(const Fold<T>& op, Index left, Run terms, double* sums, T* out) {
  const Index together = divide_up(short_row, op.width);
  std::fill_n(sums, together * op.width, 0);
  for (Index k = terms.begin; k < terms.end; k += together) {
    add_products(op.in + (left * op.sum.size + k) * op.width,
                 op.factor != nullptr ? op.factor + k * op.width : nullptr,
                 std::min(together, terms.end - k) * op.width, sums);
  }
  for (int c = 0; c < op.width; ++c) {
    for (Index k = 1; k < together; ++k) sums[c] += sums[k * op.width + c];
    out[c] = static_cast<T>(sums[c]);
  }
}

template <class T>
void fold_inner(const Fold<T>& op, Index left, Run terms, Run rights, double* sums, T* out) {
  const Index count = (rights.end - rights.begin) * op.width;
  const Index span = std::min(divide_up(2 * short_row, op.width) * op.width, count);
  T* repeated = reinterpret_cast<T*>(sums + count);
  std::fill_n(sums, count, 0);
  for (Index k = terms.begin; k < terms.end; ++k) {
    const T* in = op.in + ((left * op.sum.size + k) * op.right + rights.begin) * op.width;
    if (op.factor != nullptr) std::copy_n(op.factor + k * op.width, op.width, repeated);
    for (Index filled = op.width; op.factor != nullptr && filled < span; filled *= 2)
      std::copy_n(repeated, std::min(filled, span - filled), repeated + filled);
    for (Index at = 0; at < count; at += span)
      add_products(in + at, op.factor != nullptr ? repeated : nullptr, std::min(span, count - at), sums + at);
  }
  for (Index i = 0; i < count; ++i) out[i] = static_cast<T>(sums[i]);
}

}  // namespace

template <class T>
void execute(CpuBackend& backend, const Fold<T>& op) {
  if (op.gate.closed()) return;
  const Index item_rights = std::min(divide_up(job_results, op.width), op.right);
  const Index across = divide_up(op.right, item_rights);
  const Index item_terms = item_rights * op.width * divide_up(op.sum.size, op.sum.parts);
  backend.threads().run_pieces(op.sum.parts * op.left * across, divide_up(job_terms, item_terms),
                               [&](Index begin, Index end, int thread) {
                                 double* sums =
                                     backend.scratch<double>(thread, 2 * (job_results + op.width)).data();
                                 for (Index item = begin; item < end; ++item) {
                                   const Index left = item / across % op.left;
                                   const Run terms = op.sum.range(item / across / op.left);
                                   const Run rights{item % across * item_rights,
                                                    std::min((item % across + 1) * item_rights, op.right)};
                                   T* out = op.out + (item / across * op.right + rights.begin) * op.width;
                                   op.right == 1 ? fold_last(op, left, terms, sums, out)
                                                 : fold_inner(op, left, terms, rights, sums, out);
                                 }
                               });
}

template void execute(CpuBackend&, const Fold<float>&);
template void execute(CpuBackend&, const Fold<double>&);

}  // namespace lockstep::ops::cpu
