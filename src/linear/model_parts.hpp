// What the files and descriptions of GLMs and SVMs have in common.
#pragma once

#include <algorithm>

#include "core/model_parts.hpp"
#include "lockstep/matrix.hpp"

namespace lockstep::linear {

inline void put_matrix(Archive& archive, const std::string& name, const Matrix<double>& matrix) {
  archive.put(name, std::vector(matrix.values().begin(), matrix.values().end()));
}

inline Matrix<double> get_matrix(const Archive& archive, const std::string& name, Index rows) {
  const std::vector<double> values = archive.get<double>(name);
  if (values.empty()) return {};
  if (rows < 1 || std::ssize(values) % rows != 0) fail_damaged("'", name, "' does not have ", rows, " rows");
  Matrix<double> matrix(rows, std::ssize(values) / rows);
  std::ranges::copy(values, matrix.data());
  return matrix;
}

/// An object of each term's value; with several columns, an object of those for each class.
inline Json by_term(const std::vector<std::string>& terms, const std::vector<std::string>& classes,
                    const Matrix<double>& values) {
  const auto column = [&](Index k) {
    Json::object_t object;
    // The names are distinct, so the object's own search for each would only make this quadratic.
    for (Index term = 0; term < values.rows(); ++term) object.emplace_back(terms[term], values(term, k));
    return Json(std::move(object));
  };
  if (values.columns() == 1) return column(0);
  Json json = Json::object();
  for (Index k = 0; k < values.columns(); ++k) json[classes[k]] = column(k);
  return json;
}

}  // namespace lockstep::linear
