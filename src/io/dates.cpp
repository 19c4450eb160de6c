#include "core/dates.hpp"

#include "io/cells.hpp"

namespace lockstep::io {

double days_since_1970(Index ticks, Index ticks_per_day) {
  const Index days = ticks / ticks_per_day;
  return static_cast<double>(days) +
         static_cast<double>(ticks % ticks_per_day) / static_cast<double>(ticks_per_day);
}

std::optional<double> read_date(std::string_view cell, DateOrder order) {
  const auto moment = parse_date(cell, order == DateOrder::month_first);
  if (!moment) return std::nullopt;
  return days_since_1970(moment->clock - moment->zone, microseconds_per_day);
}

bool is_date(std::string_view cell) {
  return read_date(cell, DateOrder::day_first) || read_date(cell, DateOrder::month_first);
}

}  // namespace lockstep::io
