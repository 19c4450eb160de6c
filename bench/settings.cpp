#include "settings.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>

#include "lockstep/error.hpp"
#include "lockstep/options.hpp"

namespace lockstep::bench {
namespace {

std::vector<Option> numeric_flags(Settings& settings) {
  return {
      {"threads", &settings.context.threads, {0, 4096}, "Host threads. 0 is all."},
      {"scale", &settings.scale, {0, 1000, true}, "The factor on each workload's rows or entries."},
      {"rounds", &settings.rounds, {0, 1e7}, "Boosting rounds. 0 is each case's own."},
      {"sweeps", &settings.sweeps, {0, 1e7}, "CP sweeps. 0 is each case's own."},
      {"iterations",
       &settings.iterations,
       {0, 1e6},
       "Of the longer fit in gmm/iteration. 0 is each case's own."},
  };
}

/// Left to choose for each call, a context would warm up on the CPU and start the GPU inside the timing.
std::string fastest_device() {
  for (const DeviceInfo& device : devices()) {
    if (device.available && device.name.starts_with("cuda")) return device.name;
  }
  return "cpu";
}

void set_flag(Settings& settings, std::string_view name, std::string_view value) {
  if (name == "device") {
    settings.context.device = value;
  } else if (name == "export") {
    settings.export_folder = value;
  } else if (name == "option") {
    const std::size_t equals = value.find('=');
    if (equals == std::string_view::npos)
      throw Error(ErrorCode::invalid_argument, "--option takes NAME=VALUE");
    settings.options.emplace_back(value.substr(0, equals), value.substr(equals + 1));
  } else {
    set_option(numeric_flags(settings), name, value);
  }
}

}  // namespace

Settings parse_settings(std::span<char* const> arguments) {
  Settings settings;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view flag = arguments[i];
    const std::size_t equals = flag.find('=');
    const bool joined = equals != std::string_view::npos;
    if (!flag.starts_with("--") || (!joined && i + 1 == arguments.size())) {
      throw Error(ErrorCode::invalid_argument, "expected --NAME VALUE, not " + std::string(flag));
    }
    set_flag(settings, flag.substr(0, equals).substr(2), joined ? flag.substr(equals + 1) : arguments[++i]);
  }
  if (settings.context.device == "auto") settings.context.device = fastest_device();
  return settings;
}

Index scaled(Index count, const Settings& settings) {
  return std::max<Index>(std::llround(settings.scale * static_cast<double>(count)), 2);
}

void print_help() {
  std::cout
      << "lockstep_bench [--NAME VALUE]...\n"
         "  --device\tcpu, cuda or cuda:N. By default, the GPU where one starts.\n"
         "  --export\tA folder for the inputs, options and times that the scripts in bench/peers read.\n"
         "  --option\tNAME=VALUE replaces an option of each glm, svm, gru or gan case. May be repeated.\n";
  Settings settings;
  for (const Option& flag : numeric_flags(settings)) {
    std::cout << "  --" << flag.name << '\t' << flag.help << '\n';
  }
  std::cout << "Google Benchmark's flags apply too:\n" << std::flush;
}

}  // namespace lockstep::bench
