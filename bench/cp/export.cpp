#include "cp/export.hpp"

#include <sstream>

namespace lockstep::bench {

void export_result(const std::filesystem::path& folder, CpCase task, const TimedStep& result) {
  const workloads::TensorRecipe& recipe = task.recipe;
  if (recipe.entries != workloads::Entries::uniform || task.options.nonnegative ||
      task.options.restarts > 1) {
    return;
  }
  std::ostringstream text;
  text << step_sections(result, recipe.shape, recipe.precision, recipe.layout) << "stored = " << recipe.stored
       << "\n\n"
       << options_section(task.options.fields());
  write_file(folder / "cp" / (task.name + ".ini"), text.str());
}

}  // namespace lockstep::bench
