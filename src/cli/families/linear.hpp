// What GLMs and SVMs have in common.
#pragma once

#include "cli/table_family.hpp"
#include "lockstep/terms.hpp"

namespace lockstep::cli {

/// Sets `policy` if `word` names one.
bool read_missing_policy(const std::string& word, Missing& policy);

/// A glm::Model or svm::Model.
template <class Model>
class LinearFamily : public FamilyOf<Model, TableFamily> {
 public:
  [[nodiscard]] std::string step_name() const final { return "step"; }
  [[nodiscard]] bool has_target() const final { return true; }
  [[nodiscard]] const Schema& schema() const final { return this->model->schema; }

  bool take_missing_policy(const std::string& word) final {
    if (!read_missing_policy(word, this->settings.missing)) return false;
    if (this->model) this->model->options.missing = this->settings.missing;
    return true;
  }
};

/// The value of one of the options, as its flag takes it.
std::string option_value(std::span<const Option> options, std::string_view name);

/// "margin", or "margin_<label>" where each class has one.
std::vector<Column> margin_columns(const Field& target, const Matrix<double>& margins);

/// "term", and "label" where each class has coefficients, for these places of the row-major matrix.
std::vector<Column> term_columns(const Schema& schema, Index outputs, std::span<const Index> places);

Parameter matrix_parameter(std::string name, const Matrix<double>& matrix);

}  // namespace lockstep::cli
