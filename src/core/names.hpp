// Finding things by the names that people type.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "lockstep/schema.hpp"

namespace lockstep {

/// "; did you mean 'x'?" for the nearest of `known`, or nothing where none is near.
std::string suggestion(std::string_view name, std::span<const std::string> known);

/// The columns of some data, by name and position. Unnamed columns have empty names.
class ColumnNames {
 public:
  explicit ColumnNames(std::vector<std::string> names, Index width);

  [[nodiscard]] bool named() const { return !exact_.empty(); }
  [[nodiscard]] Index width() const { return width_; }
  [[nodiscard]] std::string name(Index position) const { return names_.empty() ? "" : names_[position]; }

  /// The column of this name, or else the only one that differs from it in letter case alone.
  [[nodiscard]] std::optional<Index> find(const std::string& name) const;
  /// Throws, with a suggestion, where `column` is neither a name nor a position.
  [[nodiscard]] Index position(const ColumnId& column) const;
  [[noreturn]] void fail_to_find(const std::string& name) const;

 private:
  std::vector<std::string> names_;
  Index width_;
  std::unordered_map<std::string, Index> exact_;
  std::unordered_map<std::string, Index> folded_;  // -1 where several columns share the key
};

/// Where data with these columns holds `field`, which is one of the schema's inputs or its target: by name
/// where both have one, and otherwise by position, with or without the target and the ignored columns.
std::optional<Index> place_of(const Field& field, const Schema& schema, const ColumnNames& columns);

/// "column 'age'", or "column 3" where it has no name.
std::string column_label(const std::string& name, Index position);

}  // namespace lockstep
