// Between a table and its tokens, on the host.
#pragma once

#include <optional>

#include "lockstep/gan.hpp"

namespace lockstep::gan {

/// Rows by columns. Each counts from 0 within its column.
using Tokens = Matrix<std::uint16_t>;

/// Sets the schema, the columns and options.bins of a model that has its options, and adds to its report's
/// warnings. Returns the table's tokens, of which the columns' shares are the frequencies.
Tokens learn_encoding(Context& context, Model& model, const Table& table, const FitExtras& extras,
                      int threads);

/// The tokens of a table like the training data, for training on.
Tokens encode(const Model& model, const Table& table, int threads);

/// Makes the columns' shares those of a table to train on, and warns of cells that its bins do not cover.
void recount(Model& model, const Table& table, const Tokens& tokens);

/// A request's conditions, checked.
struct Given {
  std::vector<std::int32_t> tokens;  ///< For each column: the token that it must have, or -1.
  /// For each column, or for none: its cell as the column is modelled, with NaN for a missing one.
  std::vector<std::optional<double>> cells{};
  /// For each column, or for none: the related column whose given cell it follows from, or -1.
  std::vector<std::int32_t> leaders{};
};

Given read_conditions(const Model& model, std::span<const Condition> conditions);

/// Row i depends on its tokens, the seed and first + i alone. Given columns get exactly their values.
Table decode(const Model& model, const Tokens& tokens, const Given& given, std::uint64_t seed, Index first,
             int threads);

/// Throws unless the columns are sound, and agree with the schema.
void check_columns(const Model& model);

}  // namespace lockstep::gan
