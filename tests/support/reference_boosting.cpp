#include "support/reference_boosting.hpp"

#include <numeric>

#include "core/context.hpp"
#include "gbdt/cuts.hpp"
#include "gbdt/model_check.hpp"
#include "ops/gbdt/start.hpp"
#include "support/naive_model.hpp"

namespace lockstep::test {
namespace {

using gbdt::Objective;

/// Those that column sampling draws from: the categorical ones, and numbers that vary.
std::vector<ReferenceColumn> usable_columns(const gbdt::Model& model, const Matrix<float>& x) {
  Context context({.device = "cpu", .threads = 1});
  const ActiveRuntime runtime(context, {});
  const Source source{Features(x)};
  Reader reader(*runtime, source);
  std::vector<ReferenceColumn> columns;
  for (std::int32_t input = 0; input < x.columns(); ++input) {
    const Field& field = model.schema.inputs[input];
    ReferenceColumn column{input, static_cast<int>(field.levels.size())};
    if (!field.categorical) {
      column.thresholds =
          gbdt::find_cuts(*runtime, reader, std::array{input}, std::min(model.options.max_bins, 255))[0].cuts;
      column.thresholds.push_back(HUGE_VAL);
    }
    for (Index i = 0; i < x.rows(); ++i) {
      const double value = x(i, input);
      const auto place = std::ranges::lower_bound(column.thresholds, value) - column.thresholds.begin();
      column.places.push_back(std::isnan(value)   ? -1
                              : field.categorical ? naive_level(field, value)
                                                  : static_cast<int>(place));
    }
    if (column.levels > 0 || std::ranges::count(column.places, column.places[0]) < x.rows())
      columns.push_back(std::move(column));
  }
  return columns;
}

/// One tree's view of the data.
struct Turn {
  const gbdt::Options& options;
  const LabelledRows& data;
  Matrix<double>& margins;
  Index round;
  int output;

  [[nodiscard]] std::vector<const ReferenceColumn*> sample(const std::vector<ReferenceColumn>& all) const {
    const ops::RandomBits key = ops::draw(options.seed, ops::Purpose::column_sample, round, output);
    std::vector<const ReferenceColumn*> columns;
    columns.reserve(all.size());
    for (const ReferenceColumn& column : all) columns.push_back(&column);
    std::ranges::sort(columns, std::greater{},
                      [&](const auto* column) { return ops::keyed_bits(key, column->input); });
    columns.resize(std::max(1L, std::lround(options.column_fraction * static_cast<double>(all.size()))));
    std::ranges::sort(columns);
    return columns;
  }

  [[nodiscard]] Totals derivatives(Index row) const {
    const double label = data.y[row];
    const double weight = data.weight(row);
    const double p = naive_response(options.objective, margins.row(row), output);
    if (options.objective == Objective::squared_error) return {weight * (p - label), weight, 1};
    if (options.objective == Objective::binary) return {weight * (p - label), weight * p * (1 - p), 1};
    const auto classes = static_cast<double>(margins.columns());
    return {weight * (p - (label == output ? 1 : 0)), weight * classes / (classes - 1) * p * (1 - p), 1};
  }

  [[nodiscard]] ReferenceGradients exact_gradients() const {
    const ops::RandomBits key = ops::draw(options.seed, ops::Purpose::row_sample, round);
    ReferenceGradients gradients;
    for (Index row = 0; row < margins.rows(); ++row) {
      gradients.exact.push_back(derivatives(row));
      if (data.weight(row) > 0 && ops::keyed_bits(key, row) * 0x1p-32 < options.row_fraction)
        gradients.rows.push_back(row);
    }
    gradients.searched = gradients.exact;
    return gradients;
  }

  [[nodiscard]] ops::Gradient library_gradient(Index row) const {
    const double label = data.y[row];
    ops::ComputeGradients op{};
    op.margins = {&margins(row, 0), 0, 1, static_cast<int>(margins.columns()),
                  gbdt::link_of(options.objective)};
    op.targets = {1, &label, nullptr};
    const ops::Softmax terms = op.margins.softmax<float>(0);
    op.softmax = &terms;
    ops::Gradient value{};
    op.with_link([&]<ops::Link Link>() { value = op.gradient<Link>(0, output); });
    return ops::ComputeGradients::weighted(value, data.weight(row));
  }

  [[nodiscard]] ReferenceGradients rounded_gradients() const {
    const Index rows = margins.rows();
    std::vector<ops::Gradient> values;
    for (Index row = 0; row < rows; ++row) values.push_back(library_gradient(row));
    const ops::Rounding rounding{
        {library_scale(values, &ops::Gradient::gradient), library_scale(values, &ops::Gradient::hessian)},
        ops::draw(options.seed, ops::Purpose::gradient_rounding, round, output),
        0};
    ReferenceGradients gradients = exact_gradients();
    gradients.gradient_unit = 1.0 / rounding.scale.gradient;
    gradients.hessian_unit = 1.0 / rounding.scale.hessian;
    for (Index row = 0; row < rows; ++row) {
      const ops::Sums whole = rounding.round<std::int64_t>(values[row], row).sums;
      gradients.searched[row] = {static_cast<long double>(whole.gradient) * gradients.gradient_unit,
                                 static_cast<long double>(whole.hessian) * gradients.hessian_unit, 1};
    }
    return gradients;
  }

  static float library_scale(const std::vector<ops::Gradient>& values, float ops::Gradient::*part) {
    ops::StartTrees op{};
    op.row_bits = static_cast<int>(std::bit_width(values.size()));
    std::array<std::int32_t, ops::Magnitudes::exponents> counts{};
    int largest = 0;
    for (std::size_t row = 0; row < values.size(); ++row) {
      const int exponent = ops::Magnitudes::exponent(values[row].*part);
      largest = std::max(largest, exponent);
      if (row % ops::Magnitudes::stride(std::ssize(values)) != 0) continue;
      ++counts[exponent];
      ++op.sampled_rows;
    }
    return op.scale_for(largest, counts.data());
  }
};

/// With `retraces`, the margins follow the model's own trees.
std::vector<gbdt::Tree> boost(const gbdt::Model& model, const LabelledRows& data, bool retraces) {
  const std::vector<ReferenceColumn> columns = usable_columns(model, data.x);
  Matrix<double> margins = naive_margins({model.options, model.schema, model.base_scores, {}, {}}, data.x);
  std::vector<gbdt::Tree> trees;
  for (Index round = 0; round < model.options.rounds; ++round) {
    for (int output = 0; output < model.outputs(); ++output) {
      const Turn turn{model.options, data, margins, round, output};
      trees.push_back(grow_reference_tree(
          turn.sample(columns), retraces ? turn.rounded_gradients() : turn.exact_gradients(), model.options));
    }
    for (int output = 0; output < model.outputs(); ++output) {
      add_tree(model.schema, (retraces ? model.trees : trees).at(round * model.outputs() + output), data.x,
               output, margins);
    }
  }
  return trees;
}

std::vector<double> best_constants(const gbdt::Model& model, const LabelledRows& data) {
  const auto mean = [&](const auto& value) {
    long double sum = 0;
    long double weight = 0;
    for (Index row = 0; row < data.x.rows(); ++row) {
      sum += static_cast<long double>(data.weight(row)) * value(data.y[row]);
      weight += data.weight(row);
    }
    return static_cast<double>(sum / weight);
  };
  if (model.options.objective == Objective::squared_error) return {mean(std::identity{})};
  std::vector<double> logs(model.schema.target.levels.size());
  for (int k = 0; k < std::ssize(logs); ++k)
    logs[k] = std::log(mean([&](double label) { return label == k ? 1 : 0; }));
  return model.options.objective == Objective::binary ? std::vector{logs[1] - logs[0]} : logs;
}

}  // namespace

std::vector<gbdt::Tree> retrace(const gbdt::Model& model, const LabelledRows& data) {
  return boost(model, data, true);
}

gbdt::Model refit_in_double(const gbdt::Model& model, const LabelledRows& data) {
  gbdt::Model reference{model.options, model.schema, best_constants(model, data), {}, {}};
  reference.trees = boost(reference, data, false);
  return reference;
}

}  // namespace lockstep::test
