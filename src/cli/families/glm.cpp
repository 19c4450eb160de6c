#include "lockstep/glm.hpp"

#include <algorithm>
#include <cmath>

#include "cli/families/linear.hpp"
#include "cli/progress.hpp"
#include "core/text.hpp"
#include "lockstep/gbdt.hpp"

namespace lockstep::cli {
namespace {

/// A column of one number from each record.
template <class Record, class Get>
Column numbers_of(std::string name, const std::vector<Record>& records, Get get) {
  std::vector<double> values;
  values.reserve(records.size());
  for (const Record& record : records) values.push_back(std::invoke(get, record));
  return Column::numeric(std::move(name), std::move(values));
}

Table estimate_table(const glm::Model& model) {
  using glm::Estimate;
  const std::vector<Estimate> estimates = glm::estimates(model);
  std::vector<std::string> terms;
  std::vector<std::string> labels;
  for (const Estimate& estimate : estimates) {
    terms.push_back(estimate.term);
    labels.push_back(estimate.label);
  }
  std::vector<Column> columns{Column::categorical("term", terms)};
  if (model.outputs() > 1) columns.push_back(Column::categorical("label", labels));
  columns.push_back(numbers_of("coefficient", estimates, &Estimate::value));
  if (!model.statistics) return Table(std::move(columns));
  for (const auto& [name, member] : {std::pair{"standard_error", &Estimate::standard_error},
                                     {"statistic", &Estimate::statistic},
                                     {"p_value", &Estimate::p_value},
                                     {"low", &Estimate::low},
                                     {"high", &Estimate::high},
                                     {"robust_error", &Estimate::robust_error},
                                     {"robust_p_value", &Estimate::robust_p_value}}) {
    columns.push_back(numbers_of(name, estimates, member));
  }
  return Table(std::move(columns));
}

Table path_table(const glm::Model& model) {
  using glm::PathStep;
  const std::vector<PathStep>& path = model.path;
  // The intercepts come first.
  const auto nonzero = [&](const PathStep& step) {
    return step.places.end() - std::ranges::lower_bound(step.places, model.outputs());
  };
  std::vector<Column> columns{
      numbers_of("step", path, [&](const PathStep& step) { return &step - path.data(); }),
      numbers_of("l1", path, &PathStep::l1), numbers_of("l2", path, &PathStep::l2),
      numbers_of("nonzero", path, nonzero), numbers_of("deviance", path, &PathStep::deviance)};
  if (model.options.folds > 0) {
    columns.push_back(numbers_of("held_out", path, &PathStep::held_out));
    columns.push_back(numbers_of("held_out_error", path, &PathStep::held_out_error));
  }
  return Table(std::move(columns));
}

Table path_coefficient_table(const glm::Model& model) {
  std::vector<double> steps;
  std::vector<Index> places;
  std::vector<double> values;
  for (const glm::PathStep& step : model.path) {
    steps.insert(steps.end(), step.places.size(), static_cast<double>(&step - model.path.data()));
    places.insert(places.end(), step.places.begin(), step.places.end());
    values.insert(values.end(), step.values.begin(), step.values.end());
  }
  std::vector<Column> columns = term_columns(model.schema, model.outputs(), places);
  columns.insert(columns.begin(), Column::numeric("step", std::move(steps)));
  columns.push_back(Column::numeric("coefficient", std::move(values)));
  return Table(std::move(columns));
}

class Glm final : public LinearFamily<glm::Model> {
 public:
  [[nodiscard]] std::string name() const override { return "glm"; }
  [[nodiscard]] std::string summary() const override { return "Generalised linear models"; }
  [[nodiscard]] bool has(Ability ability) const override {
    return ability == Ability::training_on || ability == Ability::offsets || ability == Ability::margins ||
           ability == Ability::statistics;
  }
  [[nodiscard]] std::optional<Field> offset() const override { return model ? model->offset : std::nullopt; }

  void load(const std::filesystem::path& path) override {
    FamilyOf::load(path);
    settings.path = settings.folds = 0;  // The model has the penalties that they chose.
  }

  void fit(Context& context, const FitInputs& inputs) override {
    const glm::FitExtras extras{.weights = inputs.training.weights,
                                .offsets = inputs.training.offsets,
                                .ignore = inputs.ignore,
                                .start = model.get(),
                                .on_progress = inputs.on_progress};
    model = std::make_unique<glm::Model>(
        glm::fit(context, inputs.training.x, inputs.training.y, settings, extras));
  }

  [[nodiscard]] std::vector<Column> predict(Context& context, const Rows& rows) const override {
    const Matrix<double> means = glm::predict(context, *model, rows.x, glm::Output::response, rows.offsets);
    const Field& target = model->schema.target;
    if (!target.categorical) return {output_column("prediction", means, 0)};
    std::vector<std::int32_t> classes = gbdt::likeliest_classes(means);
    for (Index i = 0; i < means.rows(); ++i) {
      if (std::isnan(means(i))) classes[i] = -1;
    }
    return class_columns(target.levels, std::move(classes), means);
  }

  [[nodiscard]] std::vector<Column> margins(Context& context, const Rows& rows) const override {
    return margin_columns(model->schema.target,
                          glm::predict(context, *model, rows.x, glm::Output::margin, rows.offsets));
  }

  [[nodiscard]] std::vector<Score> evaluate(Context& context, const Rows& data) const override {
    return glm::evaluate(context, *model, data, data.offsets);
  }

  [[nodiscard]] std::string headline() const override {
    std::string line = concat(TableFamily::headline(), ": ", option_value(model->options.fields(), "family"),
                              ", ", score_text({"deviance", model->deviance}));
    if (model->options.l1 > 0) line += ", " + score_text({"l1", model->options.l1});
    if (model->options.l2 > 0) line += ", " + score_text({"l2", model->options.l2});
    return line;
  }

  [[nodiscard]] std::string statistics() const override { return glm::summary(*model); }
  [[nodiscard]] bool has_standard_errors() const override { return model->statistics.has_value(); }

  [[nodiscard]] std::vector<Parameter> parameters() const override {
    std::vector<Parameter> arrays{matrix_parameter("coefficients", model->coefficients)};
    if (const auto& known = model->statistics) {
      arrays.push_back(matrix_parameter("standard_errors", known->standard_errors));
      if (known->covariance.rows() > 0) arrays.push_back(matrix_parameter("covariance", known->covariance));
    }
    return arrays;
  }

  [[nodiscard]] std::vector<NamedTable> tables() const override {
    std::vector<NamedTable> all{{"estimates", estimate_table(*model)}};
    if (model->path.empty()) return all;
    all.push_back({"path", path_table(*model)});
    all.push_back({"path_coefficients", path_coefficient_table(*model)});
    return all;
  }
};

}  // namespace

std::unique_ptr<Family> glm_family() { return std::make_unique<Glm>(); }

}  // namespace lockstep::cli
