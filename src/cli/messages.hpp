#pragma once

#include <string>
#include <string_view>

namespace lockstep::cli {

/// "--max-leaves" for "max_leaves".
std::string flag_of(std::string_view option);

/// Writes one line to standard error, with the library's "option 'max_leaves'" as the flag that sets it.
void tell(std::string_view kind, std::string_view message);

}  // namespace lockstep::cli
