// Sending rows down branches: one level for the records of a step, and all the way for a finished tree.
#include "cpu/gbdt/divide.hpp"

#include <numeric>

#include "cpu/kernels.hpp"
#include "ops/gbdt/leaves.hpp"

namespace lockstep::cpu {
namespace {

using namespace ops;

// A piece, and the columns that it reads, stay in the second-level cache.
constexpr Index piece_records = 8192;
constexpr Index piece_rows = 16384;

struct Piece {
  int task;
  Index begin;
};

/// Rows of one piece, as offsets from its first, that have reached a node.
struct Arrival {
  std::int32_t node;
  std::uint16_t* offsets;
  Index count;
};

void settle(const FindLeaves& op, int tree, Index first_row, std::uint32_t leaf, const std::uint16_t* offsets,
            Index count) {
  const Index first = tree * op.data.rows + first_row;
  for (Index i = 0; i < count; ++i) op.leaves[first + offsets[i]] = leaf;
  if (op.remainder_sums == nullptr) return;
  Bin sum{};
  for (Index i = 0; i < count; ++i) {
    const Remainder remainder = op.growth.remainders[first + offsets[i]];
    sum.gradient += remainder.gradient;
    sum.hessian += remainder.hessian;
  }
  Bin& total = op.remainder_sums[2 * op.growth.node_index(tree, 0) + leaf];
  atomic_add(&total.gradient, sum.gradient);
  atomic_add(&total.hessian, sum.hessian);
}

}  // namespace

void partition_records(CpuBackend& backend, const Growth& growth) {
  std::vector<Piece> pieces;
  for (int task = 0; task < growth.all_tasks(); ++task) {
    for (Index begin = 0; begin < growth.tasks[task].records; begin += piece_records)
      pieces.push_back({task, begin});
  }
  backend.threads().run(std::ssize(pieces), [&](Index job, int thread) {
    const auto [index, begin] = pieces[job];
    Task& task = growth.tasks[index];
    const int tree = index / growth.task_capacity;
    const Index count = std::min(piece_records, task.records - begin);
    Record* left = backend.scratch<Record>(thread, 2 * piece_records).data();
    Record* right = left + piece_records;
    const Index lefts = divide(
        growth.data, growth.branches[growth.node_index(tree, task.node)], growth.set(tree, task.node),
        growth.records(tree, task.depth - 1) + task.first_record + begin, count,
        [](const Record& record) { return record.row; }, left, right);
    const auto [left_start, right_start] = task.reserve(lefts, count - lefts);
    std::copy_n(left, lefts, growth.records(tree, task.depth) + left_start);
    std::copy_n(right, count - lefts, growth.records(tree, task.depth) + right_start);
  });
}

// Dividing a piece of rows again and again costs a third of walking each row down, whose loads wait on each
// other.
void execute(CpuBackend& backend, const FindLeaves& op) {
  const Index pieces = divide_up(op.data.rows, piece_rows);
  backend.threads().run(op.growth.trees * pieces, [&](Index job, int thread) {
    const auto tree = static_cast<int>(job / pieces);
    const Index first_row = job % pieces * piece_rows;
    const Index rows = std::min(piece_rows, op.data.rows - first_row);
    const Branch* branches = op.growth.branches + op.growth.node_index(tree, 0);
    std::uint16_t* all = backend.scratch<std::uint16_t>(thread, 2 * piece_rows).data();
    std::uint16_t* right = all + piece_rows;
    std::iota(all, all + rows, 0);
    if (branches[0].feature == none) return settle(op, tree, first_row, 0, all, rows);

    for (std::vector<Arrival> stack{{0, all, rows}}; !stack.empty();) {
      const auto [node, offsets, count] = stack.back();
      stack.pop_back();
      const Index lefts = divide(
          op.data, branches[node], op.growth.set(tree, node), offsets, count,
          [first_row](std::uint16_t offset) { return first_row + offset; }, offsets, right);
      std::copy_n(right, count - lefts, offsets + lefts);
      for (int side = 0; side < 2; ++side) {
        const Arrival next{branches[node].child[side], offsets + side * lefts,
                           side == 0 ? lefts : count - lefts};
        if (next.count == 0) continue;
        if (next.node == none) {
          settle(op, tree, first_row, 2 * node + side, next.offsets, next.count);
        } else {
          stack.push_back(next);
        }
      }
    }
  });
}

}  // namespace lockstep::cpu
