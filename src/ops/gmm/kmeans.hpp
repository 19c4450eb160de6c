// k-means on a sample, from its seeds to its last iteration, as one operation.
#pragma once

#include "ops/gmm/seeds.hpp"

namespace lockstep::ops {

/// Lloyd's iterations: each row goes to its nearest centre, and each centre to the mean of its rows.
struct Lloyd : Clustering {
  /// Centres whose rows are listed at once.
  static constexpr int listed = 32;
  static constexpr int word = 32;
  static constexpr int words = group / word;

  /// A team's scratch.
  struct [[gnu::may_alias]] Lists {
    std::array<double, near_size> centres;
    std::array<double, 2 * group> terms;  ///< Each row's weight, and then that times its squared distance.
    std::array<double, 2 * runs> run_sums;
    bool settled;
    alignas(16) std::array<int, group> labels;
    std::array<std::array<std::uint32_t, words>, listed> marks;  ///< A bit for each of a centre's rows.
    std::array<std::array<std::uint8_t, group + 4>, listed> rows;
  };

  int iterations;
  double tolerance;  ///< For the fall in the mean squared distance.
  /// [iteration % 2][member][part]: each centre's weight and differences, and then the sums of the terms.
  double* sums;

  /// Follows `move`, but at iteration 0.
  template <class Team>
  LOCKSTEP_SHARED void assign(Team& team, int member, const Room& room, int found, int iteration,
                              int g) const {
    Lists& lists = *reinterpret_cast<Lists*>(team.scratch());
    const double* centres = iteration > 0 && is_near() ? lists.centres.data() : room.centres();
    double* own = sums_of(iteration, member) + Index{g % parts} * part_size();
    const auto add = [&](int place, double term) { own[place] = g < parts ? term : own[place] + term; };
    team.for_each(group, [&](int i) {
      const double mass = weight(member, g * group + i);
      double square = infinity;
      const int label = nearest(member, g * group + i, centres, found, square);
      lists.labels[i] = mass > 0 ? label : -1;
      lists.terms[i] = mass;
      lists.terms[group + i] = mass > 0 ? mass * square : 0;
    });
    for (int base = 0; base < found; base += listed) {
      const int count = lesser(found - base, listed);
      list_rows(team, lists, base, count);
      team.for_each(count, dims + 1, [&](int k, int slot) {
        const int j = greater(slot - 1, 0);
        const double* cells = column(member, j) + g * group;
        const double about = centres[room.place(base + k, j)];
        const int size = marked_before(lists.marks[k], group);
        double sum = 0;
        for (int first = 0; first < size; first += run / 2) {
          const auto terms = gather<run / 2>(run / 2, [&](int n) {
            const int i = lists.rows[k][lesser(first + n, size - 1)];
            const double difference = cells[i] - about;
            return lists.terms[i] * (first + n >= size ? 0 : slot > 0 ? difference : 1);
          });
          sum += sum_of_run(terms.data(), 1, run / 2);
        }
        add((base + k) * (dims + 1) + slot, sum);
      });
    }
    team.for_each(2 * runs, [&](int r) { lists.run_sums[r] = sum_of_run(&lists.terms[r * run], 1); });
    team.for_each(2, [&](int i) { add(part_size() - 2 + i, sum_of_run(&lists.run_sums[i * runs], 1)); });
  }

  /// Concludes an iteration. Returns whether the centres have settled.
  template <class Team>
  LOCKSTEP_SHARED bool move(Team& team, int member, const Room& room, int found, int iteration) const {
    Lists& lists = *reinterpret_cast<Lists*>(team.scratch());
    team.for_each(found * dims + 1, [&](int item) {
      const bool is_total = item == found * dims;
      const int k = item / dims;
      const int j = item - k * dims;
      const double* weight_sums = sums_of(iteration, member) + (is_total ? part_size() - 2 : k * (dims + 1));
      double& value = is_total ? room.inertia() : room.centres()[room.place(k, j)];
      const double before = value;
      double mass = 0;
      double sum = 0;
      for (int part = 0; part < parts; part += run) {
        const double* first = weight_sums + Index{part} * part_size();
        mass += sum_of_run(first, part_size(), parts - part);
        sum += sum_of_run(first + 1 + j, part_size(), parts - part);
      }
      const double mean = mass > 0 ? sum / mass : 0;
      value = is_total ? mean : before + mean;
      if (is_total) {
        lists.settled = iteration > 0 && std::abs(before - mean) < tolerance;
        room.settled() = lists.settled ? 1 : 0;
      } else if (is_near()) {
        lists.centres[room.place(k, j)] = before + mean;
      }
    });
    return lists.settled;
  }

 private:
  /// Favours earlier centres by more than any rounding.
  static constexpr double tie_margin = 2e-9;

  [[nodiscard]] LOCKSTEP_SHARED bool is_near() const { return centres_size() <= near_size; }
  [[nodiscard]] LOCKSTEP_SHARED double* sums_of(int iteration, int member) const {
    return sums + (Index{iteration % 2} * members + member) * parts * part_size();
  }

  LOCKSTEP_SHARED int nearest(int member, int row, const double* centres, int found, double& least) const {
    int label = 0;
    for (int first = 0; first < found; first += together) {
      const auto squares = distances(member, row, centres + first * dims);
      const double margin = tie_margin * first;
      LOCKSTEP_UNROLL
      for (int t = 0; t < together; ++t) {
        const double value = first + t < found ? squares[t] + (margin + tie_margin * t) : infinity;
        label = value < least ? first + t : label;
        least = lesser(least, value);
      }
    }
    return label;
  }

  LOCKSTEP_SHARED static int count_bits(std::uint32_t bits) {
#if defined(__CUDA_ARCH__)
    return __popc(bits);
#else
    return std::popcount(bits);
#endif
  }

  LOCKSTEP_SHARED static int marked_before(const std::array<std::uint32_t, words>& marks, int row) {
    int count = 0;
    LOCKSTEP_UNROLL
    for (int w = 0; w < words; ++w)
      count += count_bits(
          marks[w] & static_cast<std::uint32_t>((std::uint64_t{1} << clamped(row - w * word, 0, word)) - 1));
    return count;
  }

  /// The rows of `count` centres from `base` on, in order.
  template <class Team>
  LOCKSTEP_SHARED static void list_rows(Team& team, Lists& lists, int base, int count) {
    team.for_each(count * words, [&](int item) {
      const int w = item / count;
      const int k = item - w * count;
      std::uint32_t bits = 0;
      LOCKSTEP_UNROLL
      for (int i = 0; i < word; ++i) bits |= (lists.labels[w * word + i] == base + k ? 1U : 0U) << i;
      lists.marks[k][w] = bits;
    });
    team.for_each(group, [&](int i) {
      const int k = lists.labels[i] - base;
      if (k >= 0 && k < count) lists.rows[k][marked_before(lists.marks[k], i)] = static_cast<std::uint8_t>(i);
    });
  }
};

/// A stage concludes one step of the seeding or one iteration, and passes over the rows for the next.
struct FindCentres {
  static constexpr int cost = 30;
  Seeding seeding;
  Lloyd lloyd;

  [[nodiscard]] LOCKSTEP_SHARED int stages() const { return seeding.components + 2 + lloyd.iterations; }
  [[nodiscard]] LOCKSTEP_SHARED Index teams() const { return Index{seeding.members} * seeding.parts; }
  [[nodiscard]] static int width() { return Clustering::group; }
  [[nodiscard]] static Index scratch_size() {
    return greater<Index>(Seeding::scratch_size, divide_up(sizeof(Lloyd::Lists), sizeof(double)));
  }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index, int stage) const {
    const int member = index / seeding.parts;
    const int part = index - member * seeding.parts;
    const Clustering::Room room = seeding.room(member, part);
    const int iteration = stage - seeding.components - 1;
    if (iteration <= 0) {
      const int kept = stage > 0 ? seeding.choose(team, member, room, stage - 1) : 0;
      for (int g = part; kept >= 0 && g < seeding.groups(); g += seeding.parts)
        seeding.measure(team, member, room, stage, kept, g);
    }
    if (iteration < 0) return;
    const auto found = static_cast<int>(room.found());
    if (room.settled() != 0) return;
    if (iteration > 0 && lloyd.move(team, member, room, found, iteration - 1)) return;
    for (int g = part; iteration < lloyd.iterations && g < lloyd.groups(); g += lloyd.parts)
      lloyd.assign(team, member, room, found, iteration, g);
  }
};

}  // namespace lockstep::ops
