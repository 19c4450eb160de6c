// Whether boosted trees can tell synthetic rows from real ones.
#include "gan/quality/scores.hpp"
#include "lockstep/gbdt.hpp"

namespace lockstep::gan {
namespace {

constexpr Index folds = 3;
constexpr Index fewest_rows = 3 * folds;
constexpr Index most_detection_rows = 5000;
constexpr Index most_detection_columns = 200;

/// Real and synthetic rows in turn.
struct Labelled {
  Matrix<double> x;
  std::vector<double> is_real;
};

Labelled gather(const Cells& cells, std::span<const Index> columns, std::span<const Index> rows) {
  Labelled data{Matrix<double>(2 * std::ssize(rows), std::ssize(columns)),
                std::vector<double>(2 * rows.size())};
  for (Index i = 0; i < std::ssize(rows); ++i) {
    data.is_real[2 * i] = 1;
    for (Index j = 0; j < std::ssize(columns); ++j) {
      data.x(2 * i, j) = cells.columns[columns[j]].held_out[rows[i]];
      data.x(2 * i + 1, j) = cells.columns[columns[j]].synthetic[rows[i]];
    }
  }
  return data;
}

}  // namespace

double detection_score(Context& context, const Cells& cells, std::uint64_t seed) {
  const Index rows = std::min({cells.rows().held_out, cells.rows().synthetic, most_detection_rows});
  if (rows < fewest_rows) return Quality::unmeasured;
  const std::vector<Index> columns =
      pick(std::ssize(cells.columns), most_detection_columns, key_for(Choosing::columns, seed));

  // Leaves are limited by their Hessians alone, as XGBoost's are, so that ten rows can be told apart too.
  gbdt::Options options{.objective = gbdt::Objective::binary,
                        .max_depth = 6,
                        .min_leaf_rows = 1,
                        .min_leaf_hessian = 1,
                        .l2 = 1,
                        .category_smoothing = 1,
                        .category_l2 = 0,
                        .min_category_rows = 1,
                        .seed = seed};
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (cells.columns[columns[j]].categorical) options.categorical.emplace_back(j);
  }

  double auc = 0;
  for (Index fold = 0; fold < folds; ++fold) {
    std::vector<Index> fitted;
    std::vector<Index> scored;
    for (Index i = 0; i < rows; ++i) (i % folds == fold ? scored : fitted).push_back(i);
    const Labelled training = gather(cells, columns, fitted);
    const Labelled test = gather(cells, columns, scored);
    const gbdt::Model detector = gbdt::fit(context, training.x, training.is_real, options);
    auc += gbdt::evaluate(context, detector, {test.x, test.is_real}, {"auc"}).front().value;
  }
  return 2 - 2 * std::max(auc / folds, 0.5);
}

}  // namespace lockstep::gan
