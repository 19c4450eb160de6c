// The quality report of given tables. docs/gan-quality.md defines the scores.
#pragma once

#include <functional>
#include <span>

#include "lockstep/context.hpp"
#include "lockstep/gan/quality.hpp"
#include "lockstep/table.hpp"

namespace lockstep::gan {

/// One column in each of the tables.
struct ComparedColumn {
  const Column* held_out;
  const Column* synthetic;
  const Column* training;  ///< Null in every column, or in none.
  /// Reads any of the three as numbers. Without it they are categories, which match by value.
  std::function<std::vector<double>(const Column&)> numbers{};
};

/// The most synthetic rows that `compare` has a use for.
Index synthetic_rows_wanted(Index held_out_rows, Index columns);

/// Needs a column, and a row in each table. The seed keys which rows and pairs stand for a large table.
Quality compare(Context& context, std::span<const ComparedColumn> columns, std::uint64_t seed);

}  // namespace lockstep::gan
