// Prediction. A block of rows goes through one tree at a time, so that the tree stays in the nearest cache.
#include "ops/gbdt/forest.hpp"

#include "cpu/kernels.hpp"

namespace lockstep::ops::cpu {
namespace {

constexpr int lanes = 8;  // rows in flight
constexpr Index most_block_rows = 256;
constexpr Index block_values = 16384;

/// value(i, column) reads row begin + i.
template <bool Categories, class Value>
void walk_block(const WalkForest& op, Index begin, Index rows, const Value& value) {
  const Forest forest = op.forest;
  std::array<double, most_block_rows> sums;
  for (int output = 0; output < forest.outputs; ++output) {
    sums.fill(forest.base_scores[output]);
    for (int tree = output; tree < forest.trees; tree += forest.outputs) {
      for (Index first = 0; first < rows; first += lanes) {
        std::array<std::uint32_t, lanes> at;
        at.fill(forest.roots[tree]);
        if (forest.columns > 0) {
          forest.descend<Categories, lanes>(
              at.data(), [&](int lane, std::uint32_t column) { return value(first + lane, column); });
        }
        for (int lane = 0; lane < lanes; ++lane) sums[first + lane] += forest.nodes[at[lane]].number;
      }
    }
    for (Index i = 0; i < rows; ++i) op.margins.at(begin + i, output) = sums[i];
  }
}

}  // namespace

void execute(CpuBackend& backend, const WalkForest& op) {
  const Index columns = op.forest.columns;
  const Index block_rows =
      std::clamp<Index>(block_values / std::max<Index>(columns, 1) / lanes * lanes, lanes, most_block_rows);
  // Copying a row's values pays unless the trees would read fewer than there are.
  const bool copies = columns <= Index{8} * op.forest.trees;
  backend.threads().run_pieces(op.x.count, block_rows, [&](Index begin, Index end, int thread) {
    const auto read = [&](Index i, Index column) { return op.value(std::min(begin + i, end - 1), column); };
    if (!copies) return walk_block<true>(op, begin, end - begin, read);
    double* values = backend.scratch<double>(thread, block_rows * columns).data();
    for (Index i = 0; i < divide_up(end - begin, lanes) * lanes; ++i) {
      for (Index column = 0; column < columns; ++column) values[column * block_rows + i] = read(i, column);
    }
    const auto copied = [=](Index i, Index column) { return values[column * block_rows + i]; };
    if (op.forest.sets != nullptr) return walk_block<true>(op, begin, end - begin, copied);
    walk_block<false>(op, begin, end - begin, copied);
  });
}

}  // namespace lockstep::ops::cpu
