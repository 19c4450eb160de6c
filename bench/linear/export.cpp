#include "linear/export.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace lockstep::bench {
namespace {

using std::filesystem::path;

template <class T>
void write_inputs(const path& folder, const Schema& /*schema*/, const MatrixView<T>& x) {
  write_npy(folder / "x.npy", x.data, {x.rows, x.columns},
            x.column_stride == 1 ? Layout::row_major : Layout::column_major);
}

template <class T>
void write_inputs(const path& folder, const Schema& /*schema*/, const CsrView<T>& x) {
  write_npy(folder / "offsets.npy", x.offsets, {x.rows + 1});
  write_npy(folder / "indices.npy", x.indices, {x.offsets[x.rows]});
  write_npy(folder / "values.npy", x.values, {x.offsets[x.rows]});
}

/// A category is written as its place among the model's levels. levels.npy counts those, and has 0 for
/// numbers.
void write_inputs(const path& folder, const Schema& schema, const Table* table) {
  std::vector<double> cells;
  std::vector<Index> levels;
  for (const Field& field : schema.inputs) {
    const Column& column = (*table)[field.position];
    std::vector<double> places;
    for (const std::string& level : column.levels()) {
      places.push_back(static_cast<double>(std::ranges::find(field.levels, level) - field.levels.begin()));
    }
    for (const std::int32_t code : column.codes()) cells.push_back(places[code]);
    cells.insert(cells.end(), column.numbers().begin(), column.numbers().end());
    levels.push_back(std::ssize(field.levels));
  }
  write_npy(folder / "x.npy", cells.data(), {table->rows(), std::ssize(levels)}, Layout::column_major);
  write_npy(folder / "levels.npy", levels.data(), {std::ssize(levels)});
}

template <class Model>
void write_problem(const path& folder, const workloads::Regression& rows, const Model& model,
                   const TimedStep& run) {
  std::visit([&](const auto& x) { write_inputs(folder, model.schema, x); }, rows.x.view());
  write_npy(folder / "y.npy", rows.y.data, {rows.y.size});
  auto options = model.options;
  write_file(folder / "fit.ini",
             concat("[run]\nthreads = ", run.threads, "\nseconds = ", run.seconds,
                    "\ninputs = ", model.schema.inputs.size(), "\n\n", options_section(options.fields())));
}

/// [steps][terms][outputs]
void write_coefficients(const path& folder, const std::vector<Matrix<double>>& steps) {
  std::vector<double> values;
  for (const Matrix<double>& step : steps)
    values.insert(values.end(), step.values().begin(), step.values().end());
  write_npy(folder / "coefficients.npy", values.data(),
            {std::ssize(steps), steps.front().rows(), steps.front().columns()});
}

}  // namespace

void export_fit(const path& folder, const workloads::Regression& rows, const glm::Model& model,
                const TimedStep& run) {
  write_problem(folder, rows, model, run);
  if (model.path.empty()) return write_coefficients(folder, {model.coefficients});
  std::vector<Matrix<double>> steps;
  std::vector<double> penalties;
  for (const glm::PathStep& step : model.path) {
    steps.push_back(glm::at_step(model, std::ssize(steps)).coefficients);
    penalties.insert(penalties.end(), {step.l1, step.l2});
  }
  write_coefficients(folder, steps);
  write_npy(folder / "penalties.npy", penalties.data(), {std::ssize(steps), 2});
}

void export_fit(const path& folder, const workloads::Regression& rows, const svm::Model& model,
                const TimedStep& run) {
  write_problem(folder, rows, model, run);
  if (model.options.kernel == svm::Kernel::linear) return write_coefficients(folder, {model.coefficients});
  // Of two classes: the intercept, and then the weight of each of these rows.
  const svm::Expansion& expansion = model.expansion;
  std::vector<double> values = expansion.intercepts;
  values.insert(values.end(), expansion.weights.values().begin(), expansion.weights.values().end());
  write_npy(folder / "coefficients.npy", values.data(), {1, std::ssize(values), 1});
  write_npy(folder / "supports.npy", expansion.rows.data(), {std::ssize(expansion.rows)});
}

}  // namespace lockstep::bench
