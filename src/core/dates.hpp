// Dates and timestamps as people write them.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "lockstep/api.hpp"

namespace lockstep {

inline constexpr Index microseconds_per_day = Index{86'400} * 1'000'000;

inline constexpr auto month_names =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july", "august",
                                     "september", "october", "november", "december"});

/// In microseconds.
struct Moment {
  Index clock = 0;  ///< Since 1970-01-01, by the clock of its own zone.
  Index zone = 0;   ///< Ahead of UTC.
};

enum class DatePart { year, month, month_name, day, hour, minute, second, fraction, half_day };

/// Where a cell has one part of its date.
struct DateField {
  DatePart part;
  std::size_t offset;
  std::size_t size;
};

/// `month_first` matters only where the year comes last and the month is a number. Adds to `fields`, if
/// given.
std::optional<Moment> parse_date(std::string_view cell, bool month_first,
                                 std::vector<DateField>* fields = nullptr);

}  // namespace lockstep
