#pragma once

#include <filesystem>
#include <span>
#include <utility>

#include "lockstep/context.hpp"
#include "lockstep/options.hpp"

namespace lockstep::bench {

/// The flags that Google Benchmark does not know. print_help explains each.
struct Settings {
  ContextOptions context;
  double scale = 1;
  int rounds = 0;
  int sweeps = 0;
  int iterations = 0;
  std::vector<std::pair<std::string, std::string>> options;  ///< By name.
  std::filesystem::path export_folder;
};

/// Takes `--name=value` and `--name value`, and throws on any other argument.
Settings parse_settings(std::span<char* const> arguments);

/// By --scale, and at least 2.
Index scaled(Index count, const Settings& settings);

/// With each --option applied.
template <class Options>
Options with_options(Options options, const Settings& settings) {
  for (const auto& [name, value] : settings.options) set_option(options.fields(), name, value);
  return options;
}

void print_help();

}  // namespace lockstep::bench
