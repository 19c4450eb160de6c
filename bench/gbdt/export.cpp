#include "gbdt/export.hpp"

#include <sstream>

#include "files.hpp"

namespace lockstep::bench {
namespace {

/// Version 1.0 of the format, with a header padded to 128 bytes: 10 fixed ones and 0x76 of text.
void write_npy(const std::filesystem::path& path, const std::string& shape, std::span<const float> values) {
  std::string header("\x93NUMPY\x01\x00\x76\x00", 10);
  header += "{'descr': '<f4', 'fortran_order': False, 'shape': (" + shape + ")}";
  header.resize(127, ' ');
  write_file(path, header + '\n', values);
}

void write_rows(const std::string& stem, const std::string& suffix, const workloads::Rows& rows) {
  const std::string count = std::to_string(rows.x.rows()) + ",";
  write_npy(stem + ".x" + suffix, count + std::to_string(rows.x.columns()), rows.x.values());
  write_npy(stem + ".y" + suffix, count, rows.y);
}

}  // namespace

void export_workload(const std::filesystem::path& folder, std::string_view name,
                     const workloads::Workload& workload) {
  write_rows(folder / name, ".npy", workload.train);
  write_rows(folder / name, "v.npy", workload.valid);
}

void export_result(const std::filesystem::path& folder, const GbdtCase& task, GbdtResult result) {
  std::ostringstream text;
  text << "[run]\nworkload = " << task.recipe.name << "\ndevice = " << result.device
       << "\nthreads = " << result.threads << "\nseconds = " << result.seconds << "\n\n"
       << options_section(result.options.fields());
  write_file(folder / (task.name + ".ini"), text.str());
}

}  // namespace lockstep::bench
