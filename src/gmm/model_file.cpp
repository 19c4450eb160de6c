#include "core/model_file.hpp"

#include "gmm/mixture.hpp"

namespace lockstep {
namespace {

using gmm::ColumnMixtures, gmm::Model;

Matrix<double> cut_into_rows(const std::vector<double>& values, Index rows) {
  if (rows == 0 || std::ssize(values) % rows != 0)
    fail_damaged("its weights, means and covariances do not agree");
  Matrix<double> matrix(rows, std::ssize(values) / rows);
  std::ranges::copy(values, matrix.data());
  return matrix;
}

/// Each array holds a list for each model.
void put_models(Archive& archive, std::span<const Model> models) {
  using Values = std::span<const double>;
  for (const Model& model : models) gmm::check_model(model);
  archive.put_lists("weights", collect<Values>(models, &Model::weights));
  archive.put_lists("means",
                    collect<Values>(models, [](const Model& model) { return model.means.values(); }));
  archive.put_lists("covariances",
                    collect<Values>(models, [](const Model& model) { return model.covariances.values(); }));
  archive.put_lists("collapsed", collect<std::span<const std::int32_t>>(models, &Model::collapsed));
  archive.put_lists("restart_scores", collect<Values>(models, &Model::restart_scores));
  archive.put("log_likelihood", collect<double>(models, &Model::log_likelihood));
  archive.put("total_weight", collect<double>(models, &Model::total_weight));
  archive.put_lists(
      "sweep", collect<std::vector<double>>(models, [](const Model& model) {
        std::vector<double> values;
        for (const auto& [components, log_likelihood, bic, aic] : model.sweep)
          values.insert(values.end(), {static_cast<double>(components), log_likelihood, bic, aic});
        return values;
      }));
}

/// The models come with their options and schemas.
void get_models(const Archive& archive, std::span<Model> models) {
  const Index count = std::ssize(models);
  const auto lists = [&](const std::string& name) {
    return archive.get_lists<std::vector<double>>(name, count);
  };
  const auto weights = lists("weights");
  const auto means = lists("means");
  const auto covariances = lists("covariances");
  const auto restart_scores = lists("restart_scores");
  const auto sweeps = lists("sweep");
  const auto collapsed = archive.get_lists<std::vector<std::int32_t>>("collapsed", count);
  const auto log_likelihoods = archive.get<double>("log_likelihood", count);
  const auto total_weights = archive.get<double>("total_weight", count);
  for (Index i = 0; i < count; ++i) {
    Model& model = models[i];
    model.weights = weights[i];
    model.means = cut_into_rows(means[i], model.components());
    model.covariances = cut_into_rows(
        covariances[i], model.options.covariance == gmm::Covariance::tied ? 1 : model.components());
    model.log_likelihood = log_likelihoods[i];
    model.total_weight = total_weights[i];
    model.collapsed = collapsed[i];
    model.restart_scores = restart_scores[i];
    for (auto row = sweeps[i].begin(); row != sweeps[i].end(); row += 4) {
      if (sweeps[i].end() - row < 4 || !(row[0] >= 1 && row[0] <= gmm::most_components))
        fail_damaged("its sweep is not one");
      model.sweep.push_back({static_cast<int>(row[0]), row[1], row[2], row[3]});
    }
    try {
      gmm::check_model(model);
    } catch (const Error& error) {
      fail_damaged(error.what());
    }
  }
}

Json rows_json(const Matrix<double>& matrix) {
  Json rows = Json::array();
  for (Index i = 0; i < matrix.rows(); ++i)
    rows.push_back(std::vector(matrix.row(i).begin(), matrix.row(i).end()));
  return rows;
}

Json parameters_json(const Model& model) {
  gmm::check_model(model);
  Json sweep = Json::array();
  for (const auto& [components, log_likelihood, bic, aic] : model.sweep)
    sweep.push_back(
        {{"components", components}, {"log_likelihood", log_likelihood}, {"bic", bic}, {"aic", aic}});
  return {{"components", model.components()},
          {"weights", model.weights},
          {"means", rows_json(model.means)},
          {"covariances", rows_json(model.covariances)},
          {"collapsed", model.collapsed},
          {"log_likelihood", model.log_likelihood},
          {"total_weight", model.total_weight},
          {"bic", model.bic()},
          {"aic", model.aic()},
          {"restart_scores", model.restart_scores},
          {"sweep", sweep}};
}

template <class Whole>
void put_frame(Archive& archive, const Whole& whole, const Schema& schema) {
  put_options(archive, gmm::Options(whole.options).fields());
  put_schema(archive, schema);
  put_report(archive, whole.report);
}

template <class Whole>
Whole get_frame(const Archive& archive) {
  Whole whole{.schema = get_schema(archive), .report = get_report(archive)};
  get_options(archive, whole.options.fields());
  return whole;
}

template <class Whole>
Json with_frame(Json json, const Whole& whole) {
  json.update({{"options", options_json(gmm::Options(whole.options).fields())},
               {"inputs", schema_json(whole.schema)["inputs"]},
               {"report", report_json(whole.report)}});
  return json;
}

void check_columns(const ColumnMixtures& mixtures) {
  if (mixtures.columns.empty() || mixtures.columns.size() != mixtures.schema.inputs.size())
    fail(ErrorCode::invalid_argument, "there are ", mixtures.columns.size(), " mixtures, but the schema has ",
         mixtures.schema.inputs.size(), " columns");
  for (const Model& model : mixtures.columns) {
    if (model.columns() != 1 || model.options.covariance != mixtures.options.covariance)
      fail(ErrorCode::invalid_argument,
           "each mixture must have one column, and the covariance type of the whole");
  }
}

}  // namespace

template <>
struct ModelFormat<Model> {
  static constexpr const char* family = "gmm";
  static constexpr int version = 1;

  static void put(Archive& archive, const Model& model) {
    put_models(archive, {&model, 1});
    put_frame(archive, model, gmm::schema_of(model));
  }
  static Model get(const Archive& archive) {
    auto model = get_frame<Model>(archive);
    get_models(archive, {&model, 1});
    return model;
  }
  static Json json(const Model& model) { return with_frame(parameters_json(model), model); }
};

template <>
struct ModelFormat<ColumnMixtures> {
  static constexpr const char* family = "gmm_columns";
  static constexpr int version = 1;

  static void put(Archive& archive, const ColumnMixtures& mixtures) {
    check_columns(mixtures);
    put_frame(archive, mixtures, mixtures.schema);
    put_models(archive, mixtures.columns);
    for (std::size_t j = 0; j < mixtures.columns.size(); ++j)
      put_report(archive, mixtures.columns[j].report, concat("columns.", j, "."));
  }
  static ColumnMixtures get(const Archive& archive) {
    auto mixtures = get_frame<ColumnMixtures>(archive);
    for (const Field& field : mixtures.schema.inputs) {
      mixtures.columns.push_back(
          {.options = mixtures.options,
           .schema = {{field}, {}, mixtures.schema.width},
           .report = get_report(archive, concat("columns.", mixtures.columns.size(), "."))});
    }
    if (mixtures.columns.empty()) fail_damaged("it has no columns");
    get_models(archive, mixtures.columns);
    return mixtures;
  }
  static Json json(const ColumnMixtures& mixtures) {
    check_columns(mixtures);
    Json columns = Json::array();
    for (std::size_t j = 0; j < mixtures.columns.size(); ++j) {
      columns.push_back({{"name", mixtures.schema.inputs[j].name}});
      columns.back().update(parameters_json(mixtures.columns[j]));
    }
    return with_frame({{"columns", columns}}, mixtures);
  }
};

LOCKSTEP_MODEL_FILE(Model);
LOCKSTEP_MODEL_FILE(ColumnMixtures);

}  // namespace lockstep
