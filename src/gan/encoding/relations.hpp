// Numbers that other columns nearly determine.
#pragma once

#include <algorithm>

#include "gan/encoding/tokens.hpp"

namespace lockstep::gan {

inline constexpr int most_parents = 3;

/// Not finite where a parent's cell is not.
double predict(const Relation& relation, const Numbers& numbers, Index row);

/// The one parent's cell that gives this prediction. The relation must be invertible.
double invert(const Relation& relation, double predicted);
bool is_invertible(const Relation& relation);

/// Whether the cell is encoded by its residual.
inline bool follows(const Relation& relation, double cell, double predicted) {
  return std::isfinite(cell - predicted) && !std::ranges::binary_search(relation.spikes, cell);
}

inline double residual_of(const Grid& grid, double cell, double predicted) {
  return snap(grid, cell - snap(grid, predicted));
}

/// The parents, function and spikes of each column that has a tight relation, without cycles. The columns
/// must have their own bins and shares. Only those that are `free` get parents.
std::vector<Relation> find_relations(const Model& model, const Numbers& numbers,
                                     const std::vector<bool>& free, int threads);

/// Gives a column that relation, with bins for its residuals and for the cells that do not follow it.
/// A column with too few tokens for both stays as it is.
void learn_residuals(ColumnCode& code, Relation relation, std::span<const double> cells,
                     const Numbers& numbers, const BinLimits& limits);

/// Groups the columns so that each comes after all that it `needs`. Those in a cycle are left out.
std::vector<std::vector<std::int32_t>> in_waves(const std::vector<std::vector<std::int32_t>>& needs);

}  // namespace lockstep::gan
