#include "cp/export.hpp"

#include <sstream>

#include "files.hpp"

namespace lockstep::bench {

void export_result(const std::filesystem::path& folder, CpCase task, const CpResult& result) {
  const workloads::TensorRecipe& recipe = task.recipe;
  if (recipe.entries != workloads::Entries::uniform || task.options.nonnegative ||
      task.options.restarts > 1) {
    return;
  }
  std::ostringstream text;
  text << "[run]\ndevice = " << result.device << "\nthreads = " << result.threads
       << "\nsweep_seconds = " << result.sweep_seconds << "\n\n[tensor]\nshape =";
  for (const Index size : recipe.shape) text << ' ' << size;
  text << "\ndtype = " << (recipe.precision == workloads::Precision::float32 ? "float32" : "float64")
       << "\nlayout = " << (recipe.layout == Layout::row_major ? "row_major" : "column_major")
       << "\nstored = " << recipe.stored << "\n\n"
       << options_section(task.options.fields());
  write_file(folder / "cp" / (task.name + ".ini"), text.str());
}

}  // namespace lockstep::bench
