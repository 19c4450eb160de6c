#include "gan/tables.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "core/text.hpp"

namespace lockstep::bench {
namespace {

/// A column is a function of a standard normal score for each row.
struct Recipe {
  const char* name;
  double (*number)(double score) = nullptr;
  int levels = 0;
  double skew = 0;  ///< The share of level k falls as (k + 1)^-skew.
};

constexpr auto recipes = std::to_array<Recipe>({
    {"age", [](double z) { return std::clamp(36 * std::exp(0.36 * z), 17.0, 90.0); }},
    {"employer", nullptr, 9, 2},
    {"weight", [](double z) { return 165'000 * std::exp(0.6 * z); }},
    {"degree", nullptr, 16, 1},
    {"schooling", [](double z) { return std::clamp(10 + 2.6 * z, 1.0, 16.0); }},
    {"marriage", nullptr, 7, 1.3},
    {"occupation", nullptr, 15, 0.5},
    {"household", nullptr, 6, 1},
    {"origin", nullptr, 5, 3},
    {"sex", nullptr, 2, 1},
    {"gain", [](double z) { return z < 1.39 ? 0 : 2000 * std::exp(2.4 * (z - 1.39)); }},
    {"loss", [](double z) { return z < 1.68 ? 0 : 1400 + 900 * (z - 1.68); }},
    {"hours", [](double z) { return std::clamp(40 + 20 * (z - std::clamp(z, -0.6, 0.6)), 1.0, 99.0); }},
    {"country", nullptr, 42, 2},
    {"income", nullptr, 2, 1.65},
});

/// Each score mixes noise with those of the first column and the last so far. The last counts by its size
/// too, so that the rows are no Gaussian copula.
std::vector<double> next_scores(std::span<const double> first, std::span<const double> last, Index column) {
  constexpr double mean_size = 0.8;  // of a standard normal
  std::mt19937 engine(column);
  std::normal_distribution<double> noise;
  const double sign = column % 2 == 0 ? 1 : -1;
  std::vector<double> scores(first.size());
  for (std::size_t i = 0; i < scores.size(); ++i) {
    scores[i] = column == 0 ? noise(engine)
                            : 0.3 * sign * first[i] + 0.6 * last[i] + 0.7 * (std::abs(last[i]) - mean_size) +
                                  0.6 * noise(engine);
  }
  return scores;
}

Column categories(std::string name, const Recipe& recipe, std::span<const double> scores) {
  std::vector<std::string> levels(recipe.levels);
  std::vector<double> ends(recipe.levels);
  for (int k = 0; k < recipe.levels; ++k) {
    levels[k] = std::string(1 + k / 26, static_cast<char>('a' + k % 26));
    ends[k] = std::pow(k + 1, -recipe.skew);
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<std::int32_t> codes(scores.size());
  std::ranges::transform(scores, codes.begin(), [&](double z) {
    const double below = std::erfc(-z / std::numbers::sqrt2) / 2;
    return static_cast<std::int32_t>(std::ranges::lower_bound(ends, below * ends.back()) - ends.begin());
  });
  return Column::categorical(std::move(name), std::move(codes), std::move(levels));
}

Column integers(std::string name, const Recipe& recipe, std::vector<double> scores) {
  for (double& score : scores) score = std::round(recipe.number(score));
  return Column::numeric(std::move(name), std::move(scores));
}

}  // namespace

Table census_table(Index rows, Index columns) {
  std::vector<Column> made;
  std::vector<double> first(rows);
  std::vector<double> scores(rows);
  for (Index j = 0; j < columns; ++j) {
    scores = next_scores(first, scores, j);
    if (j == 0) first = scores;
    const Recipe& recipe = recipes.at(j % recipes.size());
    const std::string name = j < std::ssize(recipes) ? recipe.name : concat(recipe.name, "_", j);
    made.push_back(recipe.levels > 0 ? categories(name, recipe, scores) : integers(name, recipe, scores));
  }
  return Table(std::move(made));
}

}  // namespace lockstep::bench
