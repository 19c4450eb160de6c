#include "glm/aliases.hpp"

#include "linear/gram.hpp"
#include "ops/linear.hpp"

namespace lockstep::glm {

using linear::Vector;

std::vector<Index> hold_references(const linear::Training& training, const Options& options,
                                   linear::Basis& basis) {
  std::vector<Index> references;
  bool spans_ones = options.intercept;
  for (const linear::Design::Category& category : training.design.categories()) {
    Index first = category.first;
    while (first < category.unseen() && training.moments.means[first] == 0) ++first;
    if (std::exchange(spans_ones, true)) references.push_back(first);
  }
  basis.hold([&](Index coordinate) {
    return (basis.outputs > 1 && coordinate % basis.outputs == 0) ||
           std::ranges::binary_search(references, coordinate / basis.outputs);
  });
  return references;
}

void hold_aliases(const linear::Training& training, linear::Basis& basis) {
  Runtime& runtime = basis.runtime;
  const ops::Design& x = basis.x;
  const linear::Basis single = basis.of_columns();
  const linear::Coordinates& columns = single.free;
  if (columns.empty()) return;

  // The weighted mean of the rows' outer products.
  const ops::RowSet rows{training.design.rows()};
  const double* weights = training.observations.view().weights;
  const Array<double> roots = runtime.allocate<double>(weights != nullptr ? rows.count : 0);
  if (weights != nullptr)
    runtime.run(ops::HessianFactors{{}, rows, nullptr, nullptr, weights, 0, 1, roots.data()});
  linear::Gram gram(single, columns);
  gram.sum(rows, roots.data(), training.summary.weight, false);
  gram.read_as(1 / training.summary.weight, false);

  // A pivot is the share of a column that the earlier ones leave. Noise on the diagonal, the size of the
  // sums' and the data's own rounding, is all that an aliased column's has. So that pivot grows with the
  // noise, and others do not.
  constexpr double sum_rounding = 3e-15;
  const bool is_float = x.sparse.offsets != nullptr ? x.sparse.values.single : x.dense.values.single;
  const double data_rounding =
      is_float ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
  Vector noise(columns.size());
  for (Index i = 0; i < noise.size(); ++i) {
    const Index coordinate = Index{columns[i]} * basis.outputs;
    const double offset = training.moments.means[columns[i]] * basis.scales[coordinate];
    noise[i] = sum_rounding * (1 + std::pow(basis.drifts[coordinate], 2)) +
               data_rounding * data_rounding * (1 + offset * offset) / 4;
  }
  std::optional<linear::Cholesky> factor;
  while (!factor.emplace(gram, 1, noise).exists() && noise.minCoeff() < 1) noise *= 4;
  const Vector pivots = factor->pivots();
  if ((pivots > 1e8 * noise).all()) return;
  const Vector noisier = factor.emplace(gram, 1, 16 * noise).pivots();
  std::vector<bool> aliased(x.columns());
  for (Index i = 0; i < noise.size(); ++i) aliased[columns[i]] = noisier[i] > 3 * pivots[i];
  basis.hold([&](Index coordinate) { return aliased[coordinate / basis.outputs]; });
}

}  // namespace lockstep::glm
