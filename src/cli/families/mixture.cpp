#include "cli/families/mixture.hpp"

#include <algorithm>
#include <limits>

#include "core/names.hpp"

namespace lockstep::cli {
namespace {

std::vector<Index> covariance_shape(const gmm::Model& model) {
  const gmm::Covariance covariance = model.options.covariance;
  if (covariance == gmm::Covariance::full) return {model.components(), model.columns(), model.columns()};
  if (covariance == gmm::Covariance::tied) return {model.columns(), model.columns()};
  if (covariance == gmm::Covariance::diagonal) return {model.components(), model.columns()};
  return {model.components()};
}

/// NaN where the column is free, as gmm::conditional takes it.
double given_number(const Field& field, const std::optional<std::string>& condition) {
  if (!condition) return std::numeric_limits<double>::quiet_NaN();
  const std::optional<double> number = parse_number<double>(*condition);
  if (!number || !std::isfinite(*number)) {
    fail(ErrorCode::invalid_argument, "--where gives ", column_label(field.name, field.position),
         " the value '", *condition, "', but a mixture takes only finite numbers");
  }
  return *number;
}

}  // namespace

std::vector<std::int32_t> likeliest_components(const Matrix<double>& probabilities) {
  std::vector<std::int32_t> labels(probabilities.rows());
  for (Index i = 0; i < probabilities.rows(); ++i) {
    const std::span<const double> row = probabilities.row(i);
    labels[i] = static_cast<std::int32_t>(std::ranges::max_element(row) - row.begin());
  }
  return labels;
}

std::vector<Parameter> mixture_parameters(const gmm::Model& model, const std::string& suffix) {
  return {{"weights" + suffix, {model.components()}, model.weights},
          {"means" + suffix, {model.components(), model.columns()}, model.means.values()},
          {"covariances" + suffix, covariance_shape(model), model.covariances.values()}};
}

Sampler mixture_sampler(const gmm::Model& model, std::span<const std::optional<std::string>> conditions,
                        std::uint64_t seed) {
  const std::vector<Field>& fields = model.schema.inputs;
  std::vector<double> given(fields.size());
  std::ranges::transform(fields, conditions, given.begin(), given_number);
  const Index free = std::ranges::count_if(given, [](double value) { return std::isnan(value); });
  std::optional<gmm::Model> rest;
  if (free > 0) rest = free == model.columns() ? model : gmm::conditional(model, given);

  return [given, rest, seed](Context& context, Index first, Index count) {
    const Matrix<double> drawn =
        rest ? gmm::sample(context, *rest, count, seed, first).rows : Matrix<double>();
    std::vector<Column> columns;
    Index next = 0;
    columns.reserve(given.size());
    for (const double value : given) {
      columns.push_back(std::isnan(value) ? output_column("", drawn, next++)
                                          : Column::numeric("", std::vector<double>(count, value)));
    }
    return columns;
  };
}

}  // namespace lockstep::cli
