#include "svm/kernel/support.hpp"

namespace lockstep::svm {
namespace {

/// Copies the rows as they were given, with neither centres nor scale.
void copy_vectors(Runtime& runtime, const linear::Design& design, Model& model) {
  Expansion& expansion = model.expansion;
  Geometry plain(model);
  plain.scale = 1;
  std::ranges::fill(plain.centres, 0);
  Arena arena(runtime);
  const ops::RowSet rows{std::ssize(expansion.rows), arena.upload(std::vector<std::int32_t>(
                                                         expansion.rows.begin(), expansion.rows.end()))};
  const PointMaker maker(runtime, plain, design.view(), design.term_columns());
  const Index entries = maker.measure(rows).entries;
  const auto points = maker.pack<double>(arena, rows, entries, false);
  const auto runs = runtime.download(points.runs, entries > 0 ? rows.count : 0);
  const auto terms = runtime.download(points.terms, entries);
  const auto values = runtime.download(points.values, entries);
  expansion.dense = Matrix<double>(rows.count, points.width);
  if (const auto bytes = static_cast<Index>(expansion.dense.values().size_bytes()); bytes > 0)
    runtime.backend().download(expansion.dense.data(), points.dense, bytes);
  CsrMatrix<double>& sparse = expansion.sparse;
  sparse.columns = plain.terms;
  for (Index i = 0; i < rows.count; ++i) {
    const auto [begin, end] = entries > 0 ? runs[i] : ops::Run{0, 0};
    sparse.indices.insert(sparse.indices.end(), terms.begin() + begin, terms.begin() + end);
    sparse.values.insert(sparse.values.end(), values.begin() + begin, values.begin() + end);
    sparse.offsets.push_back(std::ssize(sparse.values));
  }
}

}  // namespace

void keep_support(Runtime& runtime, const linear::Design& design, const Groups& groups,
                  const Solution& solution, Model& model) {
  Expansion& expansion = model.expansion;
  std::vector<std::int32_t> vectors(groups.rows.count, -1);
  for (const SolvedPair& pair : solution.pairs) {
    for (const auto& [point, value] : pair.support) vectors[point] = 0;
  }
  const std::vector<std::int32_t> rows = runtime.download(groups.rows.picks, groups.rows.count);
  Index point = 0;
  for (const std::int32_t size : groups.sizes) {
    Index& kept = expansion.group_sizes.emplace_back(0);
    for (const Index end = point + size; point < end; ++point) {
      if (vectors[point] < 0) continue;
      vectors[point] = static_cast<std::int32_t>(expansion.rows.size());
      expansion.rows.push_back(rows[point]);
      ++kept;
    }
  }
  if (!model.schema.target.categorical) expansion.group_sizes.resize(1);

  expansion.weights = Matrix<double>(std::ssize(expansion.rows), classes_of(model) - 1);
  if (model.options.probabilities) expansion.sigmoids = Matrix<double>(std::ssize(solution.pairs), 2);
  for (const auto& [lower, upper, problem, support] : solution.pairs) {
    for (const auto& [own, value] : support) {
      const int column =
          own < problem.upper_point ? ops::Pairing::column(lower, upper) : ops::Pairing::column(upper, lower);
      expansion.weights(vectors[own], column) = value;
    }
    if (model.options.probabilities)
      std::ranges::copy(problem.sigmoid, &expansion.sigmoids(std::ssize(expansion.intercepts)));
    expansion.intercepts.push_back(problem.intercept);
  }
  copy_vectors(runtime, design, model);
}

}  // namespace lockstep::svm
