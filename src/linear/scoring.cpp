#include "linear/scoring.hpp"

#include <algorithm>

#include "core/archive.hpp"
#include "data/metrics.hpp"
#include "data/schema.hpp"
#include "linear/fetch.hpp"
#include "linear/passes.hpp"
#include "ops/common.hpp"
#include "ops/linear.hpp"

namespace lockstep::linear {
namespace {

/// The model's coefficients for each of the design's columns.
std::vector<double> column_coefficients(const Fitted& model, const Design& design,
                                        const std::vector<double>& means) {
  const Index outputs = model.coefficients.columns();
  std::vector<double> values(design.view().columns() * outputs);
  for (Index term = 0; term < model.coefficients.rows(); ++term)
    std::ranges::copy(model.coefficients.row(term), values.begin() + design.term_columns()[term] * outputs);
  for (const Design::Category& category : design.categories()) {
    for (Index k = 0; k < outputs; ++k) {
      for (Index level = category.first; level < category.unseen(); ++level)
        values[category.unseen() * outputs + k] += means[level] * values[level * outputs + k];
      values[category.missing() * outputs + k] = ops::not_a_number;
    }
  }
  return values;
}

}  // namespace

void check_fitted(const Fitted& model) {
  if (model.schema.inputs.empty()) fail(ErrorCode::invalid_argument, "the model has not been fitted");
  if (!is_sound(model.schema)) fail_damaged("its columns are out of order");
  Index terms = 1;
  for (const Field& field : model.schema.inputs) terms += field.categorical ? std::ssize(field.levels) : 1;
  if (model.coefficients.rows() != terms || std::ssize(model.term_means) != terms) {
    fail_damaged("its inputs make ", terms, " terms, but it has ", model.coefficients.rows(),
                 " rows of coefficients and ", model.term_means.size(), " means");
  }
  const auto finite = [](double value) { return std::isfinite(value); };
  if (!std::ranges::all_of(model.coefficients.values(), finite) ||
      !std::ranges::all_of(model.term_means, finite))
    fail_damaged("a coefficient or a mean is not finite");
}

Array<double> margins_of(Runtime& runtime, const Fitted& model, const Source& x) {
  Reader reader(runtime, x);
  Design design(runtime, reader, model.schema);
  if (x.rows() == 0) return {};
  const auto outputs = static_cast<int>(model.coefficients.columns());
  std::vector<double> means(design.view().columns());
  for (std::size_t term = 0; term < model.term_means.size(); ++term)
    means[design.term_columns()[term]] = model.term_means[term];
  const Array<double> coefficients = runtime.upload(column_coefficients(model, design, means));
  Array<double> margins = runtime.allocate<double>(x.rows() * outputs);
  const auto multiply = [&] {
    Passes(runtime, design.view(), {x.rows()}, outputs).find_margins(coefficients.data(), margins.data());
  };
  multiply();

  // A bad cell shows in its row's margins.
  const ops::Rows all{margins.data(), ops::Element::float64, margins.size(), 1, 1};
  constexpr double ordinary = 1e50;
  if (fetch<ops::ReadColumn<double>>(runtime, all, ops::Lookup{}, -ordinary, ordinary, margins.data()).row ==
      ops::Fault::none)
    return margins;
  design.check_cells(model.missing);
  if (model.missing == Missing::fill) {
    design.fill(means, nullptr);
    multiply();
  }
  return margins;
}

void drop_unscored(Runtime& runtime, const ops::Margins& margins, const Observations& observations) {
  if (observations.weights() != nullptr)
    runtime.run(ops::MarkDropped{margins.values, margins.outputs, observations.rows(), observations.weights(),
                                 false});
}

std::vector<Score> score(Runtime& runtime, const std::vector<std::string>& names, const ops::Margins& margins,
                         const Observations& observations) {
  const auto view = [&](const double* values) {
    const Memory memory = runtime.traits().is_gpu ? Memory::device : Memory::host;
    return values != nullptr ? Values(VectorView<double>(values, observations.rows(), 1, memory)) : Values();
  };
  const TargetData targets(runtime, Field{}, observations.rows(), view(observations.view().labels),
                           view(observations.view().weights));
  Metrics metrics(runtime, names, margins, targets);
  metrics.run();
  metrics.fetch();
  return metrics.scores();
}

Matrix<double> download(Runtime& runtime, const Array<double>& values, Index rows, Index outputs) {
  Matrix<double> result(rows, outputs);
  if (rows > 0)
    runtime.backend().download(result.data(), values.data(), rows * outputs * Index{sizeof(double)});
  return result;
}

}  // namespace lockstep::linear
