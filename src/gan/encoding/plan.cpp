#include "gan/encoding/plan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/text.hpp"
#include "data/schema.hpp"

namespace lockstep::gan {
namespace {

/// The pairwise loss costs the square of this.
constexpr int usual_tokens = 4096;
/// A missing cell, two infinities and a bin.
constexpr int least_tokens = 4;
static_assert(least_tokens * most_columns <= most_tokens);

std::vector<std::optional<ColumnType>> declared_types(const Options& options, const Table& table) {
  struct List {
    const char* option;
    const std::vector<ColumnId>& columns;
    ColumnType type;
  };
  const ColumnNames names(table.names(), std::ssize(table.columns()));
  std::vector<std::optional<ColumnType>> types(names.width());
  std::vector<const char*> named_by(names.width());
  for (const List& list :
       {List{"categorical", options.categorical, ColumnType::category},
        List{"numeric", options.numeric, ColumnType::number}, List{"dates", options.dates, ColumnType::date},
        List{"identifiers", options.identifiers, ColumnType::identifier}}) {
    for (const ColumnId& column : list.columns) {
      const Index j = names.position(column);
      if (types[j] && types[j] != list.type) {
        fail(ErrorCode::invalid_argument, column_label(names.name(j), j), " is in both option '", named_by[j],
             "' and option '", list.option, "'");
      }
      types[j] = list.type;
      named_by[j] = list.option;
    }
  }
  return types;
}

/// The highest cap on each column's tokens that keeps their sum within the budget.
int cap_for(std::span<const int> wanted, int budget) {
  const auto total = [&](int cap) {
    Index sum = 0;
    for (const int tokens : wanted) sum += std::min(tokens, cap);
    return sum;
  };
  int cap = std::ranges::max(wanted);
  while (cap > least_tokens && total(cap) > budget) --cap;
  return cap;
}

/// Whether the least tokens serve them, and a missing cell.
bool has_few_values(const Column& column) {
  std::vector<double> seen;
  for (const double x : column.numbers()) {
    if (!std::isnan(x) && std::ranges::count(seen, x) == 0) seen.push_back(x);
    if (std::ssize(seen) >= least_tokens) return false;
  }
  return true;
}

}  // namespace

std::vector<ColumnPlan> plan_columns(Model& model, const Table& table, const std::vector<ColumnId>& ignored) {
  Options& options = model.options;
  if (table.rows() == 0) fail(ErrorCode::invalid_data, "the table has no rows");
  model.schema = choose_columns(Source(Features(table)), {{}, {}, ignored, options.categorical});
  if (model.schema.inputs.size() > most_columns) {
    fail(ErrorCode::invalid_data, "the table has ", model.schema.inputs.size(),
         " columns, and a GAN takes up to ", most_columns, "; ignore some");
  }
  const auto types = declared_types(options, table);

  // Few rows get few bins, lest their tokens identify them.
  const int asked = options.bins;
  const int bins = asked > 0 ? asked : std::clamp(static_cast<int>(std::sqrt(table.rows()) / 2), 4, 32);
  constexpr int room_for_point_masses = 104;  // 50, the bins that they cut, infinities and a missing cell
  std::vector<int> wanted;
  std::vector<ColumnPlan> plans;
  for (const Field& field : model.schema.inputs) {
    const Column& column = table.columns()[field.position];
    const Index levels = column.is_numeric() ? options.max_levels : std::ssize(column.levels()) + 1;
    // Text may turn out to hold dates, which need a number's tokens.
    const Index tokens = field.categorical ? std::min<Index>(levels, std::max(options.max_levels, bins + 1))
                                           : bins + room_for_point_masses;
    wanted.push_back(std::max(static_cast<int>(tokens), least_tokens));
    plans.push_back({types[field.position]});
  }
  const int budget = asked > 0 ? most_tokens : usual_tokens;
  // Where tokens are short, a column of a few values gives up those that it cannot use.
  const bool is_short = std::accumulate(wanted.begin(), wanted.end(), 0) > budget;
  for (std::size_t j = 0; j < wanted.size() && is_short; ++j) {
    const Column& column = table.columns()[model.schema.inputs[j].position];
    if (column.is_numeric() && has_few_values(column)) wanted[j] = least_tokens;
  }
  const int cap = cap_for(wanted, budget);
  for (std::size_t j = 0; j < plans.size(); ++j) plans[j].most_tokens = std::min(wanted[j], cap);
  options.bins = cap < std::ranges::max(wanted) ? std::min(bins, cap) : bins;
  if (least_tokens * std::ssize(plans) > budget) options.bins = budget / static_cast<int>(plans.size());
  if (options.bins < asked) {
    model.report.warnings.push_back(concat("option 'bins' is lowered from ", asked, " to ", options.bins,
                                           ", since all columns together may have ", most_tokens, " tokens"));
  }
  return plans;
}

}  // namespace lockstep::gan
