#include "linear/line_search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace lockstep::linear {
namespace {

constexpr double plain_rise = 1e-6;
constexpr double rounding = 1e-13;
constexpr double very_flat = 0.05;
constexpr int most_trials = 60;

}  // namespace

bool LineSearch::accepts(const LinePoint& end) const {
  const double left = end.slope / -start.slope;
  if (rises(end, left > very_flat ? rounding : plain_rise)) return false;
  return left <= flatness && (left >= -flatness || longest <= 1);
}

double LineSearch::search(const std::function<LinePoint(double)>& along) const {
  double low = 0;
  double high = std::numeric_limits<double>::infinity();
  double length = 1;
  double last_move = high;
  for (int trial = 0; trial < most_trials; ++trial) {
    const LinePoint point = along(length);
    const bool usable = !rises(point, plain_rise);
    if (usable && std::abs(point.slope) <= -very_flat * start.slope) return length;
    (usable && point.slope < 0 ? low : high) = length;
    if (low >= longest || low >= 0.999 * high) break;

    // Newton's step, unless it leaves the bracket or creeps. Then a wide bracket is halved in the exponent.
    double next = length - point.slope / point.curvature;
    if (!(next > low && next < std::min(high, 16 * length)) || std::abs(next - length) > last_move / 2)
      next = std::isinf(high) ? 4 * low
             : low == 0       ? high * std::clamp(high, 1e-3, 0.25)
                              : std::sqrt(low * high);
    next = std::min(next, longest);
    last_move = std::abs(next - length);
    length = next;
  }
  return low;
}

}  // namespace lockstep::linear
