// What each family's export for the peers has in common.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "lockstep/options.hpp"

namespace lockstep::bench {

/// The text and then the values' bytes, in a folder that is made if need be.
void write_file(const std::filesystem::path& path, std::string_view text, std::span<const float> values = {});

/// The [options] section of an .ini file.
std::string options_section(std::span<const Option> options);

}  // namespace lockstep::bench
