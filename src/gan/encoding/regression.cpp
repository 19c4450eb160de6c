#include "gan/encoding/regression.hpp"

#include <Eigen/Cholesky>
#include <numeric>

namespace lockstep::gan {
namespace {

/// With fewer, three of 2,000 columns could fit by chance.
constexpr Index least_rows = 24;

double quantile_of(std::vector<double>& numbers, Index tenths) {
  const auto place = numbers.begin() + std::ssize(numbers) * tenths / 10;
  std::ranges::nth_element(numbers, place);
  return *place;
}

Regression measured(Relation relation, std::span<const double> cells, const Numbers& numbers) {
  Regression fit{std::move(relation), std::vector<double>(cells.size())};
  for (Index i = 0; i < std::ssize(cells); ++i)
    fit.residuals[i] = cells[i] - predict(fit.relation, numbers, i);
  fit.spread = spread_of(fit.residuals);
  return fit;
}

std::vector<double> least_squares(std::span<const double> cells, const Numbers& numbers,
                                  std::span<const std::int32_t> parents, std::span<const Index> rows) {
  static_assert(most_parents == 3);
  const auto row_of = [&](Index i) {
    Eigen::Vector4d row(0, 0, 0, cells[i]);
    for (Index k = 0; k < std::ssize(parents); ++k) row[k] = numbers[parents[k]][i];
    return row;
  };
  Eigen::Vector4d mean = Eigen::Vector4d::Zero();
  for (const Index i : rows) mean += row_of(i) / static_cast<double>(rows.size());
  Eigen::Matrix4d scatter = Eigen::Matrix4d::Zero();
  for (const Index i : rows) {
    const Eigen::Vector4d centred = row_of(i) - mean;
    scatter.noalias() += centred * centred.transpose();
  }
  // LDLT gives the unused parents, whose pivots are 0, a slope of 0.
  const Eigen::Vector3d slopes =
      Eigen::Matrix3d(scatter.topLeftCorner<3, 3>()).ldlt().solve(Eigen::Vector3d(scatter.col(3).head<3>()));
  return {slopes.data(), slopes.data() + parents.size()};
}

/// The mean of the middle half.
double middle_of(std::vector<double> numbers) {
  std::ranges::sort(numbers);
  const Index quarter = std::ssize(numbers) / 4;
  return std::accumulate(numbers.begin() + quarter, numbers.end() - quarter, 0.0) /
         static_cast<double>(std::ssize(numbers) - 2 * quarter);
}

}  // namespace

Spread spread_of(std::span<const double> numbers) {
  std::vector<double> finite;
  finite.reserve(numbers.size());
  std::ranges::copy_if(numbers, std::back_inserter(finite), [](double x) { return std::isfinite(x); });
  if (std::ssize(finite) < least_rows) return {};
  const double centre = quantile_of(finite, 5);
  for (double& x : finite) x = std::abs(x - centre);
  return {centre, quantile_of(finite, 5), quantile_of(finite, 9)};
}

Regression fit_plane(std::span<const double> cells, const Numbers& numbers,
                     std::vector<std::int32_t> parents) {
  const std::size_t count = parents.size();
  Regression fit = measured({std::move(parents), std::vector<double>(count)}, cells, numbers);
  // The first round leaves out wild cells of any column, and later ones the rows that the last fit missed.
  std::vector<Spread> spreads;
  for (const std::int32_t parent : fit.relation.parents) spreads.push_back(spread_of(numbers[parent]));
  for (int round = 0; round < 3 && fit.spread.wide < infinity; ++round) {
    std::vector<Index> rows;
    for (Index i = 0; i < std::ssize(cells); ++i) {
      bool usual = std::abs(fit.residuals[i] - fit.spread.centre) <= 2 * fit.spread.wide;
      for (std::size_t k = 0; round == 0 && k < count; ++k) {
        const double distance = std::abs(numbers[fit.relation.parents[k]][i] - spreads[k].centre);
        usual = usual && (spreads[k].wide == 0 || distance <= 10 * spreads[k].wide);
      }
      if (usual) rows.push_back(i);
    }
    fit.relation.slopes = least_squares(cells, numbers, fit.relation.parents, rows);
    fit = measured(std::move(fit.relation), cells, numbers);
  }
  return fit;
}

Regression with_round_slopes(Regression fit, std::span<const double> cells, const Numbers& numbers) {
  const double rounding = 1e-12 * spread_of(cells).wide;
  for (int digits = 1; digits <= 6; ++digits) {
    Relation relation = fit.relation;
    for (double& slope : relation.slopes) {
      if (slope == 0) continue;
      const double power = digits - 1 - std::floor(std::log10(std::abs(slope)));
      const double scale = std::pow(10.0, std::abs(power));
      slope = power >= 0 ? std::round(slope * scale) / scale : std::round(slope / scale) * scale;
    }
    Regression round = measured(std::move(relation), cells, numbers);
    // Slopes of one digit are likely the true ones, so they may fit a sample a little worse.
    if (round.spread.wide > (digits == 1 ? 1.3 : 1.02) * fit.spread.wide + rounding) continue;
    fit = std::move(round);
    break;
  }
  fit.relation.intercept += fit.spread.centre;
  return measured(std::move(fit.relation), cells, numbers);
}

Regression fit_curve(std::span<const double> cells, const Numbers& numbers, std::int32_t parent) {
  std::vector<std::pair<double, double>> points;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (std::isfinite(cells[i] - numbers[parent][i])) points.emplace_back(numbers[parent][i], cells[i]);
  }
  std::ranges::sort(points);
  Relation relation{.parents = {parent}};
  const Index knots = std::min<Index>(64, std::ssize(points) / 12);
  for (Index k = 0; k < knots; ++k) {
    std::vector<double> xs;
    std::vector<double> ys;
    for (Index i = std::ssize(points) * k / knots; i < std::ssize(points) * (k + 1) / knots; ++i) {
      xs.push_back(points[i].first);
      ys.push_back(points[i].second);
    }
    const double x = middle_of(std::move(xs));
    const double y = middle_of(std::move(ys));
    if (!std::isfinite(x - y) || (!relation.curve_x.empty() && x <= relation.curve_x.back())) continue;
    relation.curve_x.push_back(x);
    relation.curve_y.push_back(y);
  }
  return relation.curve_x.size() < 4 ? Regression{} : measured(std::move(relation), cells, numbers);
}

}  // namespace lockstep::gan
