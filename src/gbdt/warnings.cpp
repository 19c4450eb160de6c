#include "gbdt/warnings.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "gbdt/cuts.hpp"

namespace lockstep::gbdt {

std::vector<std::string> find_warnings(const Model& model, const Binning& binning) {
  std::vector<std::string> warnings;
  const std::vector<Field>& inputs = model.schema.inputs;
  const Index rows = model.report.rows;

  if (const std::size_t unused = binning.constant_inputs().size(); unused > 0) {
    const Field& first = inputs[binning.constant_inputs().front()];
    warnings.push_back(concat(
        column_label(first.name, first.position),
        unused > 1 ? concat(" and ", unused - 1, " more have") : " has", " a single value",
        rows > sampled_rows ? " in the rows sampled for binning" : "", ", and no tree can split there"));
  }
  for (const Field& field : inputs) {
    if (rows >= 100 && 2 * std::ssize(field.levels) > rows) {
      warnings.push_back(concat(column_label(field.name, field.position), " has ", field.levels.size(),
                                " categories in ", rows,
                                " rows, and the model keeps them all; if it is an identifier, ignore it"));
    }
  }
  if (!model.trees.empty() &&
      std::ranges::all_of(model.trees, [](const Tree& tree) { return tree.splits.empty(); })) {
    warnings.push_back(concat("no tree has a split, so every prediction is the same",
                              rows < Index{2} * model.options.min_leaf_rows
                                  ? concat(": ", rows, " rows cannot fill two leaves of min_leaf_rows ",
                                           model.options.min_leaf_rows)
                                  : ""));
  }
  return warnings;
}

}  // namespace lockstep::gbdt
