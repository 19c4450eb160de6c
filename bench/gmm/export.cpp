#include "gmm/export.hpp"

#include "files.hpp"

namespace lockstep::bench {

void export_iteration(const Settings& settings, GmmCase task, const std::string& device, double seconds) {
  const workloads::BlobRecipe& recipe = task.recipe;
  if (settings.export_folder.empty() || recipe.missing_share > 0) return;
  const std::string sections = step_sections({device, settings.context.threads, seconds},
                                             {recipe.rows, recipe.columns}, recipe.precision, recipe.layout);
  write_file(settings.export_folder / "gmm" / (task.name + ".ini"),
             sections + '\n' + options_section(task.options.fields()));
}

}  // namespace lockstep::bench
