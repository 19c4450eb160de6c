// A column's quantile function as pieces, and the pieces gathered into bins.
#include <algorithm>
#include <functional>

#include "gan/encoding/bins.hpp"

namespace lockstep::gan {
namespace {

constexpr Index least_piece_rows = 8;
constexpr Index least_bin_rows = 10;
constexpr Index pieces_in_a_bin = 8;
/// Enough for every minute of a day.
constexpr Index most_atoms = 2048;

using Sorted = std::span<const double>;

/// Equal cells, as places among the sorted ones.
struct Run {
  Index begin;
  Index count;
};

Index end_of_run(Sorted cells, Index place) {
  const double value = cells[place];
  while (place < std::ssize(cells) && cells[place] == value) ++place;
  return place;
}

/// The longest `most` of the runs that have at least `least` cells, in ascending order.
std::vector<Run> longest_runs(Sorted cells, Index least, Index most) {
  std::vector<Run> runs;
  for (Index begin = 0, end = 0; begin < std::ssize(cells); begin = end) {
    end = end_of_run(cells, begin);
    if (end - begin >= least) runs.push_back({begin, end - begin});
    if (least == 1 && std::ssize(runs) > most) return {};
  }
  if (std::ssize(runs) <= most) return runs;
  std::ranges::stable_sort(runs, std::greater{}, &Run::count);
  runs.resize(most);
  std::ranges::sort(runs, {}, &Run::begin);
  return runs;
}

double mean_of(Sorted cells) {
  double mean = 0;
  for (const double x : cells) mean += x / static_cast<double>(cells.size());
  return std::clamp(mean, cells.front(), cells.back());
}

/// Cuts the cells between two atoms into pieces. Until they are in a bin, a piece's `end` counts its rows.
struct Cutter {
  Sorted cells;
  Grid grid;
  Index widest;  ///< In rows.
  Index gaps_left;
  std::vector<Piece> pieces{};

  /// A piece reaches no cell outside [begin, end). One with no point of the grid holds odd cells, and is
  /// dropped.
  void add(double low, double high, Index rows, Index begin, Index end) {
    low = snap_up(grid, std::max(low, begin > 0 ? just_above(cells[begin - 1]) : cells.front()));
    high = snap_down(grid, std::min(high, end < std::ssize(cells) ? just_below(cells[end]) : cells.back()));
    if (!pieces.empty() && low <= pieces.back().high) low = snap_up(grid, just_above(pieces.back().high));
    if (low <= high) pieces.push_back({low, high, static_cast<double>(rows)});
  }

  /// A few cells are blurred over a round window, about as wide as the distance to their neighbours.
  void blur(Index begin, Index end) {
    double reach = 1e300;
    if (begin > 0) reach = std::min(reach, cells[begin] - cells[begin - 1]);
    if (end < std::ssize(cells)) reach = std::min(reach, cells[end] - cells[end - 1]);
    const double width = std::ldexp(1.0, std::ilogb(reach));
    add(std::floor(cells[begin] / width) * width, std::floor(cells[end - 1] / width) * width + width,
        end - begin, begin, end);
  }

  /// A value that repeats out there is most likely a code, such as -999.
  void add_strays(Index begin, Index end) {
    const bool repeats = end - begin > 1 && cells[begin] == cells[end - 1];
    repeats ? add(cells[begin], cells[begin], end - begin, begin, end) : cut(begin, end);
  }

  /// Each knot is a mean of cells. Pieces shorten toward the ends, where a long tail may be.
  void interpolate(Index begin, Index end) {
    const bool tapers = begin == 0 || end == std::ssize(cells) || end - begin > widest;
    double low = snap(grid, mean_of(cells.subspan(begin, 3)));
    for (Index from = begin, to = 0; from < end; from = to) {
      const Index rows = tapers ? std::min((from - begin) / 2, (end - from) / 3) : widest;
      to = end_of_run(cells, std::min(from + std::clamp(rows, least_piece_rows, widest), end) - 1);
      if (end - to < least_piece_rows) to = end;
      const double high =
          to == end ? snap(grid, mean_of(cells.subspan(end - 3, 3))) : mean_of(cells.subspan(to - 2, 4));
      add(low, high, to - from, begin, end);
      low = just_above(high);
    }
  }

  /// No piece spans a gap that dwarfs the spacing on both its sides.
  void cut(Index begin, Index end) {
    if (begin == end) return;
    if (end - begin < several_rows) return blur(begin, end);
    constexpr Index side = least_piece_rows;
    // An end's few cells have spacing to compare with on their inner side alone.
    const auto dwarfs = [&](double gap, Index first) {
      return gap > 4 * (cells[first + side - 1] - cells[first] + unit_of(grid));
    };
    for (Index i = side - 1; i > 0 && end - begin >= 3 * side && gaps_left > 0; --i) {
      if (dwarfs(cells[begin + i] - cells[begin + i - 1], begin + i)) {
        --gaps_left;
        add_strays(begin, begin + i);
        return cut(begin + i, end);
      }
      if (dwarfs(cells[end - i] - cells[end - i - 1], end - i - side)) {
        --gaps_left;
        cut(begin, end - i);
        return add_strays(end - i, end);
      }
    }
    for (Index i = begin + side; i + side <= end && gaps_left > 0; ++i) {
      const double around = cells[i - 1] - cells[i - side] + (cells[i + side - 1] - cells[i]);
      if (cells[i] - cells[i - 1] <= 4 * (around + unit_of(grid))) continue;
      interpolate(begin, i);
      begin = i;
      i += side - 1;
      --gaps_left;
    }
    interpolate(begin, end);
  }
};

/// Empty unless the values are few, and most of them recur.
Bins bin_for_each_value(Sorted cells, Index most) {
  const std::vector<Run> runs = longest_runs(cells, 1, most);
  const Index singles = std::ranges::count(runs, 1, &Run::count);
  if (runs.size() > 2 && (3 * singles > std::ssize(runs) || cells.size() < 3 * runs.size())) return {};
  Bins bins;
  for (const Run& run : runs) bins.push_back(bin_of_value(cells[run.begin]));
  return bins;
}

Bins quantile_bins(Sorted cells, const Grid& grid, const BinLimits& limits) {
  const Index atom_limit = std::min<Index>(most_atoms, 32 * limits.tokens);
  const std::vector<Run> atoms = longest_runs(cells, several_rows, atom_limit);
  // A point mass costs two tokens, since it also cuts a bin in two.
  std::vector<Run> masses = longest_runs(cells, several_rows, std::min(50, (limits.tokens - 1) / 2));
  std::erase_if(masses, [&](const Run& run) { return !is_point_mass(run.count, limits.rows); });
  Index other_rows = std::ssize(cells);
  for (const Run& mass : masses) other_rows -= mass.count;
  const Index count = std::clamp<Index>(other_rows / least_bin_rows, 1,
                                        std::min<Index>(limits.bins, limits.tokens - 2 * std::ssize(masses)));

  Cutter cutter{cells, grid, std::max(least_piece_rows, other_rows / (count * pieces_in_a_bin)), atom_limit};
  Index done = 0;
  for (const Run& atom : atoms) {
    cutter.cut(done, atom.begin);
    cutter.pieces.push_back({cells[atom.begin], cells[atom.begin], static_cast<double>(atom.count)});
    done = atom.begin + atom.count;
  }
  cutter.cut(done, std::ssize(cells));
  if (cutter.pieces.empty()) cutter.pieces.push_back({cells.front(), cells.back()});

  Bins bins;
  auto mass = masses.begin();
  double rows_before = 0;
  Index open_bin = -1;
  for (const Piece& piece : cutter.pieces) {
    Index bin = -1;
    if (mass != masses.end() && piece.low == cells[mass->begin]) {
      ++mass;
    } else {
      bin = static_cast<Index>((rows_before + piece.end / 2) / static_cast<double>(other_rows) *
                               static_cast<double>(count));
      rows_before += piece.end;
    }
    if (bin < 0 || bin != open_bin) bins.emplace_back();
    bins.back().pieces.push_back(piece);
    open_bin = bin;
  }
  std::ranges::for_each(bins, accumulate_shares);
  return bins;
}

}  // namespace

Bins learn_bins(Sorted sorted, const Grid& grid, const BinLimits& limits) {
  if (sorted.empty()) return {};
  const Sorted cells = finite_part(sorted);
  const bool below = sorted.front() == -infinity;
  const bool above = sorted.back() == infinity;
  const int tokens = limits.tokens - (below ? 1 : 0) - (above ? 1 : 0);

  constexpr int always_few = 12;
  Bins bins = bin_for_each_value(cells, std::min(tokens, std::max(limits.bins, always_few)));
  if (bins.empty() && !cells.empty()) bins = quantile_bins(cells, grid, {limits.rows, limits.bins, tokens});
  if (below) bins.insert(bins.begin(), bin_of_value(-infinity));
  if (above) bins.push_back(bin_of_value(infinity));
  set_edges(bins);
  return bins;
}

}  // namespace lockstep::gan
