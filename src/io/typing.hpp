// From a column of text to a Column of numbers or categories.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/roles.hpp"

namespace lockstep::io {

struct TextColumn {
  std::string name;
  Index position = 0;
  std::vector<std::string_view> cells;  ///< Empty where a value is missing.
};

/// What the columns of one file share.
struct Notation {
  std::optional<char> decimal{};  ///< Unset where each column must show its own.
  bool doubts_point = false;      ///< Whether "1.234" may be a thousand and more.
  std::optional<DateOrder> date_order{};
  bool dates_as_text = false;
  std::function<std::string(Index row)> locate{};  ///< "line 12", for a message.
};

struct TypedColumn {
  Column column;
  std::string note{};  ///< For ReadOptions::on_note, if not empty.
};

/// Empties the cells that are among `spellings`, unless the column is read verbatim.
void clear_missing(TextColumn& text, const Role& role, std::span<const std::string> spellings);

/// The cells as numbers, if every one is a number or missing.
std::optional<std::vector<double>> read_numbers(std::span<const std::string_view> cells, char decimal);

TypedColumn type_column(const TextColumn& text, const Role& role, const Notation& notation);

}  // namespace lockstep::io
