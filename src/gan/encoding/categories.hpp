// Categories and identifiers.
#pragma once

#include "gan/encoding/bins.hpp"
#include "lockstep/schema.hpp"

namespace lockstep::gan {

/// In a bin of categories: a new identifier.
inline constexpr double new_identifier = -1;

/// The rows of each level. An empty level is a missing cell, and counts none.
std::vector<Index> count_levels(const Column& column);

/// A numeric column's values as levels.
Column as_levels(const Column& column);

/// Sets the type, bins and levels. A column that is `declared` categorical gets no new identifiers.
/// Returns a warning, or nothing.
std::string learn_categories(ColumnCode& code, Field& field, const Column& column, int most_tokens,
                             bool declared);

/// Every cell that is not missing becomes a new identifier.
void learn_identifiers(ColumnCode& code, const Column& column);

/// Whether ascending cells are distinct integers that count the rows, or whose name says that they identify
/// them.
bool are_identifiers(std::span<const double> sorted, const std::string& name);

/// The token of each of the field's levels.
std::vector<std::int32_t> level_tokens(const ColumnCode& code, const Field& field);

}  // namespace lockstep::gan
