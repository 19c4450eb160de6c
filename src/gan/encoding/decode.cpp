#include <unordered_map>

#include "core/text.hpp"
#include "gan/encoding/categories.hpp"
#include "gan/encoding/dates.hpp"
#include "gan/encoding/jobs.hpp"
#include "gan/encoding/relations.hpp"

namespace lockstep::gan {
namespace {

/// Draws cells, as they are modelled.
struct Drawer {
  const Model& model;
  const Tokens& tokens;
  std::uint64_t seed;
  Index first;
  Numbers numbers = Numbers(model.columns.size());

  [[nodiscard]] ops::RandomBits bits(Index i, Index j, Index attempt = 0) const {
    return ops::draw(seed, ops::Purpose::gan_cells, first + i, j + attempt * most_columns);
  }

  [[nodiscard]] double plain_cell(Index i, Index j, Index token) const {
    const ColumnCode& code = model.columns[j];
    if (token >= std::ssize(code.bins)) return missing_cell;
    const Bin& bin = code.bins[token];
    return is_one_value(bin) ? bin.pieces.front().low : draw_cell(bin, code.grid, bits(i, j));
  }

  /// From the row's own token at the first attempt, if that is a residual's, and otherwise from any.
  [[nodiscard]] double residual(Index i, Index j, Index attempt) const {
    const ColumnCode& code = model.columns[j];
    const Bins& residuals = code.relation.residuals;
    const ops::RandomBits random = bits(i, j, attempt);
    Index place = tokens(i, j) - std::ssize(code.bins);
    if (attempt > 0 || place < 0 || place >= std::ssize(residuals))
      place = draw_place(std::span(code.shares).subspan(code.bins.size(), residuals.size()), random[3]);
    return draw_cell(residuals[place], code.grid, random);
  }

  [[nodiscard]] double related_cell(Index i, Index j) const {
    const ColumnCode& code = model.columns[j];
    const Relation& relation = code.relation;
    const Index token = tokens(i, j);
    if (token < std::ssize(code.bins) || token == missing_token(code)) return plain_cell(i, j, token);
    const double predicted = snap(code.grid, predict(relation, numbers, i));
    if (!std::isfinite(predicted)) {
      const std::int32_t other = draw_place(relation.orphans, bits(i, j)[3]);
      return other < 0 ? relation.low : plain_cell(i, j, other);
    }
    // Drawing again keeps cells from piling up at the ends of the range, or on a point mass.
    constexpr Index attempts = 4;
    double cell = 0;
    for (Index attempt = 0; attempt < attempts; ++attempt) {
      cell = snap(code.grid, predicted + residual(i, j, attempt));
      if (cell >= relation.low && cell <= relation.high && follows(relation, cell, predicted)) return cell;
    }
    // What would end after the last date has not ended yet.
    if (code.type == ColumnType::date && code.has_missing && cell > relation.high) return missing_cell;
    if (!follows(relation, cell, predicted)) cell = snap_up(code.grid, just_above(cell));
    return std::clamp(cell, relation.low, relation.high);
  }

  [[nodiscard]] double led_cell(Index i, Index j, Index leader) const {
    return nearest_cell(model.columns[j],
                        invert(model.columns[leader].relation, numbers[leader][i] - residual(i, leader, 0)));
  }
};

Column of_kind(const ColumnCode& code, const Field& field, std::vector<std::int32_t> codes,
               std::vector<std::string> levels) {
  if (code.kind == ColumnKind::categorical)
    return Column::categorical(field.name, std::move(codes), std::move(levels));
  std::vector<std::string> cells(codes.size());
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (codes[i] >= 0) cells[i] = levels[codes[i]];
  }
  return Column::text(field.name, cells);
}

Column write_numbers(const ColumnCode& code, const Field& field, std::vector<double> cells) {
  const bool is_date = code.type == ColumnType::date;
  if (code.kind == ColumnKind::numeric) {
    if (is_date)
      std::ranges::transform(cells, cells.begin(),
                             [](double x) { return std::isnan(x) ? x : compact_date(x); });
    return Column::numeric(field.name, std::move(cells));
  }
  // Cells are spelt once each. Two may still share a spelling, so the levels are merged.
  std::unordered_map<double, std::int32_t> places;
  std::vector<std::string> spelt;
  std::vector<std::int32_t> codes(cells.size(), -1);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (std::isnan(cells[i])) continue;
    const auto [entry, is_new] = places.try_emplace(cells[i], static_cast<std::int32_t>(spelt.size()));
    if (is_new) spelt.push_back(is_date ? write_date(cells[i], code.spelling) : number_text(cells[i]));
    codes[i] = entry->second;
  }
  const Column merged = Column::categorical("", spelt);
  for (std::int32_t& level : codes) level = level < 0 ? -1 : merged.codes()[level];
  return of_kind(code, field, std::move(codes), merged.levels());
}

Column write_levels(const ColumnCode& code, const Field& field, std::vector<double> cells, Index first) {
  const Index first_number = code.first_identifier + first;
  if (code.kind == ColumnKind::numeric) {
    std::vector<double> values;
    for (const std::string& level : field.levels)
      values.push_back(parse_number<double>(level).value_or(missing_cell));
    for (Index i = 0; i < std::ssize(cells); ++i) {
      if (!std::isnan(cells[i]))
        cells[i] =
            cells[i] < 0 ? static_cast<double>(first_number + i) : values[static_cast<Index>(cells[i])];
    }
    return Column::numeric(field.name, std::move(cells));
  }
  std::vector<std::string> levels = field.levels;
  std::vector<std::int32_t> codes(cells.size(), -1);
  for (Index i = 0; i < std::ssize(cells); ++i) {
    if (cells[i] >= 0) codes[i] = static_cast<std::int32_t>(cells[i]);
    if (cells[i] != new_identifier) continue;
    codes[i] = static_cast<std::int32_t>(levels.size());
    levels.push_back(concat("synthetic-", first_number + i));
  }
  return of_kind(code, field, std::move(codes), std::move(levels));
}

}  // namespace

Table decode(const Model& model, const Tokens& tokens, const Given& given, std::uint64_t seed, Index first,
             int threads) {
  const Index count = std::ssize(model.columns);
  const Index rows = tokens.rows();
  const auto given_cell = [&](Index j) { return given.cells.empty() ? std::nullopt : given.cells[j]; };
  const auto leader_of = [&](Index j) { return given.leaders.empty() ? -1 : given.leaders[j]; };
  std::vector<std::vector<std::int32_t>> needs(count);
  for (Index j = 0; j < count; ++j) {
    if (!given_cell(j))
      needs[j] = leader_of(j) >= 0 ? std::vector{leader_of(j)} : model.columns[j].relation.parents;
  }
  std::vector<std::int32_t> order;
  for (const std::vector<std::int32_t>& wave : in_waves(needs))
    order.insert(order.end(), wave.begin(), wave.end());

  Drawer drawer{model, tokens, seed, first};
  for_each_job(count, rows / 8, threads,
               [&](Index j) { drawer.numbers[j].assign(rows, given_cell(j).value_or(0)); });
  constexpr Index block = 1024;
  for_each_job((rows + block - 1) / block, block * count, threads, [&](Index job) {
    const Index begin = job * block;
    const Index end = std::min(rows, begin + block);
    for (const std::int32_t j : order) {
      std::vector<double>& cells = drawer.numbers[j];
      if (leader_of(j) >= 0) {
        for (Index i = begin; i < end; ++i) cells[i] = drawer.led_cell(i, j, leader_of(j));
      } else if (!needs[j].empty()) {
        for (Index i = begin; i < end; ++i) cells[i] = drawer.related_cell(i, j);
      } else if (!given_cell(j)) {
        for (Index i = begin; i < end; ++i) cells[i] = drawer.plain_cell(i, j, tokens(i, j));
      }
    }
  });

  std::vector<Column> columns(count, Column::numeric("", {}));
  for_each_job(count, rows / 4, threads, [&](Index j) {
    const ColumnCode& code = model.columns[j];
    const Field& field = model.schema.inputs[j];
    std::vector<double> cells = std::move(drawer.numbers[j]);
    columns[j] = has_order(code) ? write_numbers(code, field, std::move(cells))
                                 : write_levels(code, field, std::move(cells), first);
  });
  return Table(std::move(columns));
}

}  // namespace lockstep::gan
