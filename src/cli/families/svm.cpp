#include "lockstep/svm.hpp"

#include <numeric>

#include "cli/families/linear.hpp"
#include "cli/progress.hpp"
#include "core/text.hpp"

namespace lockstep::cli {
namespace {

Table coefficient_table(const svm::Model& model) {
  const std::span<const double> values = model.coefficients.values();
  std::vector<Index> places(values.size());
  std::iota(places.begin(), places.end(), 0);
  std::vector<Column> columns = term_columns(model.schema, model.outputs(), places);
  columns.push_back(Column::numeric("coefficient", {values.begin(), values.end()}));
  return Table(std::move(columns));
}

Table support_table(const svm::Model& model) {
  const svm::Expansion& expansion = model.expansion;
  std::vector<Column> columns{Column::numeric("row", {expansion.rows.begin(), expansion.rows.end()})};
  if (model.schema.target.categorical) {
    std::vector<std::int32_t> classes;
    for (std::int32_t k = 0; k < std::ssize(expansion.group_sizes); ++k)
      classes.insert(classes.end(), expansion.group_sizes[k], k);
    columns.push_back(Column::categorical("label", std::move(classes), model.schema.target.levels));
  }
  const Matrix<double>& weights = expansion.weights;
  for (Index k = 0; k < weights.columns(); ++k) {
    columns.push_back(output_column(weights.columns() == 1 ? "weight" : concat("weight_", k), weights, k));
  }
  return Table(std::move(columns));
}

class Svm final : public LinearFamily<svm::Model> {
 public:
  [[nodiscard]] std::string name() const override { return "svm"; }
  [[nodiscard]] std::string summary() const override { return "Support vector machines"; }
  [[nodiscard]] bool has(Ability ability) const override { return ability == Ability::margins; }

  void fit(Context& context, const FitInputs& inputs) override {
    const svm::FitExtras extras{inputs.training.weights, inputs.ignore, inputs.on_progress};
    model = std::make_unique<svm::Model>(
        svm::fit(context, inputs.training.x, inputs.training.y, settings, extras));
  }

  [[nodiscard]] std::vector<Column> predict(Context& context, const Rows& rows) const override {
    const Matrix<double> decisions = svm::predict(context, *model, rows.x);
    const Field& target = model->schema.target;
    if (!target.categorical) return {output_column("prediction", decisions, 0)};
    Matrix<double> probabilities;
    if (model->options.probabilities)
      probabilities = svm::predict(context, *model, rows.x, svm::Output::probability);
    return class_columns(target.levels, svm::decided_classes(decisions), probabilities);
  }

  [[nodiscard]] std::vector<Column> margins(Context& context, const Rows& rows) const override {
    return margin_columns(model->schema.target, svm::predict(context, *model, rows.x));
  }

  [[nodiscard]] std::vector<Score> evaluate(Context& context, const Rows& data) const override {
    return svm::evaluate(context, *model, data);
  }

  [[nodiscard]] std::string headline() const override {
    return concat(TableFamily::headline(), ": ", option_value(model->options.fields(), "loss"), ", ",
                  score_text({"objective", model->objective}), ", ",
                  score_text({"duality_gap", model->duality_gap}));
  }

  [[nodiscard]] std::vector<Parameter> parameters() const override {
    if (is_linear()) return {matrix_parameter("coefficients", model->coefficients)};
    const svm::Expansion& expansion = model->expansion;
    return {matrix_parameter("weights", expansion.weights),
            {"intercepts", {std::ssize(expansion.intercepts)}, expansion.intercepts}};
  }

  [[nodiscard]] std::vector<NamedTable> tables() const override {
    if (is_linear()) return {{"coefficients", coefficient_table(*model)}};
    return {{"support_vectors", support_table(*model)}};
  }

 private:
  [[nodiscard]] bool is_linear() const { return model->options.kernel == svm::Kernel::linear; }
};

}  // namespace

std::unique_ptr<Family> svm_family() { return std::make_unique<Svm>(); }

}  // namespace lockstep::cli
