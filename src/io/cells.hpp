// What the text of one cell can mean.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lockstep/io.hpp"

namespace lockstep::io {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Without the spaces, tabs and no-break spaces at either end.
std::string_view trim(std::string_view cell);

/// ASCII letters in lower case.
std::string lower_case(std::string_view text);

/// The cell in quotes and cut short, for a message.
std::string excerpt(std::string_view cell);

/// Whether the cell is empty, or a usual spelling of a missing number such as "NA".
bool spells_missing(std::string_view cell);

std::optional<bool> read_boolean(std::string_view cell);

/// A number as programs or spreadsheets write it: "-1.5e3", "$1,234.50", "12%", "(5)".
std::optional<double> read_number(std::string_view cell, char decimal);

/// Days since 1970-01-01 UTC. `order` matters only where the year comes last and the month is a number.
std::optional<double> read_date(std::string_view cell, DateOrder order);

/// The one formula for the time of day, so that every format gives a moment the same bits.
double days_since_1970(Index ticks, Index ticks_per_day);

/// Whether the cell is a number, under either decimal mark.
bool is_number(std::string_view cell);

/// Whether the cell is a date, in either order.
bool is_date(std::string_view cell);

}  // namespace lockstep::io
