// What is settled before any cell is read: the columns, their declared types and their shares of the tokens.
#pragma once

#include "gan/encoding.hpp"

namespace lockstep::gan {

struct ColumnPlan {
  std::optional<ColumnType> declared{};
  int most_tokens = 0;
};

/// Sets the model's schema, but for its levels, and options.bins.
std::vector<ColumnPlan> plan_columns(Model& model, const Table& table, const std::vector<ColumnId>& ignored);

}  // namespace lockstep::gan
