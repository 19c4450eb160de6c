#include <numeric>

#include "core/archive.hpp"
#include "data/schema.hpp"
#include "gan/encoding/categories.hpp"
#include "gan/encoding/dates.hpp"
#include "gan/encoding/relations.hpp"

namespace lockstep::gan {
namespace {

bool all_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double x) { return std::isfinite(x); });
}

bool is_range(double low, double high) { return std::isfinite(low) && std::isfinite(high) && low <= high; }

/// Every piece is one value or a finite range, and `allows` it.
template <class Allows>
bool are_sound(const Bins& bins, const Allows& allows) {
  return std::ranges::all_of(bins, [&](const Bin& bin) {
    double end = 0;
    for (const Piece& piece : bin.pieces) {
      if (piece.low != piece.high && !is_range(piece.low, piece.high)) return false;
      if (!(piece.end >= end) || !std::isfinite(piece.mean) || !is_range(0, piece.deviation) ||
          !allows(piece))
        return false;
      end = piece.end;
    }
    return end == 1 && !std::isnan(bin.edge);
  });
}

bool has_sound_numbers(const ColumnCode& code) {
  const bool is_date = code.type == ColumnType::date;
  if (!is_range(code.low, code.high) || !is_range(0, code.grid.step) || !is_range(1, code.grid.scale))
    return false;
  if (is_date && (code.spelling.empty() || code.low < earliest_date || code.high > latest_date)) return false;
  const auto is_allowed = [&](const Piece& piece) {
    return (piece.low >= code.low && piece.high <= code.high) || (!is_date && std::isinf(piece.low));
  };
  return are_sound(code.bins, is_allowed) && std::ranges::all_of(code.bins, [](const Bin& bin) {
           return std::ranges::is_sorted(bin.pieces, {}, &Piece::low);
         });
}

bool has_sound_levels(const ColumnCode& code, const Field& field) {
  const auto is_level = [&](const Piece& piece) {
    return piece.low == piece.high && piece.low == std::floor(piece.low) && piece.low >= new_identifier &&
           piece.low < static_cast<double>(field.levels.size());
  };
  return are_sound(code.bins, is_level) && std::ranges::count(level_tokens(code, field), -1) == 0 &&
         code.unlisted_token >= -1 && code.unlisted_token < std::ssize(code.bins) &&
         code.first_identifier >= 0 && code.first_identifier <= Index{1} << 53;
}

bool has_sound_relation(const ColumnCode& code, std::span<const ColumnCode> columns) {
  const Relation& relation = code.relation;
  if (relation.parents.empty()) return relation == Relation{};
  const auto is_parent = [&](std::int32_t j) {
    return j >= 0 && j < std::ssize(columns) && has_order(columns[j]);
  };
  const std::vector<double>& xs = relation.curve_x;
  const bool has_function = xs.empty() ? relation.slopes.size() == relation.parents.size()
                                       : relation.parents.size() == 1 && xs.size() >= 2 &&
                                             std::ranges::adjacent_find(xs, std::greater_equal{}) == xs.end();
  return has_order(code) && relation.parents.size() <= most_parents &&
         std::ranges::all_of(relation.parents, is_parent) && has_function &&
         relation.curve_y.size() == xs.size() && all_finite(xs) && all_finite(relation.curve_y) &&
         all_finite(relation.slopes) && std::isfinite(relation.intercept) && !relation.residuals.empty() &&
         are_sound(relation.residuals, [](const Piece& piece) { return std::isfinite(piece.low); }) &&
         is_range(relation.low, relation.high) && relation.low >= code.low && relation.high <= code.high &&
         all_finite(relation.spikes) && std::ranges::is_sorted(relation.spikes) &&
         relation.orphans.size() == code.shares.size() && all_finite(relation.orphans);
}

bool has_sound_tokens(const ColumnCode& code) {
  const auto is_share = [](double share) { return share > 0 && share <= 1; };
  return std::ssize(code.shares) == token_count(code) && std::ranges::all_of(code.shares, is_share) &&
         std::abs(std::accumulate(code.shares.begin(), code.shares.end(), 0.0) - 1) < 1e-6 &&
         code.ranks.size() == (has_order(code) ? code.shares.size() : 0) && all_finite(code.ranks);
}

}  // namespace

void check_columns(const Model& model) {
  const std::vector<Field>& fields = model.schema.inputs;
  if (!is_sound(model.schema) || fields.size() != model.columns.size() || fields.size() > most_columns)
    fail_damaged("its ", model.columns.size(), " columns do not agree with its schema");
  Index tokens = 0;
  std::vector<std::vector<std::int32_t>> parents;
  for (Index j = 0; j < std::ssize(fields); ++j) {
    const ColumnCode& code = model.columns[j];
    const auto require = [&](bool sound, const char* part) {
      if (!sound) fail_damaged("the ", part, " of ", label_of(model, j), " cannot be right");
    };
    require(code.type >= ColumnType::number && code.type <= ColumnType::identifier &&
                code.kind >= ColumnKind::numeric && code.kind <= ColumnKind::text,
            "type");
    require(has_sound_tokens(code), "tokens");
    require(has_order(code) ? has_sound_numbers(code) : has_sound_levels(code, fields[j]), "bins");
    require(has_sound_relation(code, model.columns), "relation");
    tokens += token_count(code);
    parents.push_back(code.relation.parents);
  }
  if (tokens > most_tokens) fail_damaged("it has ", tokens, " tokens, and the most is ", most_tokens);
  std::size_t ordered = 0;
  for (const std::vector<std::int32_t>& wave : in_waves(parents)) ordered += wave.size();
  if (ordered != fields.size()) fail_damaged("its columns' relations form a cycle");
}

}  // namespace lockstep::gan
