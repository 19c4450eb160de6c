#include "data/targets.hpp"

#include "core/text.hpp"
#include "ops/common.hpp"

namespace lockstep {
namespace {

constexpr std::array<std::int32_t, 1> only_column{0};

/// Copies the source's one column to `out`, and returns its first value that is out of range.
template <class T>
ops::Fault read_column(Runtime& runtime, const Source& source, const Field& field, double low, double high,
                       T* out) {
  Arena arena(runtime);
  const ops::Lookup lookup = make_lookup(arena, source, only_column, std::array{&field});
  auto* found = arena.allocate<ops::Fault>(1);
  ops::Fault first;
  Reader(runtime, source).for_each_block(only_column, [&](const ops::Rows& block, Index first_row) {
    runtime.run(ops::ReadColumn<T>{block, field.categorical ? lookup : ops::Lookup{}, low, high,
                                   out + first_row, found});
    const ops::Fault fault = runtime.download(found, 1)[0];
    if (fault.row != ops::Fault::none) first.merge({first_row + fault.row, fault.value});
  });
  return first;
}

}  // namespace

Source rows_of(const Values& values, Index rows, std::string_view what) {
  Source source(values);
  if (source.rows() != rows)
    fail(ErrorCode::invalid_argument, "there are ", rows, " rows but ", source.rows(), " ", what);
  return source;
}

std::string value_text(const Source& source, const ops::Fault& fault) {
  if (std::isnan(fault.value)) return "missing (NaN)";
  const Column* text = source.text_column(0);
  return text != nullptr ? concat("'", text->text_at(fault.row), "'") : number_text(fault.value);
}

void learn_target(Runtime& runtime, const Values& y, TargetKind kind, Field& target) {
  if (kind == TargetKind::numbers) return;
  const Source source(y);
  Reader reader(runtime, source);
  const bool is_text = source.text_column(0) != nullptr;
  const bool must_classify = kind == TargetKind::classes || is_text;
  const auto found = find_levels(runtime, reader, only_column, must_classify ? most_classes : 2);
  if (must_classify && !found[0])
    fail(ErrorCode::invalid_data, "the target has more than ", most_classes, " classes");
  Levels levels = found[0].value_or(Levels{});
  // An infinite number is no class: reading the labels will name its row.
  const auto is_infinite = [&](const std::string& level) { return !is_text && level.ends_with("inf"); };
  const bool has_infinity = std::erase_if(levels, is_infinite) > 0;
  if (levels.size() >= 2) {
    target.categorical = true;
    target.levels = std::move(levels);
  } else if (must_classify && !has_infinity) {
    fail(ErrorCode::invalid_data, "classifying needs two classes, but ",
         levels.empty() ? "every label is missing" : concat("the only label is '", levels.front(), "'"));
  }
}

template <class T>
Array<T> read_weights(Runtime& runtime, const Values& weights, Index rows) {
  if (!weights.given()) return {};
  const Source source = rows_of(weights, rows, "weights");
  Array<T> values = runtime.allocate<T>(rows);
  const ops::Fault bad = read_column(runtime, source, Field{}, 0, largest_target, values.data());
  if (bad.row != ops::Fault::none) {
    fail(ErrorCode::invalid_data, "the weight of row ", bad.row, " is ", value_text(source, bad),
         ", but weights must be from 0 to ", largest_target);
  }
  return values;
}

template Array<double> read_weights(Runtime&, const Values&, Index);

TargetData::TargetData(Runtime& runtime, const Field& target, Index rows, const Values& y,
                       const Values& weights)
    : arena_(runtime) {
  const Source labels = rows_of(y, rows, "labels");
  auto* label_values = arena_.allocate<double>(rows);
  const ops::Fault bad_label = read_column(runtime, labels, target, target.categorical ? 0 : -largest_target,
                                           largest_target, label_values);
  if (bad_label.row != ops::Fault::none) {
    fail(ErrorCode::invalid_data, "the label of row ", bad_label.row, " is ", value_text(labels, bad_label),
         !std::isfinite(bad_label.value) ? ", but every row needs a finite one"
         : target.categorical            ? ", which is not one of the model's classes"
                                         : concat(", but labels must lie within ", largest_target, " of 0"));
  }
  view_ = {rows, label_values, nullptr};

  view_.weights = arena_.keep(read_weights<float>(runtime, weights, rows));

  const auto summary = runtime.allocate<ops::TargetSummary>(1);
  runtime.run(ops::SummariseTargets{view_, -1, summary.data()});
  summary_ = summary.to_host()[0];
  if (summary_.largest_weight == 0) fail(ErrorCode::invalid_data, "every weight is 0");
}

std::vector<double> TargetData::class_weights(Runtime& runtime, int classes) const {
  const auto summaries = runtime.allocate<ops::TargetSummary>(classes);
  for (int k = 0; k < classes; ++k) runtime.run(ops::SummariseTargets{view_, k, summaries.data() + k});
  std::vector<double> weights;
  for (const ops::TargetSummary& summary : summaries.to_host())
    weights.push_back(summary.weighted_label.value());
  return weights;
}

}  // namespace lockstep
