// Both kernels are plain loops over the shared formulas, arranged so that the compiler vectorises them.
#include "ops/gbdt/gradients.hpp"

#include <cstring>
#include <mutex>

#include "cpu/kernels.hpp"

namespace lockstep::ops::cpu {
namespace {

constexpr Index piece_rows = 4096;

/// Calls work(tree, begin, end, thread) on pieces of each tree's rows.
template <class Work>
void for_pieces(CpuBackend& backend, const Growth& growth, const Work& work) {
  const Index pieces = divide_up(growth.data.rows, piece_rows);
  backend.threads().run(growth.trees * pieces, [&](Index job, int thread) {
    const Index begin = job % pieces * piece_rows;
    work(static_cast<int>(job / pieces), begin, std::min(begin + piece_rows, growth.data.rows), thread);
  });
}

/// Returns the largest exponents.
template <Link Objective>
std::array<std::int32_t, 2> compute(const ComputeGradients op, int tree, Index begin, Index end) {
  Gradient* __restrict out = op.growth.gradients + tree * op.growth.data.rows;
  const int output = op.growth.first_output + tree;
  for (Index row = begin; row < end; ++row) {
    const Gradient value = op.gradient<Objective>(row, output);
    out[row].gradient = value.gradient;
    out[row].hessian = value.hessian;
  }
  if (op.targets.weights != nullptr) {
    for (Index row = begin; row < end; ++row)
      out[row] = ComputeGradients::weighted(out[row], op.targets.weights[row]);
  }
  std::int32_t gradient = 0;
  std::int32_t hessian = 0;
  for (Index row = begin; row < end; ++row) {
    gradient = std::max(gradient, Magnitudes::exponent(out[row].gradient));
    hessian = std::max(hessian, Magnitudes::exponent(out[row].hessian));
  }
  return {gradient, hessian};
}

/// Rounds rows [begin, begin + count) into `records`, marking those that do not fit. Returns how many do not.
int round_narrow(const Rounding rounding, const Gradient* __restrict gradients, std::uint32_t begin,
                 int count, Record* __restrict records, Remainder* __restrict remainders) {
  int escapes = 0;
  for (int i = 0; i < count; ++i) {
    const Gradient value{gradients[i].gradient, gradients[i].hessian};
    const bool fits = rounding.fits(value);
    const Gradient safe{fits ? value.gradient : 0, fits ? value.hessian : 0};
    const RoundedRow rounded = rounding.round<std::int32_t>(safe, begin + i);
    // Whole words, since the vectoriser gives up on stores of mixed widths.
    const std::uint32_t low = static_cast<std::uint16_t>(fits ? rounded.sums.gradient : escape_code);
    const std::array<std::uint32_t, 2> record{begin + i,
                                              low | static_cast<std::uint32_t>(rounded.sums.hessian) << 16};
    std::memcpy(&records[i].row, &record[0], 4);
    std::memcpy(&records[i].gradient, &record[1], 4);
    remainders[i].gradient = rounded.remainder.gradient;
    remainders[i].hessian = rounded.remainder.hessian;
    escapes += fits ? 0 : 1;
  }
  return escapes;
}

/// Drops the records of rows that take no part, and returns how many stay.
int drop_unsampled(const RoundGradients& op, const TreeState& state, Record* records, Remainder* remainders,
                   int count) {
  int kept = 0;
  for (int i = 0; i < count; ++i) {
    const bool takes = op.takes(state, records[i].row);
    records[kept] = records[i];
    remainders[i] = takes ? remainders[i] : Remainder{};
    kept += takes ? 1 : 0;
  }
  return kept;
}

}  // namespace

void execute(CpuBackend& backend, const ComputeGradients& op) {
  std::mutex mutex;
  op.with_link([&]<Link Objective>() {
    for_pieces(backend, op.growth, [&](int tree, Index begin, Index end, int) {
      const auto largest = compute<Objective>(op, tree, begin, end);
      const std::lock_guard lock(mutex);
      std::int32_t* so_far = op.magnitudes_of(tree).largest;
      for (int i = 0; i < 2; ++i) so_far[i] = std::max(so_far[i], largest[i]);
    });
  });
  const Index rows = op.growth.data.rows;
  const Index first = (op.sample_stride - op.first_row % op.sample_stride) % op.sample_stride;
  backend.threads().run(op.growth.trees, [&](Index tree, int) {
    const Magnitudes magnitudes = op.magnitudes_of(static_cast<int>(tree));
    for (Index row = first; row < rows; row += op.sample_stride) {
      for (const int at : Magnitudes::places(op.growth.gradients[tree * rows + row])) ++magnitudes.counts[at];
    }
  });
}

void execute(CpuBackend& backend, const RoundGradients& op) {
  const Growth& growth = op.growth;
  for_pieces(backend, growth, [&](int tree, Index begin, Index end, int thread) {
    const TreeState& state = growth.states[tree];
    Remainder* remainders = growth.remainders + tree * growth.data.rows;
    Record* records =
        op.all_rows ? growth.records(tree, 0) + begin : backend.scratch<Record>(thread, piece_rows).data();
    auto count = static_cast<int>(end - begin);
    const int escapes = round_narrow(state.rounding, growth.gradients + tree * growth.data.rows + begin,
                                     static_cast<std::uint32_t>(begin), count, records, remainders + begin);
    if (!op.all_rows) count = drop_unsampled(op, state, records, remainders + begin, count);

    std::int32_t gradient = 0;
    std::int32_t hessian = 0;
    for (int i = 0; i < count; ++i) {
      const auto both = static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(records[i]) >> 32);
      gradient += static_cast<std::int16_t>(both);
      hessian += static_cast<std::int32_t>(both >> 16);
    }
    Sums sums{gradient, hessian, count};
    for (int i = 0; escapes > 0 && i < count; ++i) {
      if (records[i].gradient != escape_code) continue;
      const RoundedRow full = growth.escaped(tree, records[i].row);
      sums = sums + full.sums - Sums{escape_code, 0, 1};
      remainders[records[i].row] = full.remainder;
    }
    op.add_to_root(tree, sums);
    const Index first = op.reserve(tree, count);
    if (!op.all_rows) std::copy_n(records, count, growth.records(tree, 0) + first);
  });
}

}  // namespace lockstep::ops::cpu
