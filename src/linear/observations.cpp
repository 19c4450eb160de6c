#include "linear/observations.hpp"

#include "core/text.hpp"
#include "linear/fetch.hpp"
#include "ops/linear.hpp"

namespace lockstep::linear {
namespace {

/// `what` names one value.
Array<double> read(Runtime& runtime, const Values& values, Index rows, const std::string& what,
                   const Field& field, const LabelRange& range, double* dropped_weights) {
  static constexpr std::array<std::int32_t, 1> only_column{0};
  const Source source = rows_of(values, rows, what + "s");
  Array<double> out = runtime.allocate<double>(rows);
  Arena arena(runtime);
  ops::Lookup lookup;
  if (field.categorical || source.text_column(0) != nullptr)
    lookup = make_lookup(arena, source, only_column, std::array{&field});
  if (!field.categorical) lookup = {};
  Reader(runtime, source).for_each_block(only_column, [&](const ops::Rows& block, Index first) {
    const ops::Fault bad = fetch<ops::ReadLabels>(
        runtime, block, lookup, field.categorical ? 0 : range.low, range.high, out.data() + first,
        dropped_weights != nullptr ? dropped_weights + first : nullptr);
    if (bad.row == ops::Fault::none || dropped_weights != nullptr) return;
    const Column* column = source.table_column(0);
    fail(ErrorCode::invalid_data, "the ", what, " of row ", first + bad.row,
         column != nullptr && !column->name().empty() ? concat(" in ", column_label(column->name(), 0)) : "",
         " is ", value_text(source, {first + bad.row, bad.value}),
         std::isnan(bad.value) ? "; option 'missing' can drop such rows"
         : field.categorical   ? ", which is not one of the model's classes"
                               : concat(", but ", range.rule));
  });
  return out;
}

LabelRange offset_range() { return {.rule = "offsets must be finite, and within 1e18 of 0"}; }

}  // namespace

Observations::Observations(Runtime& runtime, const Field& target, const LabelRange& range,
                           const Dataset& data, const Values& offsets, bool drops)
    : runtime_(runtime),
      rows_(Source(data.x).rows()),
      weights_(read_weights<double>(runtime, data.weights, rows_)) {
  if (drops && !data.weights.given()) {
    weights_ = runtime.allocate<double>(rows_);
    runtime.run(ops::WeighRows{{}, rows_, nullptr, weights_.data()});
  }
  double* dropped_weights = drops ? weights_.data() : nullptr;
  labels_ = read(runtime, data.y, rows_, "label", target, target.categorical ? LabelRange{} : range,
                 dropped_weights);
  if (offsets.given())
    offsets_ = read(runtime, offsets, rows_, "offset", {}, offset_range(), dropped_weights);
  view_ = {labels_.data(), weights_.data(), offsets_.data()};
}

ops::LabelSummary Observations::summarise(const ops::RowSet& rows) const {
  const ops::LabelSummary summary = fetch<ops::SummariseLabels>(runtime_, view_, rows, -1);
  if (summary.weight == 0) fail(ErrorCode::invalid_data, "every weight is 0, or every row was dropped");
  return summary;
}

std::vector<double> Observations::class_shares(const ops::RowSet& rows, int classes) const {
  const auto summaries = runtime_.allocate<ops::LabelSummary>(classes);
  for (int k = 0; k < classes; ++k) runtime_.run(ops::SummariseLabels{view_, rows, k, summaries.data() + k});
  std::vector<double> shares;
  for (const ops::LabelSummary& summary : summaries.to_host()) shares.push_back(summary.mean);
  return shares;
}

void Observations::weigh_classes(const std::vector<double>& factors) {
  if (view_.weights == nullptr) weights_ = runtime_.allocate<double>(rows_);
  runtime_.run(ops::WeighRows{view_, rows_, runtime_.upload(factors).data(), weights_.data()});
  view_.weights = weights_.data();
}

Array<double> read_offsets(Runtime& runtime, const Values& offsets, Index rows, bool may_be_missing) {
  if (!offsets.given()) return {};
  if (!may_be_missing) return read(runtime, offsets, rows, "offset", {}, offset_range(), nullptr);
  Array<double> usable = runtime.allocate<double>(rows);
  runtime.run(ops::WeighRows{{}, rows, nullptr, usable.data()});
  Array<double> values = read(runtime, offsets, rows, "offset", {}, offset_range(), usable.data());
  runtime.run(ops::MarkDropped{values.data(), 1, rows, usable.data(), true});
  return values;
}

}  // namespace lockstep::linear
