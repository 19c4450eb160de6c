#include "lockstep/cp.hpp"

#include "cli/family.hpp"
#include "cli/progress.hpp"
#include "cli/tensor_input.hpp"
#include "core/text.hpp"

namespace lockstep::cli {
namespace {

class Cp final : public FamilyOf<cp::Model> {
 public:
  [[nodiscard]] std::string name() const override { return "cp"; }
  [[nodiscard]] std::string summary() const override { return "CP tensor decomposition"; }
  [[nodiscard]] std::string step_name() const override { return "sweep"; }
  [[nodiscard]] DataKind data_kind() const override { return DataKind::tensor; }

  Exit fit_files(Context& context, const Arguments& arguments) override {
    const TensorInput input = read(arguments);
    return fit_and_save(*this, context, arguments.out, [&](const ProgressCallback& on_progress) {
      model = std::make_unique<cp::Model>(
          cp::fit(context, input.view(), settings, {.start = model.get(), .on_progress = on_progress}));
    });
  }

  [[nodiscard]] std::vector<Column> predict_files(Context& context,
                                                  const Arguments& arguments) const override {
    const std::vector<std::int32_t> coordinates = io::read_coordinates(arguments.data, model->shape());
    return {Column::numeric("prediction", cp::reconstruct(context, *model, coordinates))};
  }

  [[nodiscard]] std::vector<Score> evaluate_files(Context& context,
                                                  const Arguments& arguments) const override {
    const TensorInput input = read(arguments);
    std::vector<Score> scores = cp::evaluate(context, *model, input.view());
    if (arguments.core_consistency) {
      scores.push_back({"core_consistency", cp::core_consistency(context, *model, input.view())});
    }
    return scores;
  }

  [[nodiscard]] std::string headline() const override {
    return concat("rank ", model->rank(), " of a ", shape_text(model->shape()), " tensor, from ",
                  model->report.rows, " entries: ", score_text({"relative_error", model->relative_error}));
  }

  [[nodiscard]] std::vector<Parameter> parameters() const override {
    std::vector<Parameter> arrays{{"weights", {model->rank()}, model->weights, "weight"}};
    for (Index mode = 0; mode < model->order(); ++mode) {
      const Matrix<double>& factor = model->factors[mode];
      arrays.push_back(
          {concat("factor_", mode), {factor.rows(), factor.columns()}, factor.values(), "component"});
    }
    return arrays;
  }

 private:
  [[nodiscard]] TensorInput read(const Arguments& arguments) const {
    return {arguments.data, arguments.mask, model ? model->shape() : std::vector<Index>{}};
  }
};

}  // namespace

std::unique_ptr<Family> cp_family() { return std::make_unique<Cp>(); }

}  // namespace lockstep::cli
