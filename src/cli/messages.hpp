#pragma once

#include <string>
#include <string_view>

#include "lockstep/api.hpp"

namespace lockstep::cli {

/// "--max-leaves" for "max_leaves".
std::string flag_of(std::string_view option);

/// "1 row", or "2 rows".
std::string counted(Index count, std::string_view noun);

/// A line may quote a cell, whose line breaks and escapes must not reach the terminal.
std::string printable(std::string line);

/// Writes one line to standard error, with the library's "option 'max_leaves'" as the flag that sets it.
void tell(std::string_view kind, std::string_view message);

}  // namespace lockstep::cli
