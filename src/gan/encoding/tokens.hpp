// The tokens of one column.
#pragma once

#include "gan/encoding.hpp"
#include "gan/encoding/bins.hpp"

namespace lockstep::gan {

using ColumnTokens = std::vector<std::uint16_t>;
/// Each column's cells as they are modelled. Those of categories and identifiers are not needed.
using Numbers = std::vector<std::vector<double>>;

inline bool has_order(const ColumnCode& code) {
  return code.type == ColumnType::number || code.type == ColumnType::date;
}

inline Index token_count(const ColumnCode& code) {
  return std::ssize(code.bins) + std::ssize(code.relation.residuals) + (code.has_missing ? 1 : 0);
}

std::string label_of(const Model& model, Index j);

/// The place among the model's columns of one that is named, or counted, as in the training data.
Index place_of_column(const Model& model, const ColumnId& column);

/// -1 if there is none.
inline std::int32_t missing_token(const ColumnCode& code) {
  return code.has_missing ? static_cast<std::int32_t>(token_count(code)) - 1 : -1;
}

/// The token of a number or date, or -1. `predicted` is NaN unless there is a relation whose parents have
/// cells.
std::int32_t token_of(const ColumnCode& code, double cell, double predicted);

/// The nearest number that a sample could have.
double nearest_cell(const ColumnCode& code, double x);

/// The cells of a column of numbers or dates.
std::vector<double> numbers_of(const ColumnCode& code, const Field& field, const Column& column);

/// Throws for a cell that has no token.
ColumnTokens encode_column(const Model& model, Index j, const Column& column, const Numbers& numbers);

Tokens interleave(const std::vector<ColumnTokens>& columns, int threads);

/// Distinct rows in ascending order: one at random from each of up to `most` even stretches.
std::vector<Index> some_rows(Index rows, Index most, std::uint64_t seed);

}  // namespace lockstep::gan
