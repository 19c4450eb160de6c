#include "lockstep/gbdt.hpp"

#include "cli/table_family.hpp"

namespace lockstep::cli {
namespace {

class Gbdt final : public FamilyOf<gbdt::Model, TableFamily> {
 public:
  [[nodiscard]] std::string name() const override { return "gbdt"; }
  [[nodiscard]] std::string summary() const override { return "Gradient-boosted trees"; }
  [[nodiscard]] std::string step_name() const override { return "round"; }
  [[nodiscard]] bool has_target() const override { return true; }
  [[nodiscard]] const Schema& schema() const override { return model->schema; }

  void load(const std::filesystem::path& path) override {
    FamilyOf::load(path);
    settings.rounds = gbdt::Options{}.rounds;  // The model's count is of rounds already done.
  }

  void fit(Context& context, const FitInputs& inputs) override {
    const gbdt::FitExtras extras{.weights = inputs.training.weights,
                                 .ignore = inputs.ignore,
                                 .validation = inputs.validation,
                                 .start = model.get(),
                                 .on_progress = inputs.on_progress};
    model = std::make_unique<gbdt::Model>(
        gbdt::fit(context, inputs.training.x, inputs.training.y, settings, extras));
  }

  [[nodiscard]] std::vector<Column> predict(Context& context, const Rows& rows) const override {
    const Matrix<double> values = gbdt::predict(context, *model, rows.x);
    const Field& target = model->schema.target;
    if (!target.categorical) return {output_column("prediction", values, 0)};
    return class_columns(target.levels, gbdt::likeliest_classes(values), values);
  }

  [[nodiscard]] std::vector<Score> evaluate(Context& context, const Rows& data) const override {
    return gbdt::evaluate(context, *model, data);
  }
};

}  // namespace

std::unique_ptr<Family> gbdt_family() { return std::make_unique<Gbdt>(); }

}  // namespace lockstep::cli
