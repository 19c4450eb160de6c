#include <algorithm>

#include "core/names.hpp"
#include "core/text.hpp"
#include "data/schema.hpp"
#include "gan/encoding.hpp"
#include "gan/encoding/tokens.hpp"

namespace lockstep::gan {

void recount(Model& model, const Table& table, const Tokens& tokens) {
  constexpr double absent_rows = 1e-6;  // so that every token keeps a logarithm
  const std::vector<std::int32_t> places = match_columns(model.schema, Source(Features(table)));
  for (Index j = 0; j < tokens.columns(); ++j) {
    ColumnCode& code = model.columns[j];
    std::ranges::fill(code.shares, 0);
    for (Index i = 0; i < tokens.rows(); ++i) ++code.shares[tokens(i, j)];
    for (double& share : code.shares)
      share = std::max(share, absent_rows) / static_cast<double>(tokens.rows());
    if (!has_order(code)) continue;
    const Field& field = model.schema.inputs[j];
    const Index outside =
        std::ranges::count_if(numbers_of(code, field, table.columns()[places[j]]),
                              [&](double x) { return std::isfinite(x) && (x < code.low || x > code.high); });
    if (outside == 0) continue;
    model.report.warnings.push_back(
        concat(column_label(field.name, field.position), " has ", outside,
               " cells outside the range of the model to start from, which samples keep to; "
               "a new fit would follow them"));
  }
}

}  // namespace lockstep::gan
