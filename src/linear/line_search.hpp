#pragma once

#include <functional>

namespace lockstep::linear {

/// A function of a step's length, and its first two derivatives.
struct LinePoint {
  double value = 0;
  double slope = 0;
  double curvature = 0;
};

/// Near an optimum, values differ by less than their rounding, while slopes still tell. So a search looks for
/// a flat place, and uses values only to refuse a plain rise.
struct LineSearch {
  LinePoint start;
  double size;      ///< Of the values, to which their rounding is relative.
  double flatness;  ///< The share of the first slope that a step may leave.
  double longest;

  /// Whether a step of 1, which is known to reach `end`, will do.
  [[nodiscard]] bool accepts(const LinePoint& end) const;
  /// A length near the best, or 0 where no step helps.
  [[nodiscard]] double search(const std::function<LinePoint(double)>& along) const;

 private:
  [[nodiscard]] bool rises(const LinePoint& point, double share) const {
    return !(point.value <= start.value + share * size);
  }
};

}  // namespace lockstep::linear
