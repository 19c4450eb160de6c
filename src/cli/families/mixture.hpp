// What one mixture of all columns and a mixture for each column have in common.
#pragma once

#include "cli/table_family.hpp"
#include "core/text.hpp"
#include "lockstep/gmm.hpp"

namespace lockstep::cli {

/// A gmm::Model or gmm::ColumnMixtures.
template <class Model>
class MixtureFamily : public FamilyOf<Model, TableFamily> {
 public:
  [[nodiscard]] std::string summary() const final { return "Gaussian mixtures"; }
  [[nodiscard]] std::string step_name() const final { return "iteration"; }
  [[nodiscard]] const Schema& schema() const final { return this->model->schema; }
  [[nodiscard]] bool samples() const final { return true; }

  void load(const std::filesystem::path& path) final {
    FamilyOf<Model, TableFamily>::load(path);
    this->settings.min_components = 0;  // The model's sweep has been made.
  }

 protected:
  /// Refuses a --components that the library would pass over in favour of the start's own.
  [[nodiscard]] gmm::Extras<Model> extras_of(const FitInputs& inputs) const {
    const Model* start = this->model.get();
    if (start != nullptr && this->settings.components != start->options.components) {
      fail(ErrorCode::invalid_argument,
           "--components cannot change the number of components of the --from model");
    }
    return {inputs.training.weights, inputs.ignore, start, inputs.on_progress};
  }
};

/// For each row, the first column with its greatest value.
std::vector<std::int32_t> likeliest_components(const Matrix<double>& probabilities);

/// The weights, means and covariances, shaped as in scikit-learn, with `suffix` after each name.
std::vector<Parameter> mixture_parameters(const gmm::Model& model, const std::string& suffix = "");

/// Draws all the model's columns, of which those with a condition are constant.
Sampler mixture_sampler(const gmm::Model& model, std::span<const std::optional<std::string>> conditions,
                        std::uint64_t seed);

std::unique_ptr<Family> gmm_columns_family();

}  // namespace lockstep::cli
