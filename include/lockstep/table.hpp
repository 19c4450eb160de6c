#pragma once

#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lockstep/api.hpp"

namespace lockstep {

/// Names a column, or gives its position from 0. Digits are a position unless a column has that name.
struct ColumnId {
  std::string text;

  ColumnId(std::string name) : text(std::move(name)) {}
  ColumnId(const char* name) : text(name) {}
  template <std::integral Integer>
  ColumnId(Integer position) : text(std::to_string(position)) {}
  bool operator==(const ColumnId&) const = default;
};

enum class ColumnKind { numeric, categorical, text };

/// A named column. Numbers are doubles, with NaN for missing. Categories and text are codes into
/// a list of strings, with -1 for missing.
class LOCKSTEP_API Column {
 public:
  static Column numeric(std::string name, std::vector<double> values);
  static Column categorical(std::string name, std::vector<std::int32_t> codes,
                            std::vector<std::string> levels);
  /// An empty string is a missing value.
  static Column categorical(std::string name, const std::vector<std::string>& values);
  /// Free text. Families that read no text take it as categories.
  static Column text(std::string name, const std::vector<std::string>& values);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] ColumnKind kind() const { return kind_; }
  [[nodiscard]] bool is_numeric() const { return kind_ == ColumnKind::numeric; }
  [[nodiscard]] Index size() const { return is_numeric() ? std::ssize(numbers_) : std::ssize(codes_); }

  [[nodiscard]] std::span<const double> numbers() const { return numbers_; }
  [[nodiscard]] std::span<const std::int32_t> codes() const { return codes_; }
  [[nodiscard]] const std::vector<std::string>& levels() const { return levels_; }

  /// The cell as text: a number in its shortest exact form, and nothing where it is missing.
  [[nodiscard]] std::string text_at(Index row) const;
  [[nodiscard]] Column take(std::span<const Index> rows) const;

 private:
  Column(std::string name, ColumnKind kind) : name_(std::move(name)), kind_(kind) {}

  std::string name_;
  ColumnKind kind_;
  std::vector<double> numbers_;
  std::vector<std::int32_t> codes_;
  std::vector<std::string> levels_;
};

/// Columns of one length. Names are distinct; a table read without a header has only empty ones.
class LOCKSTEP_API Table {
 public:
  Table() = default;
  explicit Table(std::vector<Column> columns);

  [[nodiscard]] Index rows() const { return columns_.empty() ? 0 : columns_.front().size(); }
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  [[nodiscard]] std::vector<std::string> names() const;

  /// The column's position. Letter case is ignored where that leaves one match. The error for an
  /// unknown column suggests the nearest name.
  [[nodiscard]] Index position(const ColumnId& column) const;
  const Column& operator[](const ColumnId& column) const { return columns_[position(column)]; }

  [[nodiscard]] Table take(std::span<const Index> rows) const;

 private:
  std::vector<Column> columns_;
};

}  // namespace lockstep
