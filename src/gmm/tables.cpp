// A model's parameters as tables.
#include "core/context.hpp"
#include "gmm/mixture.hpp"
#include "lockstep/gmm.hpp"

namespace lockstep::gmm {
namespace {

std::string name_of(const Field& field) {
  return field.name.empty() ? number_text(field.position) : field.name;
}

Table centroids_of(std::span<const Model> models) {
  std::vector<std::string> names;
  std::vector<double> weights;
  std::vector<double> means;
  std::vector<double> deviations;
  for (const Model& model : models) {
    check_model(model);
    const Schema schema = schema_of(model);
    for (Index j = 0; j < model.columns(); ++j) {
      for (Index k = 0; k < model.components(); ++k) {
        names.push_back(name_of(schema.inputs[j]));
        weights.push_back(model.weights[k]);
        means.push_back(model.means(k, j));
        deviations.push_back(std::sqrt(model.covariance(k, j, j)));
      }
    }
  }
  return Table({Column::categorical("column", names), Column::numeric("weight", std::move(weights)),
                Column::numeric("mean", std::move(means)),
                Column::numeric("standard_deviation", std::move(deviations))});
}

}  // namespace

Table cluster_table(const Model& model) {
  return api_call("gmm::cluster_table", [&] {
    check_model(model);
    std::vector<Column> columns;
    const auto add = [&](std::string name, const auto& value) {
      std::vector<double> values(model.components());
      for (Index k = 0; k < model.components(); ++k) values[k] = static_cast<double>(value(k));
      columns.push_back(Column::numeric(std::move(name), std::move(values)));
    };
    add("cluster", [](Index k) { return k; });
    add("weight", [&](Index k) { return model.weights[k]; });
    const Schema schema = schema_of(model);
    for (Index j = 0; j < model.columns(); ++j) {
      add("mean_" + name_of(schema.inputs[j]), [&](Index k) { return model.means(k, j); });
      add("variance_" + name_of(schema.inputs[j]), [&](Index k) { return model.covariance(k, j, j); });
    }
    return Table(std::move(columns));
  });
}

Table centroids(const Model& model) {
  return api_call("gmm::centroids", [&] { return centroids_of({&model, 1}); });
}

Table centroids(const ColumnMixtures& mixtures) {
  return api_call("gmm::centroids", [&] { return centroids_of(mixtures.columns); });
}

}  // namespace lockstep::gmm
