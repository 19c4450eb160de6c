// A CPU keeps the lines of free multipliers over the active variables, since those are the ones that move
// again.
#include <algorithm>
#include <utility>

#include "cpu/svm/lines.hpp"

namespace lockstep::ops::cpu {
namespace {

/// One problem's lines.
template <class T>
class KeptLines {
 public:
  KeptLines(const CachedValues<T>& op, int index)
      : dual_(op.dual),
        problem_(op.dual.problems[index]),
        state_(op.cache.states[index]),
        values_(op.cache.values + index * op.cache.room),
        slots_(op.cache.slots + problem_.first),
        owners_(op.cache.owners + problem_.first),
        capacity_(static_cast<int>(
            std::min<Index>(op.cache.room / std::max(problem_.active, 1), problem_.active))) {
    if (state_.listing != problem_.listing) state_ = {problem_.listing};
  }

  /// Writes the block's lines that are kept.
  void gather(std::span<KernelLine<T>> lines) const {
    if (state_.used == 0) return;
    std::vector<std::pair<int, int>> places;
    for (int i = 0; i < std::ssize(lines); ++i) {
      const int v = problem_.variable(static_cast<int>(lines[i].point));
      places.emplace_back(
          first_where(0, problem_.active, [&](int at) { return dual_.active(problem_, at) >= v; }), i);
    }
    std::ranges::sort(places);  // so that each line is read forwards
    for (KernelLine<T>& line : lines) {
      const int slot = find(line);
      if (slot < 0) continue;
      const T* kept = values_of(slot);
      for (const auto& [place, i] : places) line.values[i] = kept[place];
      line.known = true;
    }
  }

  /// Points an update's lines at what is kept, and finds room for more. The oldest give way.
  void lend(std::span<KernelLine<T>> lines) {
    std::vector<bool> busy(std::min<Index>(capacity_, state_.used + std::ssize(lines)));
    int idle = capacity_;
    const auto give = [&](KernelLine<T>& line, int slot) {
      line.values = values_of(slot);
      busy[slot] = true;
      --idle;
    };
    for (KernelLine<T>& line : lines) {
      line.known = find(line) >= 0;
      if (line.known) give(line, find(line));
    }
    for (KernelLine<T>& line : lines) {
      const int v = problem_.variable(static_cast<int>(line.point));
      if (line.known || idle == 0 || !dual_.multiplier(problem_.first + v).is_free()) continue;
      while (busy[state_.next]) state_.next = (state_.next + 1) % capacity_;
      slots_[v] = std::exchange(state_.next, (state_.next + 1) % capacity_);
      owners_[slots_[v]] = v;
      state_.used = std::max(state_.used, slots_[v] + 1);
      give(line, slots_[v]);
    }
  }

 private:
  /// -1 unless it is kept.
  [[nodiscard]] int find(const KernelLine<T>& line) const {
    const int v = problem_.variable(static_cast<int>(line.point));
    return slots_[v] < state_.used && owners_[slots_[v]] == v ? slots_[v] : -1;
  }
  [[nodiscard]] T* values_of(int slot) const { return values_ + Index{slot} * problem_.active; }

  const Dual& dual_;
  const Problem& problem_;
  CacheState& state_;
  T* values_;
  std::int32_t* slots_;
  std::int32_t* owners_;
  int capacity_;
};

}  // namespace

template <class T>
void execute(CpuBackend& backend, const CachedValues<T>& op) {
  KernelLines<T> lines = lines_of(op.values);
  backend.threads().run(op.dual.count, [&](Index index, int) {
    // Without a working set, the rows are those that were shelved.
    if (op.dual.problems[index].members == 0) return;
    KeptLines<T> kept(op, static_cast<int>(index));
    op.values.blocks != nullptr ? kept.gather(lines[index]) : kept.lend(lines[index]);
  });
  evaluate(backend, op.values, lines);
}

template void execute(CpuBackend&, const CachedValues<float>&);
template void execute(CpuBackend&, const CachedValues<double>&);

}  // namespace lockstep::ops::cpu
