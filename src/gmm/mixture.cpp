#include "gmm/mixture.hpp"

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "ops/gmm/points.hpp"

namespace lockstep::gmm {
namespace {

Index covariance_rows(const Model& model) {
  return model.options.covariance == Covariance::tied ? 1 : model.components();
}

Index covariance_columns(const Model& model) {
  const Covariance type = model.options.covariance;
  return is_correlated(type)            ? model.columns() * model.columns()
         : type == Covariance::diagonal ? model.columns()
                                        : 1;
}

void check_covariance(const Model& model, Index k) {
  const bool correlated = is_correlated(model.options.covariance);
  for (Index i = 0; i < model.columns(); ++i) {
    const double variance = model.covariance(k, i, i);
    if (!(variance >= ops::least_variance && variance < ops::infinity)) {
      fail(ErrorCode::invalid_argument, "component ", k, " has a variance of ", variance, " in column ", i,
           ", but it must be finite and at least ", ops::least_variance);
    }
    for (Index j = 0; correlated && j < i; ++j) {
      const double most = std::sqrt(variance) * std::sqrt(model.covariance(k, j, j));
      const double below = model.covariance(k, i, j);
      if (!(std::abs(below - model.covariance(k, j, i)) <= 1e-5 * most && std::abs(below) <= most))
        fail(ErrorCode::invalid_argument, "the covariance of component ", k,
             " is not symmetric and positive definite");
    }
  }
}

}  // namespace

double Model::covariance(Index component, Index i, Index j) const {
  const Covariance type = options.covariance;
  if (is_correlated(type)) return covariances(type == Covariance::tied ? 0 : component, i * columns() + j);
  return i == j ? covariances(component, type == Covariance::diagonal ? i : 0) : 0;
}

Index Model::free_parameters() const {
  const Index each =
      is_correlated(options.covariance) ? columns() * (columns() + 1) / 2 : covariance_columns(*this);
  return components() - 1 + components() * columns() + covariance_rows(*this) * each;
}

double bic_of(const Model& model, double log_likelihood, double total_weight) {
  return static_cast<double>(model.free_parameters()) * std::log(total_weight) -
         2 * total_weight * log_likelihood;
}

double aic_of(const Model& model, double log_likelihood, double total_weight) {
  return 2 * static_cast<double>(model.free_parameters()) - 2 * total_weight * log_likelihood;
}

double Model::bic() const { return bic_of(*this, log_likelihood, total_weight); }
double Model::aic() const { return aic_of(*this, log_likelihood, total_weight); }

ops::Lifting shape_of(Index columns, Index components, Covariance type) {
  const Index most = is_correlated(type) ? most_correlated_columns : most_independent_columns;
  if (columns > most) {
    fail(ErrorCode::invalid_data, "there are ", columns, " input columns, but the limit is ",
         most_correlated_columns, " with a full or tied covariance, and ", most_independent_columns,
         " with any other");
  }
  return {static_cast<int>(columns), static_cast<int>(components), is_correlated(type) && columns > 1};
}

void normalise_weights(Mixture& mixture) {
  double total = 0;
  for (const Component& component : mixture) total += component.weight;
  for (Component& component : mixture) component.weight /= total;
}

Mixture mixture_of(const Model& model, Covariance type) {
  const ops::Lifting shape = shape_of(model.columns(), model.components(), type);
  Mixture mixture;
  for (Index k = 0; k < model.components(); ++k) {
    Component& own = mixture.emplace_back(Component{.weight = model.weights[k]});
    own.mean.assign(model.means.row(k).begin(), model.means.row(k).end());
    own.covariance.resize(shape.entries());
    for (int i = 0; i < shape.dims; ++i) {
      own.covariance[shape.diagonal(i)] = model.covariance(k, i, i);
      for (int j = 0; shape.full && j < i; ++j)
        own.covariance[i * shape.dims + j] = own.covariance[j * shape.dims + i] = model.covariance(k, i, j);
    }
    if (type == Covariance::spherical && model.options.covariance != type)
      std::ranges::fill(own.covariance,
                        std::reduce(own.covariance.begin(), own.covariance.end()) / shape.dims);
  }
  normalise_weights(mixture);
  if (type == Covariance::tied && model.options.covariance != type) {
    std::vector<double> pooled(shape.entries());
    for (const Component& own : mixture) {
      for (int e = 0; e < shape.entries(); ++e) pooled[e] += own.weight * own.covariance[e];
    }
    for (Component& own : mixture) own.covariance = pooled;
  }
  return mixture;
}

void set_parameters(Model& model, const Mixture& mixture) {
  model.weights.resize(mixture.size());
  model.means = {std::ssize(mixture), std::ssize(mixture.front().mean)};
  model.covariances = {covariance_rows(model), covariance_columns(model)};
  model.collapsed.clear();
  for (std::int32_t k = 0; k < model.components(); ++k) {
    const Component& own = mixture[k];
    model.weights[k] = own.weight;
    std::ranges::copy(own.mean, &model.means(k));
    if (k < model.covariances.rows())
      std::copy_n(own.covariance.begin(), model.covariances.columns(), &model.covariances(k));
    if (own.collapsed) model.collapsed.push_back(k);
  }
}

void write_parameters(const Mixture& mixture, const ops::Lifting& shape, const ops::Parameters& out) {
  for (Index k = 0; k < shape.components; ++k) {
    const Component& own = mixture[k < std::ssize(mixture) ? k : 0];
    out.weights[k] = k < std::ssize(mixture) ? own.weight : 0;
    std::ranges::copy(own.mean, out.means + k * shape.dims);
    std::ranges::copy(own.covariance, out.covariances + k * shape.entries());
  }
}

Mixture read_parameters(const ops::Parameters& parameters, const ops::Lifting& shape) {
  Mixture mixture;
  for (Index k = 0; k < shape.components; ++k) {
    const double* mean = parameters.means + k * shape.dims;
    const double* covariance = parameters.covariances + k * shape.entries();
    mixture.push_back({parameters.weights[k],
                       parameters.counts[k],
                       parameters.collapsed[k] != 0,
                       {mean, mean + shape.dims},
                       {covariance, covariance + shape.entries()}});
  }
  return mixture;
}

void check_model(const Model& model) {
  const Index components = model.components();
  if (components < 1 || components > most_components)
    fail(ErrorCode::invalid_argument, "the model has ", components, " components, but must have from 1 to ",
         most_components);
  if (model.means.rows() != components || model.columns() < 1) {
    fail(ErrorCode::invalid_argument, "the model has ", components, " weights, but its means are ",
         model.means.rows(), " by ", model.columns());
  }
  shape_of(model.columns(), components, model.options.covariance);
  if (model.covariances.rows() != covariance_rows(model) ||
      model.covariances.columns() != covariance_columns(model)) {
    fail(ErrorCode::invalid_argument, "the model's covariances are ", model.covariances.rows(), " by ",
         model.covariances.columns(), ", but for its type they must be ", covariance_rows(model), " by ",
         covariance_columns(model));
  }
  if (!model.schema.inputs.empty() && std::ssize(model.schema.inputs) != model.columns())
    fail(ErrorCode::invalid_argument, "the model has ", model.columns(), " columns, but its schema has ",
         model.schema.inputs.size());
  const double total = std::reduce(model.weights.begin(), model.weights.end());
  if (!(total > 0 && total < ops::infinity) || std::ranges::min(model.weights) < 0)
    fail(ErrorCode::invalid_argument, "the model's weights must be finite, not negative and not all 0");
  for (const double mean : model.means.values()) {
    if (!(std::abs(mean) <= 2 * ops::largest_cell))
      fail(ErrorCode::invalid_argument, "the model has a mean of ", mean, ", but means must lie within ",
           ops::largest_cell, " of 0");
  }
  for (const std::int32_t k : model.collapsed) {
    if (k < 0 || k >= components)
      fail(ErrorCode::invalid_argument, "the model has no component ", k, " to be collapsed");
  }
  for (Index k = 0; k < covariance_rows(model); ++k) check_covariance(model, k);
}

Schema schema_of(const Model& model) {
  if (!model.schema.inputs.empty()) return model.schema;
  Schema schema{.inputs = {}, .target = {}, .width = model.columns()};
  for (Index j = 0; j < model.columns(); ++j) schema.inputs.push_back({"", j, false, {}});
  return schema;
}

}  // namespace lockstep::gmm
