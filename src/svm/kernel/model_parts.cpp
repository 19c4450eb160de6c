// A kernel model's checks, and its part of the model file.
#include <algorithm>

#include "linear/model_parts.hpp"
#include "svm/kernel/kernel.hpp"
#include "svm/kernel/points.hpp"

namespace lockstep::svm {
namespace {

void require(bool holds, std::string_view part) {
  if (!holds) fail_damaged("its ", part, " do not suit the rest of it");
}

bool all_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

bool is_finite_matrix(const Matrix<double>& matrix, Index rows, Index columns) {
  return matrix.rows() == rows && matrix.columns() == columns && all_finite(matrix.values());
}

/// Whether they ascend strictly, from after the intercept to before `end`.
bool are_terms(std::span<const std::int32_t> terms, Index end) {
  return terms.empty() || (terms.front() > 0 && terms.back() < end &&
                           std::ranges::adjacent_find(terms, std::greater_equal{}) == terms.end());
}

void check_vectors(const Model& model) {
  const Expansion& expansion = model.expansion;
  const Index vectors = std::ssize(expansion.rows);
  std::vector<bool> categorical{false};
  for (const Field& input : model.schema.inputs)
    categorical.insert(categorical.end(), input.categorical ? input.levels.size() : 1, input.categorical);
  const Index terms = std::ssize(categorical);
  require(
      are_terms(expansion.dense_terms, terms) &&
          std::ranges::none_of(expansion.dense_terms, [&](std::int32_t term) { return categorical[term]; }),
      "dense terms");
  require(is_finite_matrix(expansion.dense, vectors, std::ssize(expansion.dense_terms)),
          "dense support vectors");
  const CsrMatrix<double>& sparse = expansion.sparse;
  require(sparse.rows() == vectors && sparse.columns == terms && sparse.offsets.front() == 0 &&
              std::ranges::is_sorted(sparse.offsets) && sparse.offsets.back() == std::ssize(sparse.indices) &&
              sparse.indices.size() == sparse.values.size() && all_finite(sparse.values),
          "sparse support vectors");
  for (Index i = 0; i < vectors; ++i) {
    require(are_terms(
                {sparse.indices.begin() + sparse.offsets[i], sparse.indices.begin() + sparse.offsets[i + 1]},
                terms),
            "sparse terms");
  }
  std::vector<bool> dense(terms);
  for (const std::int32_t term : expansion.dense_terms) dense[term] = true;
  require(std::ranges::none_of(sparse.indices, [&](std::int32_t term) { return dense[term]; }),
          "sparse terms");
}

/// It keeps its shape even where it is empty.
Matrix<double> get_matrix(const Archive& archive, const std::string& name, Index rows, Index columns) {
  return rows * columns == 0 ? Matrix<double>(rows, columns) : linear::get_matrix(archive, name, rows);
}

}  // namespace

void check_expansion(const Model& model) {
  const Expansion& expansion = model.expansion;
  const Index vectors = std::ssize(expansion.rows);
  const Index classes = classes_of(model);
  const bool classifies = model.schema.target.categorical;
  require(std::ssize(expansion.group_sizes) == (classifies ? classes : 1) && classes <= most_classes,
          "groups");
  Index left = vectors;
  for (const Index size : expansion.group_sizes) {
    require(size >= 0 && size <= left, "groups");
    left -= size;
  }
  require(left == 0, "groups");
  const Index pairs = classes * (classes - 1) / 2;
  require(is_finite_matrix(expansion.weights, vectors, classes - 1), "weights");
  require(std::ssize(expansion.intercepts) == pairs && all_finite(expansion.intercepts), "intercepts");
  require(model.options.probabilities ? classifies && is_finite_matrix(expansion.sigmoids, pairs, 2)
                                      : expansion.sigmoids.values().empty(),
          "sigmoids");
  if (model.options.gamma == 0) fail_damaged("its gamma is 0");
  check_vectors(model);
}

void put_expansion(Archive& archive, const Expansion& expansion) {
  archive.put("support.rows", expansion.rows);
  archive.put("support.group_sizes", expansion.group_sizes);
  archive.put("support.dense_terms", expansion.dense_terms);
  linear::put_matrix(archive, "support.dense", expansion.dense);
  archive.put("support.sparse.offsets", expansion.sparse.offsets);
  archive.put("support.sparse.terms", expansion.sparse.indices);
  archive.put("support.sparse.values", expansion.sparse.values);
  archive.put("support.sparse.width", std::vector<Index>{expansion.sparse.columns});
  linear::put_matrix(archive, "support.weights", expansion.weights);
  archive.put("pairs.intercepts", expansion.intercepts);
  linear::put_matrix(archive, "pairs.sigmoids", expansion.sigmoids);
}

Expansion get_expansion(const Archive& archive) {
  Expansion expansion;
  expansion.rows = archive.get<Index>("support.rows");
  const Index vectors = std::ssize(expansion.rows);
  expansion.group_sizes = archive.get<Index>("support.group_sizes");
  expansion.dense_terms = archive.get<std::int32_t>("support.dense_terms");
  expansion.dense = get_matrix(archive, "support.dense", vectors, std::ssize(expansion.dense_terms));
  expansion.sparse = {archive.get<Index>("support.sparse.offsets", vectors + 1),
                      archive.get<std::int32_t>("support.sparse.terms"),
                      archive.get<double>("support.sparse.values"),
                      archive.get<Index>("support.sparse.width", 1)[0]};
  expansion.weights = get_matrix(archive, "support.weights", vectors,
                                 std::max<Index>(std::ssize(expansion.group_sizes) - 1, 1));
  expansion.intercepts = archive.get<double>("pairs.intercepts");
  expansion.sigmoids = linear::get_matrix(archive, "pairs.sigmoids", std::ssize(expansion.intercepts));
  return expansion;
}

Json expansion_json(const Model& model) {
  const Expansion& expansion = model.expansion;
  Json json{{"support_vectors", expansion.rows.size()}};
  if (model.schema.target.categorical) json["support_vectors_by_class"] = expansion.group_sizes;
  json["intercepts"] = expansion.intercepts;
  return json;
}

}  // namespace lockstep::svm
