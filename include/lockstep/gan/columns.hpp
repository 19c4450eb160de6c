// How each column of a table becomes one token, and a token a cell again. docs/gan-columns.md is the guide.
#pragma once

#include <string>
#include <vector>

#include "lockstep/table.hpp"

namespace lockstep::gan {

/// A date is modelled as its seconds since 1970, and a category as its place among the schema's levels.
enum class ColumnType { number, date, category, identifier };

/// A column's precision: its cells are multiples of step / scale. A step of 0 allows any number.
struct Grid {
  double step = 0;
  double scale = 1;  ///< A power of ten.

  bool operator==(const Grid&) const = default;
};

/// The cells from `low` to `high`, spread evenly, or as a normal density where there is a deviation.
struct Piece {
  double low = 0;
  double high = 0;
  double end = 1;  ///< The share of its token that this piece and the earlier ones hold.
  double mean = 0;
  double deviation = 0;

  bool operator==(const Piece&) const = default;
};

struct Bin {
  std::vector<Piece> pieces;
  double edge = 0;  ///< A number belongs to the first bin whose edge it does not exceed, or to the last.

  bool operator==(const Bin&) const = default;
};

/// A column's cell is what earlier-decoded columns predict, plus a residual.
struct Relation {
  std::vector<std::int32_t> parents{};  ///< Places among the model's columns. Empty if there is no relation.
  std::vector<double> slopes{};         ///< One for each parent, unless there is a curve.
  double intercept = 0;
  std::vector<double> curve_x{};  ///< The ascending knots of a piecewise linear function of one parent.
  std::vector<double> curve_y{};
  std::vector<Bin> residuals{};
  double low = 0;  ///< The range of the cells that follow the relation.
  double high = 0;
  std::vector<double> spikes{};   ///< Ascending point masses that do not follow it.
  std::vector<double> orphans{};  ///< Each token's count among the rows that lack a parent.

  bool operator==(const Relation&) const = default;
};

/// The tokens are the bins, then the relation's residuals, then one for a missing cell.
struct ColumnCode {
  /// Each token's share of the rows. There is at least one token, and no share is 0.
  std::vector<double> shares;
  /// For a column with an order: each token's place in it, from -2 to 2, and 0 for a missing cell. Otherwise
  /// empty.
  std::vector<double> ranks;

  ColumnType type = ColumnType::number;
  ColumnKind kind = ColumnKind::numeric;
  std::vector<Bin> bins{};  ///< Among categories, the value -1 stands for a new identifier.
  Relation relation{};
  bool has_missing = false;
  Grid grid{};
  double low = 0;  ///< The range of the finite cells.
  double high = 0;
  std::string spelling{};            ///< Of a date, such as "%d/%m/%Y".
  std::int32_t unlisted_token = -1;  ///< For a category that is not among the levels, if any.
  Index first_identifier = 1;        ///< The number in row 0 of a sample.

  bool operator==(const ColumnCode&) const = default;
};

}  // namespace lockstep::gan
