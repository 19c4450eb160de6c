// Sending rows down branches: one level for the records of a step, and all the way for a finished tree.
#include "cpu/gbdt/divide.hpp"

#include <hwy/highway.h>

#include <cstring>
#include <numeric>

#include "cpu/kernels.hpp"
#include "ops/gbdt/leaves.hpp"

namespace lockstep::ops::cpu {
namespace {

// A piece, and the columns that it reads, stay in the second-level cache.
constexpr Index piece_records = 8192;
constexpr Index most_piece_rows = 16384;
constexpr Index least_piece_rows = 2048;

/// A vector's store may run this many items past those that count.
constexpr Index divide_slack = 16;

/// For each mask, the lanes that it sets, in order. Highway 1.0's Compress has such a table, but GCC builds
/// that one anew on the stack at every call.
template <class Item, int Lanes>
constexpr auto set_lanes = [] {
  std::array<std::array<Item, Lanes>, 1 << Lanes> table{};
  for (int mask = 0; mask < 1 << Lanes; ++mask) {
    for (int lane = 0, found = 0; lane < Lanes; ++lane) {
      if ((mask >> lane & 1) != 0) table[mask][found++] = lane;
    }
  }
  return table;
}();

/// Copies each item, whose low 32 bits are a row, to `left` or `right`, and returns how many went left.
/// `left` may be `items`. The sides of a batch are found first, so that no load waits on a store's address.
template <class Item, class SendsRight>
Index divide_by(const SendsRight& sends_right, const Item* items, Index count, Item* left, Item* right) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr Index batch = 256;
  constexpr hn::CappedTag<Item, 32 / sizeof(Item)> tag;
  constexpr int lanes = hn::MaxLanes(tag);
  alignas(64) std::array<Item, batch> sides;
  Index rights = 0;
  for (Index first = 0; first < count; first += batch) {
    const Index size = std::min(batch, count - first);
#pragma GCC unroll 4
    for (Index i = 0; i < size; ++i) {
      std::uint32_t row = 0;
      std::memcpy(&row, items + first + i, sizeof row);
      sides[i] = sends_right(row) ? 1 : 0;
    }
    Index i = 0;
    for (; i + lanes <= size; i += lanes) {
      const auto vector = hn::LoadU(tag, items + first + i);
      const auto store = [&](int mask, Item* out) {
        hn::StoreU(
            hn::TableLookupLanes(vector, hn::SetTableIndices(tag, set_lanes<Item, lanes>[mask].data())), tag,
            out);
      };
      std::array<std::uint8_t, 8> left_bits{};
      hn::StoreMaskBits(tag, hn::Eq(hn::Load(tag, sides.data() + i), hn::Zero(tag)), left_bits.data());
      store(left_bits[0], left + (first + i - rights));
      store(left_bits[0] ^ ((1 << lanes) - 1), right + rights);
      rights += lanes - std::popcount(left_bits[0]);
    }
    for (; i < size; ++i) {
      Item item = 0;
      std::memcpy(&item, items + first + i, sizeof item);
      left[first + i - rights] = right[rights] = item;
      rights += static_cast<Index>(sides[i]);
    }
  }
  return count - rights;
}

/// Picks the quickest way to read the branch's feature, and to test it.
template <class Item>
Index divide(const BinnedRows& data, const Branch branch, const std::uint32_t* set, const Item* items,
             Index count, Item* left, Item* right) {
  const Feature feature = data.features[branch.feature];
  const auto reading = [&](const auto& bin_of) {
    const auto testing = [&](const auto& test) {
      return divide_by([=](Index row) { return test(bin_of(row)); }, items, count, left, right);
    };
    if (branch.kind == SplitKind::threshold)
      return testing([=](std::uint32_t bin) { return branch.threshold_sends_right(bin); });
    if (feature.bins > CategorySet::filter_bins)
      return testing([=](std::uint32_t bin) { return !CategorySet(set).contains(bin); });
    return testing([=](std::uint32_t bin) { return !CategorySet(set).might_contain(bin); });
  };
  if (branch.feature < data.lanes) {
    return reading([column = data.columns + branch.feature * data.rows](Index row) { return column[row]; });
  }
  if (data.spans != nullptr) return reading([=](Index row) { return data.listed_bin(row, feature); });
  return reading([=, entries = data.entries + (branch.feature - data.lanes),
                  stride = data.listed()](Index row) { return entries[row * stride] - feature.first_bin; });
}

struct Piece {
  int task;
  Index begin;
};

/// Rows of one piece that have reached a node.
struct Arrival {
  std::int32_t node;
  std::span<std::uint32_t> rows;
};

void settle(const FindLeaves& op, int tree, std::uint32_t leaf, std::span<const std::uint32_t> rows) {
  std::uint32_t* leaves = op.leaves + tree * op.data.rows;
  for (const std::uint32_t row : rows) leaves[row] = leaf;
  if (op.remainder_sums == nullptr) return;
  const Remainder* remainders = op.growth.remainders + tree * op.data.rows;
  Bin sum{};
  for (const std::uint32_t row : rows) {
    sum.gradient += remainders[row].gradient;
    sum.hessian += remainders[row].hessian;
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
    auto* left = backend.scratch<std::uint64_t>(thread, 2 * (piece_records + divide_slack)).data();
    auto* right = left + piece_records + divide_slack;
    const Record* records = growth.records(tree, task.depth - 1) + task.first_record + begin;
    const Index lefts =
        divide(growth.data, growth.branches[growth.node_index(tree, task.node)], growth.set(tree, task.node),
               reinterpret_cast<const std::uint64_t*>(records), count, left, right);
    const auto [left_start, right_start] = task.reserve(lefts, count - lefts);
    std::memcpy(growth.records(tree, task.depth) + left_start, left, lefts * sizeof(Record));
    std::memcpy(growth.records(tree, task.depth) + right_start, right, (count - lefts) * sizeof(Record));
  });
}

// Dividing a piece of rows again and again costs a third of walking each row down, whose loads wait on each
// other.
void execute(CpuBackend& backend, const FindLeaves& op) {
  const Index piece_rows = std::clamp(op.growth.trees * op.data.rows / backend.threads().size(),
                                      least_piece_rows, most_piece_rows);
  const Index pieces = divide_up(op.data.rows, piece_rows);
  backend.threads().run(op.growth.trees * pieces, [&](Index job, int thread) {
    const auto tree = static_cast<int>(job / pieces);
    const Index first_row = job % pieces * piece_rows;
    const Index rows = std::min(piece_rows, op.data.rows - first_row);
    const Branch* branches = op.growth.branches + op.growth.node_index(tree, 0);
    const std::span<std::uint32_t> all =
        backend.scratch<std::uint32_t>(thread, 2 * piece_rows + divide_slack).first(rows);
    std::uint32_t* right = all.data() + piece_rows;
    std::iota(all.begin(), all.end(), static_cast<std::uint32_t>(first_row));
    if (branches[0].feature == none) return settle(op, tree, 0, all);

    for (std::vector<Arrival> stack{{0, all}}; !stack.empty();) {
      const auto [node, arrived] = stack.back();
      stack.pop_back();
      const Index count = std::ssize(arrived);
      const Index lefts = divide(op.data, branches[node], op.growth.set(tree, node), arrived.data(), count,
                                 arrived.data(), right);
      std::copy_n(right, count - lefts, arrived.data() + lefts);
      for (int side = 0; side < 2; ++side) {
        const Arrival next{branches[node].child[side],
                           side == 0 ? arrived.first(lefts) : arrived.subspan(lefts)};
        if (next.rows.empty()) continue;
        if (next.node == none) {
          settle(op, tree, 2 * node + side, next.rows);
        } else {
          stack.push_back(next);
        }
      }
    }
  });
}

}  // namespace lockstep::ops::cpu
