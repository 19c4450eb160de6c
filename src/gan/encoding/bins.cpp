#include "gan/encoding/bins.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "ops/shared.hpp"

namespace lockstep::gan {
namespace {

double normal_below(double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); }

/// The quantile u of the piece's normal, cut off at low and high.
double truncated_normal(const Piece& piece, double low, double high, double u) {
  // Probabilities keep their digits in the lower tail, so the upper one is mirrored.
  const double deviation = low > piece.mean ? -piece.deviation : piece.deviation;
  const double from = normal_below((low - piece.mean) / deviation);
  const double to = normal_below((high - piece.mean) / deviation);
  const double probability = std::lerp(from, to, u);
  if (from == to || !(probability > 1e-300 && probability < 1)) return std::lerp(low, high, u);
  return piece.mean + deviation * normal_quantile(probability);
}

/// A radix sort by the leading bits leaves short runs, and takes a third of the time of std::sort alone.
void sort_many(std::vector<double>& cells) {
  constexpr int digit_bits = 11;
  constexpr int unsorted_bits = 64 - 3 * digit_bits;
  std::vector<double> moved(cells.size());
  for (int shift = unsorted_bits; shift < 64; shift += digit_bits) {
    const auto digit = [shift](double x) { return ops::sort_key(x) >> shift & ((1 << digit_bits) - 1); };
    std::vector<Index> places(1 << digit_bits);
    for (const double x : cells) ++places[digit(x)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), Index{0});
    for (const double x : cells) moved[places[digit(x)]++] = x;
    cells.swap(moved);
  }
  for (auto begin = cells.begin(), end = begin; begin != cells.end(); begin = end) {
    const std::uint64_t lead = ops::sort_key(*begin) >> unsorted_bits;
    end =
        std::find_if(begin, cells.end(), [&](double x) { return ops::sort_key(x) >> unsorted_bits != lead; });
    if (!std::is_sorted(begin, end)) std::sort(begin, end);
  }
}

}  // namespace

// Abramowitz and Stegun's 26.2.23, and a step of Halley's method.
double normal_quantile(double probability) {
  const double tail = std::min(probability, 1 - probability);
  const double t = std::sqrt(-2 * std::log(tail));
  double z =
      (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) - t;
  const double newton = (normal_below(z) - tail) * std::sqrt(2 * std::numbers::pi) * std::exp(z * z / 2);
  z -= newton / (1 + z * newton / 2);
  return probability < 0.5 ? z : -z;
}

void set_edges(Bins& bins) {
  for (std::size_t k = 0; k + 1 < bins.size(); ++k) {
    const double last = bins[k].pieces.back().high;
    const double next = bins[k + 1].pieces.front().low;
    const bool alike = is_one_value(bins[k]) == is_one_value(bins[k + 1]);
    if (last == -infinity || next == infinity) {
      bins[k].edge = last == -infinity ? last : just_below(next);
    } else if (alike) {
      bins[k].edge = std::min(std::midpoint(last, next), just_below(next));
    } else {
      bins[k].edge = is_one_value(bins[k]) ? last : just_below(next);
    }
  }
  if (!bins.empty()) bins.back().edge = infinity;
}

void accumulate_shares(Bin& bin) {
  double total = 0;
  for (Piece& piece : bin.pieces) piece.end = total += piece.end;
  for (Piece& piece : bin.pieces) piece.end /= total;
}

double draw_cell(const Bin& bin, const Grid& grid, const ops::RandomBits& bits) {
  const Piece& piece = *std::ranges::lower_bound(bin.pieces.begin(), bin.pieces.end() - 1,
                                                 fraction_of(bits[0]), {}, &Piece::end);
  if (piece.low == piece.high) return piece.low;
  const double u = (bits[1] + fraction_of(bits[2])) * 0x1p-32;
  // The margins give the first and last points of the grid their full shares.
  const double low = piece.low - unit_of(grid) / 2;
  const double high = piece.high + unit_of(grid) / 2;
  const double x = piece.deviation > 0 ? truncated_normal(piece, low, high, u) : low * (1 - u) + high * u;
  return std::clamp(snap(grid, x), piece.low, piece.high);
}

std::int32_t draw_place(std::span<const double> weights, std::uint32_t bits) {
  double left = std::accumulate(weights.begin(), weights.end(), 0.0) * fraction_of(bits);
  for (std::int32_t place = 0; place < std::ssize(weights); ++place) {
    left -= weights[place];
    if (left < 0) return place;
  }
  return -1;
}

std::vector<double> sorted_cells(std::span<const double> cells) {
  std::vector<double> sorted;
  sorted.reserve(cells.size());
  for (const double x : cells) {
    if (!std::isnan(x)) sorted.push_back(x + 0.0);
  }
  if (sorted.size() > 2048) {
    sort_many(sorted);
  } else {
    std::ranges::sort(sorted);
  }
  return sorted;
}

std::span<const double> finite_part(std::span<const double> sorted) {
  return {std::ranges::upper_bound(sorted, -infinity), std::ranges::lower_bound(sorted, infinity)};
}

std::vector<double> point_masses(const ColumnCode& code, Index rows) {
  std::vector<double> masses;
  for (std::size_t k = 0; k < code.bins.size(); ++k) {
    const double value = code.bins[k].pieces.front().low;
    const Index count = std::llround(code.shares[k] * static_cast<double>(rows));
    if (is_one_value(code.bins[k]) && std::isfinite(value) && is_point_mass(count, rows))
      masses.push_back(value);
  }
  return masses;
}

}  // namespace lockstep::gan
