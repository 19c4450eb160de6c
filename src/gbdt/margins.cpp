#include "gbdt/margins.hpp"

#include "data/schema.hpp"
#include "gbdt/flat_forest.hpp"
#include "gbdt/model_check.hpp"
#include "ops/gbdt.hpp"

namespace lockstep::gbdt {

void compute_margins(Runtime& runtime, const Model& model, Reader& x, const ops::Margins& out) {
  const FlatForest flat(model);
  const std::vector<std::int32_t> matched = match_columns(model.schema, x.source());
  std::vector<std::int32_t> columns;
  std::vector<const Field*> fields;
  for (const std::int32_t input : flat.inputs) {
    columns.push_back(matched[input]);
    fields.push_back(&model.schema.inputs[input]);
  }
  Arena arena(runtime);
  const ops::Forest forest = flat.view([&](const auto& values) { return arena.upload(values); });
  const ops::Lookup lookup = make_lookup(arena, x.source(), columns, fields);
  x.for_each_block(columns, [&](const ops::Rows& block, Index first_row) {
    ops::Margins part = out;
    part.values += first_row * out.row_stride;
    runtime.run(ops::WalkForest{forest, block, lookup, part});
  });
}

ops::Margins margins_by_output(Runtime& runtime, Arena& arena, const Model& model, Reader& x) {
  const Index rows = x.source().rows();
  const ops::Margins margins{arena.allocate<double>(rows * model.outputs()), 1, rows,
                             static_cast<int>(model.outputs()), link_of(model.options.objective)};
  compute_margins(runtime, model, x, margins);
  return margins;
}

}  // namespace lockstep::gbdt
