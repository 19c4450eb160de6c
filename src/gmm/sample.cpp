#include <algorithm>
#include <numeric>

#include "core/context.hpp"
#include "gmm/algebra.hpp"
#include "lockstep/gmm.hpp"
#include "ops/gmm.hpp"

namespace lockstep::gmm {
namespace {

constexpr Index gpu_chunk_values = Index{1} << 24;
constexpr Index cpu_chunk_values = Index{1} << 19;
constexpr Index most_sampled_values = Index{1} << 40;

/// As ShapeNormals reads them.
std::vector<double> padded_roots(const Model& model) {
  const Index dims = model.columns();
  std::vector<double> roots;
  for (const Component& component : mixture_of(model, model.options.covariance)) {
    const std::vector<double> root = covariance_root(component);
    for (auto row = root.begin(); row != root.end(); row += dims) {
      roots.insert(roots.end(), row, row + dims);
      roots.resize(roots.size() + ops::whole_strips(static_cast<int>(dims)) - dims);
    }
  }
  return roots;
}

}  // namespace

Sample sample(Context& context, const Model& model, Index count, std::uint64_t seed, Index first) {
  return api_call("gmm::sample", [&] {
    check_model(model);
    const ops::Lifting shape = shape_of(model.columns(), model.components(), model.options.covariance);
    const Index dims = shape.dims;
    if (count < 0 || count > most_sampled_values / dims)
      fail(ErrorCode::invalid_argument, "count is ", count, ", but must be from 0 to ",
           most_sampled_values / dims);
    if (first < 0 || first > std::numeric_limits<Index>::max() - count)
      fail(ErrorCode::invalid_argument, "first is ", first, ", which is not a row's number");
    const ActiveRuntime runtime(
        context, {static_cast<double>(count) * (static_cast<double>(dims) * 1e-8 + shape.entries() * 1e-10)});
    std::vector<double> cumulative(model.weights.size());
    std::partial_sum(model.weights.begin(), model.weights.end(), cumulative.begin());
    const Index chunk =
        std::min(count, (runtime->traits().is_gpu ? gpu_chunk_values : cpu_chunk_values) / dims);
    Arena arena(*runtime);
    const double* weights = arena.upload(cumulative);
    const double* means = arena.keep(runtime->upload(model.means.data(), shape.components * dims));
    const double* roots = arena.upload(padded_roots(model));
    auto* labels = arena.allocate<std::int32_t>(chunk);
    auto* normals = arena.allocate<double>(chunk * dims);
    auto* values = arena.allocate<double>(chunk * dims);

    Sample drawn{{count, dims}, std::vector<std::int32_t>(count)};
    for (Index row = 0; row < count; row += chunk) {
      const ops::Sampling rows{seed, first + row, std::min(chunk, count - row), shape.dims, labels};
      runtime->run(ops::DrawComponents{rows, shape.components, weights});
      runtime->run(ops::DrawNormals{rows, normals});
      runtime->run(ops::ShapeNormals{rows, shape.full, means, roots, normals, values});
      runtime->backend().download(&drawn.rows(row), values, rows.rows * dims * Index{sizeof(double)});
      runtime->backend().download(&drawn.components[row], labels, rows.rows * Index{sizeof(std::int32_t)});
    }
    return drawn;
  });
}

Model conditional(const Model& model, std::span<const double> values) {
  return api_call("gmm::conditional", [&] {
    check_model(model);
    if (std::ssize(values) != model.columns())
      fail(ErrorCode::invalid_argument, "there are ", values.size(), " values, but the model has ",
           model.columns(), " columns");
    Model rest{.options = model.options, .schema = schema_of(model)};
    for (Index j = model.columns() - 1; j >= 0; --j) {
      if (std::abs(values[j]) > ops::largest_cell)
        fail(ErrorCode::invalid_data, "value ", j, " is ", values[j], ", but must lie within ",
             ops::largest_cell, " of 0");
      if (!std::isnan(values[j])) rest.schema.inputs.erase(rest.schema.inputs.begin() + j);
    }
    if (rest.schema.inputs.empty())
      fail(ErrorCode::invalid_argument, "every column is given, so none is left to describe");

    Mixture mixture = mixture_of(model, model.options.covariance);
    for (Component& own : mixture) {
      covariance_root(own);
      own.weight = std::log(own.weight) + condition(own, values);
    }
    const double top = std::ranges::max_element(mixture, {}, &Component::weight)->weight;
    for (Component& own : mixture) own.weight = std::exp(own.weight - top);
    normalise_weights(mixture);
    set_parameters(rest, mixture);
    return rest;
  });
}

}  // namespace lockstep::gmm
