#include "core/model_file.hpp"

#include "glm/family.hpp"
#include "linear/model_parts.hpp"

namespace lockstep {

using glm::Model;
using glm::PathStep;
using glm::Statistics;

template <>
struct ModelFormat<Model> {
  static constexpr const char* family = "glm";
  static constexpr int version = 1;

  static constexpr std::array separations{"none", "quasi", "complete"};
  static constexpr std::array measures{std::pair{"observations", &Statistics::observations},
                                       std::pair{"parameters", &Statistics::parameters},
                                       std::pair{"pearson", &Statistics::pearson},
                                       std::pair{"dispersion", &Statistics::dispersion},
                                       std::pair{"log_likelihood", &Statistics::log_likelihood},
                                       std::pair{"aic", &Statistics::aic},
                                       std::pair{"bic", &Statistics::bic}};
  static constexpr std::array step_numbers{std::pair{"l1", &PathStep::l1}, std::pair{"l2", &PathStep::l2},
                                           std::pair{"deviance", &PathStep::deviance},
                                           std::pair{"held_out", &PathStep::held_out},
                                           std::pair{"held_out_error", &PathStep::held_out_error}};

  static void put(Archive& archive, const Model& model) {
    glm::check_model(model);
    put_options(archive, glm::Options(model.options).fields());
    put_schema(archive, model.schema);
    put_report(archive, model.report);
    archive.put_lists("offset.name", model.offset ? Levels{model.offset->name} : Levels{});
    archive.put("offset.position", model.offset ? std::vector{model.offset->position} : std::vector<Index>{});
    linear::put_matrix(archive, "coefficients", model.coefficients);
    archive.put("term_means", model.term_means);
    archive.put("deviances", std::vector{model.deviance, model.null_deviance});
    for (const auto& [name, member] : step_numbers)
      archive.put(concat("path.", name), collect<double>(model.path, member));
    archive.put_lists("path.places", collect<std::vector<Index>>(model.path, &PathStep::places));
    archive.put_lists("path.values", collect<std::vector<double>>(model.path, &PathStep::values));

    const std::optional<Statistics>& statistics = model.statistics;
    archive.put("statistics.separation",
                statistics ? std::vector{static_cast<Index>(statistics->separation)} : std::vector<Index>{});
    if (!statistics) return;
    for (const auto& [name, member] : measures)
      archive.put(concat("statistics.", name), std::vector{(*statistics).*member});
    archive.put("statistics.aliased", statistics->aliased);
    linear::put_matrix(archive, "statistics.standard_errors", statistics->standard_errors);
    linear::put_matrix(archive, "statistics.robust_errors", statistics->robust_errors);
    linear::put_matrix(archive, "statistics.covariance", statistics->covariance);
  }

  static Model get(const Archive& archive) {
    Model model;
    get_options(archive, model.options.fields());
    model.schema = get_schema(archive);
    model.report = get_report(archive);
    if (const auto names = archive.get_lists<std::string>("offset.name"); !names.empty())
      model.offset = Field{names[0], archive.get<Index>("offset.position", 1)[0], false, {}};
    model.term_means = archive.get<double>("term_means");
    const Index terms = std::ssize(model.term_means);
    model.coefficients = linear::get_matrix(archive, "coefficients", terms);
    const std::vector<double> deviances = archive.get<double>("deviances", 2);
    model.deviance = deviances[0];
    model.null_deviance = deviances[1];

    auto places = archive.get_lists<std::vector<Index>>("path.places");
    auto values = archive.get_lists<std::vector<double>>("path.values", std::ssize(places));
    for (std::size_t i = 0; i < places.size(); ++i)
      model.path.push_back({.places = std::move(places[i]), .values = std::move(values[i])});
    for (const auto& [name, member] : step_numbers) {
      const std::vector<double> numbers = archive.get<double>(concat("path.", name), std::ssize(places));
      for (std::size_t i = 0; i < numbers.size(); ++i) model.path[i].*member = numbers[i];
    }

    if (const auto separation = archive.get<Index>("statistics.separation"); !separation.empty()) {
      if (separation[0] < 0 || separation[0] >= std::ssize(separations))
        fail_damaged("its separation is ", separation[0]);
      Statistics& statistics = model.statistics.emplace();
      statistics.separation = static_cast<glm::Separation>(separation[0]);
      for (const auto& [name, member] : measures)
        statistics.*member = archive.get<double>(concat("statistics.", name), 1)[0];
      statistics.aliased = archive.get<Index>("statistics.aliased");
      statistics.standard_errors = linear::get_matrix(archive, "statistics.standard_errors", terms);
      statistics.robust_errors = linear::get_matrix(archive, "statistics.robust_errors", terms);
      statistics.covariance = linear::get_matrix(archive, "statistics.covariance", terms * model.outputs());
    }
    glm::check_model(model);
    return model;
  }

  static void add_statistics(const Model& model, const Statistics& statistics, const Levels& terms,
                             Json& json) {
    const Levels& classes = model.schema.target.levels;
    json["standard_errors"] = linear::by_term(terms, classes, statistics.standard_errors);
    json["robust_errors"] = linear::by_term(terms, classes, statistics.robust_errors);
    Json& p_values = json["p_values"] = Json::object();
    for (const glm::Estimate& estimate : glm::estimates(model))
      (model.outputs() > 1 ? p_values[estimate.label] : p_values)[estimate.term] = estimate.p_value;
    for (const auto& [name, member] : measures) json[name] = statistics.*member;
    json["aliased"] = collect<std::string>(statistics.aliased, [&](Index term) { return terms[term]; });
    json["separation"] = separations.at(static_cast<std::size_t>(statistics.separation));
  }

  static Json json(const Model& model) {
    glm::check_model(model);
    const Levels terms = term_names(model.schema);
    Json json{{"coefficients", linear::by_term(terms, model.schema.target.levels, model.coefficients)},
              {"deviance", model.deviance},
              {"null_deviance", model.null_deviance}};
    if (model.statistics) add_statistics(model, *model.statistics, terms, json);
    for (const PathStep& step : model.path) {
      Json& own = json["path"].emplace_back(Json{{"nonzero", step.places.size()}});
      for (const auto& [name, member] : step_numbers) own[name] = step.*member;
    }
    json["options"] = options_json(glm::Options(model.options).fields());
    json.update(schema_json(model.schema));
    if (model.offset) json["offset"] = {{"name", model.offset->name}, {"position", model.offset->position}};
    json["report"] = report_json(model.report);
    return json;
  }
};

LOCKSTEP_MODEL_FILE(Model);

}  // namespace lockstep
