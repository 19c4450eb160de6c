// Dates as seconds since 1970 by their own clock, and back in a column's spelling.
//
// A spelling is literal text with these marks: %Y and %y the year; %m the month, %d the day, %H the hour and
// %I the hour of twelve, which %n, %e, %k and %l give without a leading zero; %M and %S; %f the next decimal
// of the second; %B and %b the month's name and its three letters; %p "AM". After ^ or _ in place of %, a
// word is in upper or lower case.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lockstep/table.hpp"

namespace lockstep::gan {

inline constexpr std::string_view compact_spelling = "%Y%m%d";
/// The years 0 to 9999.
inline constexpr double earliest_date = -62'167'219'200;
inline constexpr double latest_date = 253'402'300'801;

/// Of a number such as 20230623.
std::optional<double> read_compact_date(double number);
double compact_date(double seconds);

/// In any spelling. That of the column settles the order of day and month.
std::optional<double> read_date(std::string_view cell, std::string_view spelling);
std::string write_date(double seconds, std::string_view spelling);

struct DateFinding {
  std::string spelling{};  ///< Empty unless the column holds dates.
  std::string misfit{};    ///< A cell that is no date, if any.
  std::string doubt{};     ///< A cell whose day may come first or second, if no other settles that.
};

/// A column that is `declared` to hold dates needs less evidence.
DateFinding find_dates(const Column& column, bool declared);

}  // namespace lockstep::gan
