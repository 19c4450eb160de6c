#include "cp/plan.hpp"

#include <algorithm>
#include <map>

namespace lockstep::cp {
namespace {

using ops::divide_up;
using ops::Modes;
using ops::modes_below;

// What starting a step costs, in elements that could have been moved meanwhile.
constexpr double gpu_step_cost = 2e6;
constexpr double cpu_step_cost = 5e3;
constexpr Index free_workspace = Index{1} << 20;
constexpr Index alignment = 64;

Modes bit(int mode) { return Modes{1} << mode; }

/// `kept` is one stretch of modes, which may wrap round.
ops::Blocking blocking_of(const ops::TensorShape& shape, Modes kept) {
  const Modes summed = modes_below(shape.order) & ~kept;
  const int end = static_cast<int>(std::bit_width(summed));
  const Modes before = kept & modes_below(end);
  const int first_inner = static_cast<int>(std::bit_width(before));
  return {shape.entries(summed & modes_below(first_inner)), shape.entries(before),
          shape.entries(summed & ~modes_below(first_inner)), shape.entries(kept & ~modes_below(end))};
}

/// Builds the steps of one pass, with the workspace as a stack.
class PassBuilder {
 public:
  PassBuilder(const ops::TensorShape& shape, int width, bool for_gpu)
      : shape_(shape), width_(width), for_gpu_(for_gpu) {}

  Plan build(Modes kept, std::span<const int> wanted) && {
    const ops::Blocking blocking = blocking_of(shape_, kept);
    const Index rows = blocking.kept();
    const Index terms = blocking.summed();
    // Few rows need parts to fill the machine, and many terms need them to keep sums in float short.
    const Index for_speed =
        std::min(divide_up(for_gpu_ ? 1 << 17 : 1 << 11, rows), terms / std::max(128, 16 * width_));
    const auto parts = static_cast<int>(std::clamp<Index>(std::max(for_speed, terms / 8192), 1, 32768));
    const Index result = take(rows * width_);
    const Index top = top_;
    const Index packed_size = ops::packed_size(terms, width_);
    const Index packed = take(packed_size);
    const Index out = parts > 1 ? take(parts * rows * width_) : result;
    // Rows are taken 32 at a time and terms 16, and a short run of terms wastes much of what is fetched.
    const Index run = blocking.right > 1 ? blocking.right : blocking.inner;
    // Past about 20 columns, the arithmetic takes longer than the reading.
    const Index read = divide_up(rows, 32) * 32 * divide_up(terms, 16) * 16 / 20 * std::max(width_, 20);
    add(PassStep{modes_below(shape_.order) & ~kept, blocking, parts, packed, out},
        read + (run < 16 ? read / 2 : 0) + 4 * packed_size + parts * rows * width_);
    if (parts > 1) fold(-1, 1, parts, rows, out, result);
    top_ = top;
    descend(kept, result, wanted);
    return std::move(plan_);
  }

 private:
  Index take(Index size) {
    const Index place = top_;
    top_ += divide_up(size, alignment) * alignment;
    plan_.workspace = std::max(plan_.workspace, top_);
    return place;
  }

  template <class Step>
  void add(const Step& step, Index moved) {
    plan_.steps.emplace_back(step);
    plan_.cost += static_cast<double>(moved) + (for_gpu_ ? gpu_step_cost : cpu_step_cost);
  }

  void fold(int mode, Index left, Index size, Index right, Index in, Index out) {
    const Index results = left * right * width_;
    const auto parts = static_cast<int>(std::clamp<Index>(std::min(size / 512, 16384 / results), 1, 256));
    const Index top = top_;
    const Index partial = parts > 1 ? take(parts * results) : out;
    add(FoldStep{mode, left, {size, parts}, right, in, partial}, (size + parts) * results);
    if (parts > 1) fold(-1, 1, parts, left * right, partial, out);
    top_ = top;
  }

  /// From a result that keeps `kept`, serves the wanted modes in order: half of them from each of two smaller
  /// results.
  void descend(Modes kept, Index place, std::span<const int> wanted) {
    Modes unwanted = kept;
    for (const int mode : wanted) unwanted &= ~bit(mode);
    const Index top = top_;
    while (unwanted != 0) {
      int longest = std::countr_zero(unwanted);
      for (int mode = longest; mode < shape_.order; ++mode) {
        if ((unwanted & bit(mode)) != 0 && shape_.sizes[mode] > shape_.sizes[longest]) longest = mode;
      }
      unwanted &= ~bit(longest);
      kept &= ~bit(longest);
      const Index out = take(shape_.entries(kept) * width_);
      fold(longest, shape_.entries(kept & modes_below(longest)), shape_.sizes[longest],
           shape_.entries(kept & ~modes_below(longest)), place, out);
      place = out;
    }
    if (wanted.size() == 1) {
      plan_.steps.emplace_back(UseStep{wanted[0], place});
    } else {
      descend(kept, place, wanted.first(wanted.size() / 2));
      descend(kept, place, wanted.subspan(wanted.size() / 2));
    }
    top_ = top;
  }

  const ops::TensorShape& shape_;
  int width_;
  bool for_gpu_;
  Index top_ = 0;
  Plan plan_;
};

/// The best pass that serves these modes. It may keep others too, where summing them out at once would need a
/// long Khatri-Rao product.
Plan best_pass(const ops::TensorShape& shape, std::span<const int> wanted, int width, bool for_gpu) {
  Modes needed = 0;
  for (const int mode : wanted) needed |= bit(mode);
  const Index limit = std::max(shape.entries() * 23 / 100, free_workspace);
  Plan best{.steps = {}, .cost = ops::infinity};
  for (int first = 0; first < shape.order; ++first) {
    Modes kept = 0;
    for (int count = 0; count < shape.order - 1; ++count) {
      kept |= bit((first + count) % shape.order);
      if ((needed & ~kept) != 0) continue;
      Plan plan = PassBuilder(shape, width, for_gpu).build(kept, wanted);
      if (plan.workspace > limit) plan.cost += 100 * static_cast<double>(plan.workspace);
      if (plan.cost < best.cost) best = std::move(plan);
    }
  }
  return best;
}

}  // namespace

Plan plan_sweeps(const ops::TensorShape& shape, std::span<const int> modes, int most_sweeps, int width,
                 bool for_gpu) {
  const std::size_t period = modes.size();
  std::vector<int> updates;
  for (int sweep = 0; sweep < most_sweeps; ++sweep) updates.insert(updates.end(), modes.begin(), modes.end());

  // cheapest[i] makes the first i updates.
  std::map<std::pair<std::size_t, std::size_t>, Plan> passes;
  std::vector<Plan> cheapest(updates.size() + 1, {.steps = {}, .cost = ops::infinity});
  cheapest[0].cost = 0;
  for (std::size_t done = 0; done < updates.size(); ++done) {
    for (std::size_t count = 1; count <= std::min(period, updates.size() - done); ++count) {
      const auto [entry, is_new] = passes.try_emplace({done % period, count});
      if (is_new) entry->second = best_pass(shape, std::span(updates).subspan(done, count), width, for_gpu);
      const Plan& pass = entry->second;
      Plan& longer = cheapest[done + count];
      if (cheapest[done].cost + pass.cost >= longer.cost) continue;
      longer = cheapest[done];
      longer.steps.insert(longer.steps.end(), pass.steps.begin(), pass.steps.end());
      longer.workspace = std::max(longer.workspace, pass.workspace);
      longer.cost += pass.cost;
    }
  }
  // More sweeps must gain something, since line search comes only between plans.
  int best = 1;
  for (int sweeps = 2; sweeps <= most_sweeps; ++sweeps) {
    if (cheapest[sweeps * period].cost / sweeps < 0.97 * cheapest[best * period].cost / best) best = sweeps;
  }
  Plan plan = std::move(cheapest[best * period]);
  plan.sweeps = best;
  return plan;
}

}  // namespace lockstep::cp
