#include "core/model_file.hpp"

#include "core/options.hpp"
#include "linear/model_parts.hpp"
#include "svm/kernel/kernel.hpp"
#include "svm/model_check.hpp"

namespace lockstep {

using svm::Model;

void svm::check_model(const Model& model) {
  if (model.schema.inputs.empty()) fail(ErrorCode::invalid_argument, "the model has not been fitted");
  validate_options(Options(model.options).fields());
  const Field& target = model.schema.target;
  if (model.options.loss == Loss::automatic || classifies(model.options.loss) != target.categorical ||
      (target.categorical ? target.levels.size() < 2 : !target.levels.empty())) {
    fail_damaged("its loss does not suit its target");
  }
  if (model.options.kernel != Kernel::linear) {
    linear::check_fitted({model.schema, Matrix<double>(std::ssize(model.term_means), 0), model.term_means,
                          model.options.missing});
    return check_expansion(model);
  }
  linear::check_fitted(fitted(model));
  if (model.coefficients.columns() != model.outputs() || model.options.probabilities)
    fail_damaged("it has ", model.coefficients.columns(), " columns of coefficients for ", model.outputs(),
                 " outputs");
}

template <>
struct ModelFormat<Model> {
  static constexpr const char* family = "svm";
  static constexpr int version = 1;

  static bool is_linear(const Model& model) { return model.options.kernel == svm::Kernel::linear; }

  static void put(Archive& archive, const Model& model) {
    svm::check_model(model);
    put_options(archive, svm::Options(model.options).fields());
    put_schema(archive, model.schema);
    put_report(archive, model.report);
    archive.put("term_means", model.term_means);
    archive.put("objective", std::vector{model.objective});
    archive.put("duality_gap", std::vector{model.duality_gap});
    is_linear(model) ? linear::put_matrix(archive, "coefficients", model.coefficients)
                     : svm::put_expansion(archive, model.expansion);
  }

  static Model get(const Archive& archive) {
    Model model;
    get_options(archive, model.options.fields());
    model.schema = get_schema(archive);
    model.report = get_report(archive);
    model.term_means = archive.get<double>("term_means");
    model.objective = archive.get<double>("objective", 1)[0];
    model.duality_gap = archive.get<double>("duality_gap", 1)[0];
    if (is_linear(model)) {
      model.coefficients = linear::get_matrix(archive, "coefficients", std::ssize(model.term_means));
    } else {
      model.expansion = svm::get_expansion(archive);
    }
    svm::check_model(model);
    return model;
  }

  static Json json(const Model& model) {
    svm::check_model(model);
    Json json{{"objective", model.objective}, {"duality_gap", model.duality_gap}};
    if (is_linear(model)) {
      json["coefficients"] =
          linear::by_term(term_names(model.schema), model.schema.target.levels, model.coefficients);
    } else {
      json.update(svm::expansion_json(model));
    }
    json["options"] = options_json(svm::Options(model.options).fields());
    json.update(schema_json(model.schema));
    json["report"] = report_json(model.report);
    return json;
  }
};

LOCKSTEP_MODEL_FILE(Model);

}  // namespace lockstep
