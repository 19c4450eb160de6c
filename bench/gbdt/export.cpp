#include "gbdt/export.hpp"

#include <sstream>

#include "files.hpp"

namespace lockstep::bench {
namespace {

void write_rows(const std::string& stem, const std::string& suffix, const workloads::Rows& rows) {
  write_npy(stem + ".x" + suffix, rows.x.data(), {rows.x.rows(), rows.x.columns()});
  write_npy(stem + ".y" + suffix, rows.y.data(), {rows.x.rows()});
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
