#include "lockstep/table.hpp"

#include <unordered_map>

#include "core/names.hpp"
#include "core/text.hpp"

namespace lockstep {

Column Column::numeric(std::string name, std::vector<double> values) {
  Column column(std::move(name), ColumnKind::numeric);
  column.numbers_ = std::move(values);
  return column;
}

Column Column::categorical(std::string name, std::vector<std::int32_t> codes,
                           std::vector<std::string> levels) {
  for (const std::int32_t code : codes) {
    if (code < -1 || code >= std::ssize(levels)) {
      fail(ErrorCode::invalid_argument, "Column::categorical: '", name, "' has the code ", code, " but ",
           levels.size(), " levels");
    }
  }
  Column column(std::move(name), ColumnKind::categorical);
  column.codes_ = std::move(codes);
  column.levels_ = std::move(levels);
  return column;
}

Column Column::categorical(std::string name, const std::vector<std::string>& values) {
  Column column(std::move(name), ColumnKind::categorical);
  std::unordered_map<std::string_view, std::int32_t> codes{{"", -1}};
  column.codes_.reserve(values.size());
  for (const std::string& value : values) {
    const auto [entry, is_new] = codes.emplace(value, static_cast<std::int32_t>(column.levels_.size()));
    if (is_new) column.levels_.push_back(value);
    column.codes_.push_back(entry->second);
  }
  return column;
}

Column Column::text(std::string name, const std::vector<std::string>& values) {
  Column column = categorical(std::move(name), values);
  column.kind_ = ColumnKind::text;
  return column;
}

std::string Column::text_at(Index row) const {
  if (is_numeric()) return std::isnan(numbers_[row]) ? "" : number_text(numbers_[row]);
  return codes_[row] < 0 ? "" : levels_[codes_[row]];
}

Column Column::take(std::span<const Index> rows) const {
  Column taken(name_, kind_);
  taken.levels_ = levels_;
  for (const Index row : rows) {
    if (row < 0 || row >= size()) {
      fail(ErrorCode::invalid_argument, "take: there is no row ", row, " among ", size());
    }
    if (is_numeric()) {
      taken.numbers_.push_back(numbers_[row]);
    } else {
      taken.codes_.push_back(codes_[row]);
    }
  }
  return taken;
}

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)) {
  const ColumnNames distinct(names(), std::ssize(columns_));
  for (Index j = 0; j < distinct.width(); ++j) {
    if (columns_[j].size() != rows()) {
      fail(ErrorCode::invalid_argument, "Table: ", column_label(columns_[j].name(), j), " has ",
           columns_[j].size(), " rows, but the first has ", rows());
    }
  }
}

std::vector<std::string> Table::names() const {
  std::vector<std::string> names;
  names.reserve(columns_.size());
  for (const Column& column : columns_) names.push_back(column.name());
  return names;
}

Index Table::position(const ColumnId& column) const {
  return ColumnNames(names(), std::ssize(columns_)).position(column);
}

Table Table::take(std::span<const Index> rows) const {
  std::vector<Column> taken;
  taken.reserve(columns_.size());
  for (const Column& column : columns_) taken.push_back(column.take(rows));
  return Table(std::move(taken));
}

}  // namespace lockstep
