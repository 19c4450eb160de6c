#include "core/context.hpp"
#include "data/schema.hpp"
#include "gan/encoding/tokens.hpp"
#include "gan/model_check.hpp"
#include "gan/quality/compare.hpp"

namespace lockstep::gan {
namespace {

/// The table's column for each of the model's.
std::vector<const Column*> columns_of(const Model& model, const Table& table, std::string_view role) {
  if (table.rows() == 0) fail(ErrorCode::invalid_data, "the ", role, " data has no rows");
  std::vector<const Column*> columns;
  for (const std::int32_t position : match_columns(model.schema, Source(Features(table))))
    columns.push_back(&table.columns()[position]);
  return columns;
}

}  // namespace

Quality evaluate(Context& context, const Model& model, const Table& held_out, const Table* training,
                 std::uint64_t seed) {
  return api_call("gan::evaluate", [&] {
    check_model(model);
    const Index width = std::ssize(model.columns);
    const std::vector<const Column*> unseen = columns_of(model, held_out, "held-out");
    const std::vector<const Column*> seen =
        training != nullptr ? columns_of(model, *training, "training") : std::vector<const Column*>(width);
    const Table synthetic =
        sample(context, model, synthetic_rows_wanted(held_out.rows(), width), {.seed = seed});

    std::vector<Index> scored;
    std::vector<ComparedColumn> columns;
    for (Index j = 0; j < width; ++j) {
      const ColumnType type = model.columns[j].type;
      if (type == ColumnType::identifier) continue;
      scored.push_back(j);
      columns.push_back({unseen[j], &synthetic.columns()[j], seen[j]});
      if (type != ColumnType::category)
        columns.back().numbers = [&model, j](const Column& column) {
          return numbers_of(model.columns[j], model.schema.inputs[j], column);
        };
    }

    Quality quality =
        columns.empty() ? Quality{.held_out_rows = held_out.rows()} : compare(context, columns, seed);
    const std::vector<double> shapes =
        std::exchange(quality.column_shapes, std::vector(width, Quality::unmeasured));
    for (std::size_t k = 0; k < scored.size(); ++k) quality.column_shapes[scored[k]] = shapes[k];
    return quality;
  });
}

}  // namespace lockstep::gan
