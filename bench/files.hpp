// What each family's export for the peers has in common.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "lockstep/options.hpp"
#include "tensors.hpp"

namespace lockstep::bench {

/// The text and then the bytes, in a folder that is made if need be.
void write_file(const std::filesystem::path& path, std::string_view text,
                std::span<const std::byte> bytes = {});

/// NumPy's format, for float, double, std::int32_t and Index.
template <class T>
void write_npy(const std::filesystem::path& path, const T* values, const std::vector<Index>& shape,
               Layout layout = Layout::row_major);

/// One step of a fit, such as a sweep, as it ran here.
struct TimedStep {
  std::string device;
  int threads = 0;
  double seconds = 0;
};

/// The [run] and [data] sections of an .ini file, which bench/peers/steps.py reads. A family may add to the
/// last.
std::string step_sections(const TimedStep& step, const std::vector<Index>& shape,
                          workloads::Precision precision, Layout layout);

/// The [options] section of an .ini file.
std::string options_section(std::span<const Option> options);

}  // namespace lockstep::bench
