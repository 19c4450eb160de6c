// Each column takes, one at a time, the parent that best explains what is left of it.
#include <Eigen/Core>

#include "gan/encoding/jobs.hpp"
#include "gan/encoding/regression.hpp"

namespace lockstep::gan {
namespace {

/// Of unit length, with wild numbers reined in and 0 for a missing one.
Eigen::VectorXf direction_of(std::span<const double> numbers, const Spread& spread) {
  Eigen::VectorXf direction = Eigen::VectorXf::Zero(std::ssize(numbers));
  if (spread.wide == infinity) return direction;
  for (Index i = 0; i < direction.size(); ++i) {
    const double distance = numbers[i] - spread.centre;
    if (std::isfinite(distance) && distance != 0)
      direction[i] = static_cast<float>(std::clamp(distance / spread.wide, -4.0, 4.0));
  }
  direction.array() -= direction.mean();
  return direction.normalized();
}

struct Found {
  Relation relation{};
  /// How much the parents' own errors grow in the child: 1 for a sum, and more for a term of it.
  double gain = 0;
};

class Search {
 public:
  Search(const Model& model, const Numbers& numbers, int threads)
      : model_(model), sample_(numbers.size()), spreads_(numbers.size()) {
    for (std::int32_t j = 0; j < std::ssize(numbers); ++j) {
      if (!numbers[j].empty()) ordered_.push_back(j);
    }
    rows_ = std::ssize(numbers[ordered_.front()]);
    // Every column is compared with every other, so a wide table gets fewer rows.
    const std::vector<Index> rows = some_rows(rows_, ordered_.size() > 256 ? 256 : 1024, model.options.seed);
    directions_.resize(std::ssize(rows), std::ssize(ordered_));
    for_each_job(directions_.cols(), directions_.rows(), threads, [&](Index k) {
      const std::int32_t j = ordered_[k];
      for (const Index i : rows) sample_[j].push_back(numbers[j][i]);
      spreads_[j] = spread_of(sample_[j]);
      directions_.col(k) = direction_of(sample_[j], spreads_[j]);
    });
  }

  /// No parent is among the `barred`. Point masses stay out of a relation that does not give them exactly.
  [[nodiscard]] Found find(std::int32_t j, const std::vector<bool>& barred) const {
    const ColumnCode& code = model_.columns[j];
    const bool has_only_values = std::ranges::all_of(code.bins, is_one_value);
    if (has_only_values && code.bins.size() <= 8) return {};
    std::vector<double> cells = sample_[j];
    const std::vector<double> spikes = has_only_values ? std::vector<double>() : spikes_of(j);
    for (double& cell : cells) {
      if (std::ranges::binary_search(spikes, cell)) cell = missing_cell;
    }
    const Spread own = spread_of(cells);
    Regression fit = best_fit(j, cells, own, barred);
    if (fit.relation.parents.empty() || !is_tight(j, fit, own)) return {};
    if (fit.relation.curve_x.empty()) fit = with_round_slopes(std::move(fit), cells, sample_);
    if (!is_exact(j, fit.relation)) {
      if (has_only_values) return {};
      fit.relation.spikes = spikes;
    }
    double gain = fit.relation.slopes.empty() ? 1 : 0;
    for (std::size_t k = 0; k < fit.relation.slopes.size(); ++k)
      gain += std::pow(fit.relation.slopes[k] * spreads_[fit.relation.parents[k]].wide / own.wide, 2);
    return {std::move(fit.relation), gain};
  }

 private:
  /// The point masses that stand well above the values beside them.
  [[nodiscard]] std::vector<double> spikes_of(std::int32_t j) const {
    const Grid& grid = model_.columns[j].grid;
    std::vector<double> spikes = point_masses(model_.columns[j], rows_);
    std::erase_if(spikes, [&](double x) {
      const auto count = [&](double steps) {
        return std::ranges::count(sample_[j], snap(grid, x + steps * unit_of(grid)));
      };
      return grid.step > 0 && count(0) < 4 * std::max(count(-1), count(1));
    });
    return spikes;
  }

  [[nodiscard]] Regression best_fit(std::int32_t j, std::span<const double> cells, const Spread& own,
                                    const std::vector<bool>& barred) const {
    Regression best;
    Regression last{{}, {cells.begin(), cells.end()}, own};
    if (own.wide == 0 || own.wide == infinity) return best;
    while (last.relation.parents.size() < most_parents && last.spread.wide > 1e-12 * own.wide) {
      std::vector<std::int32_t> parents = last.relation.parents;
      Eigen::VectorXf scores =
          (directions_.transpose() * direction_of(last.residuals, last.spread)).cwiseAbs();
      for (Index k = 0; k < scores.size(); ++k) {
        if (ordered_[k] == j || barred[ordered_[k]] || std::ranges::count(parents, ordered_[k]) > 0)
          scores[k] = 0;
      }
      Index nearest = 0;
      // One of three terms has a correlation of 0.58 with their sum, or less where cells are missing.
      if (scores.maxCoeff(&nearest) < 0.3F) break;
      parents.push_back(ordered_[nearest]);
      last = fit_plane(cells, sample_, parents);
      // What is more intricate must halve the residuals.
      if (last.spread.wide < best.spread.wide / 2) best = last;
      if (parents.size() > 1 || last.spread.wide <= 1e-12 * own.wide) continue;
      if (Regression curve = fit_curve(cells, sample_, parents[0]); curve.spread.wide < best.spread.wide / 2)
        best = std::move(curve);
    }
    return best;
  }

  /// Residuals a tenth as wide as the column are r = 0.995, which 32 bins would blur. A date that follows
  /// another must stay after it, so it needs less.
  [[nodiscard]] bool is_tight(std::int32_t j, const Regression& fit, const Spread& own) const {
    const auto is_date = [&](std::int32_t column) { return model_.columns[column].type == ColumnType::date; };
    const double limit = is_date(j) && is_date(fit.relation.parents[0])
                             ? 0.5
                             : std::clamp(1.6 / model_.options.bins, 0.1, 0.25);
    const auto is_finite = [](double x) { return std::isfinite(x); };
    const bool covers =
        3 * std::ranges::count_if(fit.residuals, is_finite) >= std::ranges::count_if(sample_[j], is_finite) ||
        std::ranges::count_if(fit.residuals, is_finite) >= 64;
    return covers && fit.spread.wide <= limit * own.wide &&
           fit.spread.typical <= limit * own.typical + 1e-12 * own.wide;
  }

  [[nodiscard]] bool is_exact(std::int32_t j, const Relation& relation) const {
    Index misses = 0;
    Index rows = 0;
    for (Index i = 0; i < directions_.rows(); ++i) {
      const double residual =
          residual_of(model_.columns[j].grid, sample_[j][i], predict(relation, sample_, i));
      rows += std::isfinite(residual) ? 1 : 0;
      misses += std::abs(residual) > 1e-12 * spreads_[j].wide ? 1 : 0;
    }
    return 100 * misses <= rows;
  }

  const Model& model_;
  Index rows_ = 0;
  std::vector<std::int32_t> ordered_;  // The columns of numbers and dates.
  Numbers sample_;
  std::vector<Spread> spreads_;
  Eigen::MatrixXf directions_;  // One for each of ordered_.
};

std::vector<bool> descendants_of(std::int32_t column,
                                 const std::vector<std::vector<std::int32_t>>& children) {
  std::vector<bool> reached(children.size());
  for (std::vector<std::int32_t> open{column}; !open.empty();) {
    const std::int32_t parent = open.back();
    open.pop_back();
    for (const std::int32_t child : children[parent]) {
      if (!reached[child]) open.push_back(child);
      reached[child] = true;
    }
  }
  return reached;
}

}  // namespace

std::vector<Relation> find_relations(const Model& model, const Numbers& numbers,
                                     const std::vector<bool>& free, int threads) {
  const Index count = std::ssize(numbers);
  std::vector<Relation> relations(count);
  if (std::ranges::count_if(model.columns, has_order) < 2 || std::ranges::count(free, true) == 0)
    return relations;
  const Search search(model, numbers, threads);
  std::vector<Found> found(count);
  const std::vector<bool> none(count);
  for_each_job(count, 8192, threads, [&](Index j) {
    if (free[j]) found[j] = search.find(static_cast<std::int32_t>(j), none);
  });

  // Any column of a relation could be its child. A sum comes before its terms, and otherwise a later column
  // first.
  std::vector<std::int32_t> order;
  for (auto j = static_cast<std::int32_t>(count) - 1; j >= 0; --j) {
    if (!found[j].relation.parents.empty()) order.push_back(j);
  }
  std::ranges::stable_sort(
      order, {}, [&](std::int32_t j) { return std::round(std::log2(std::max(1.0, found[j].gain))); });
  std::vector<std::vector<std::int32_t>> children(count);
  for (const std::int32_t j : order) {
    const std::vector<bool> barred = descendants_of(j, children);
    const bool cycles =
        std::ranges::any_of(found[j].relation.parents, [&](std::int32_t parent) { return barred[parent]; });
    relations[j] = cycles ? search.find(j, barred).relation : std::move(found[j].relation);
    for (const std::int32_t parent : relations[j].parents) children[parent].push_back(j);
  }
  return relations;
}

}  // namespace lockstep::gan
