// Gaussian mixtures, by EM or variational Bayes. Inputs are numeric, and NaN is a missing cell: a row is
// fitted and scored on the cells that it has. docs/gmm.md is the guide.
#pragma once

#include "lockstep/context.hpp"
#include "lockstep/data.hpp"
#include "lockstep/gmm/model.hpp"
#include "lockstep/predictor.hpp"

namespace lockstep::gmm {

template <class Start>
struct Extras {
  Values weights{};                ///< Finite and not negative. A row of weight 2 counts as two rows.
  std::vector<ColumnId> ignore{};  ///< Columns of x that are not inputs.
  /// The first start, which sets the number of components. Its covariance may be of any type. Where it has a
  /// schema, that chooses the columns.
  const Start* start = nullptr;
  ProgressCallback on_progress{};
};

using FitExtras = Extras<Model>;

/// Where x is a Table, a column of it that is given as the weights is not an input.
LOCKSTEP_API Model fit(Context& context, const Features& x, const Options& options,
                       const FitExtras& extras = {});

/// Fits each column on its own, all at once. Without a given start, components ascend by their means.
LOCKSTEP_API ColumnMixtures fit_columns(Context& context, const Features& x, const Options& options,
                                        const Extras<ColumnMixtures>& extras = {});

/// Each row's likeliest component.
LOCKSTEP_API std::vector<std::int32_t> predict(Context& context, const Model& model, const Features& x);
/// Rows by components.
LOCKSTEP_API Matrix<double> probabilities(Context& context, const Model& model, const Features& x);
/// The natural logarithm. It is 0 for a row with no cell.
LOCKSTEP_API std::vector<double> log_density(Context& context, const Model& model, const Features& x);

/// "log_likelihood", as a weighted mean over the rows that have any cell; "bic" and "aic".
LOCKSTEP_API std::vector<Score> evaluate(Context& context, const Model& model, const Features& x,
                                         const Values& weights = {});

struct Sample {
  Matrix<double> rows;
  std::vector<std::int32_t> components;  ///< The one that each row came from.
};

/// Rows [first, first + count) of the endless sequence that `seed` keys, so a large sample can come in
/// pieces.
LOCKSTEP_API Sample sample(Context& context, const Model& model, Index count, std::uint64_t seed = 0,
                           Index first = 0);

/// The mixture of the other columns, given these values. A NaN leaves its column free.
/// `values` holds one for each of the model's columns.
LOCKSTEP_API Model conditional(const Model& model, std::span<const double> values);

/// A row for each component: "cluster", "weight", and then "mean_NAME" and "variance_NAME" for each column.
/// A column without a name has its position instead.
LOCKSTEP_API Table cluster_table(const Model& model);

/// A row for each column and component: "column", "weight", "mean" and "standard_deviation".
LOCKSTEP_API Table centroids(const Model& model);
LOCKSTEP_API Table centroids(const ColumnMixtures& mixtures);

}  // namespace lockstep::gmm
