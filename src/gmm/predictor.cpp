#include "core/predictor.hpp"

#include "core/context.hpp"
#include "core/names.hpp"
#include "gmm/mixture.hpp"
#include "ops/gmm/components.hpp"
#include "ops/gmm/marginal.hpp"

namespace lockstep::gmm {
namespace {

/// The calling thread, with scratch that the operation is given instead.
struct HostTeam : ops::SerialTeam {
  static bool has_scratch() { return false; }
  static double* scratch() { return nullptr; }
};

class MixtureScorer final : public ScorerOf<MixtureScorer> {
 public:
  explicit MixtureScorer(const Model& model)
      : ScorerOf(model.columns(), model.components() + 1),
        shape_(shape_of(model.columns(), model.components(), model.options.covariance)),
        memory_(2 * ops::Densities::size(shape_)),
        densities_(memory_.data(), shape_) {
    for (const Field& field : schema_of(model).inputs)
      labels_.push_back(column_label(field.name, field.position));
    factor(mixture_of(model, model.options.covariance));
  }

  template <class T>
  void score(std::span<const T> row, std::span<double> out) const {
    const auto cell = [&](int j) { return number_in(row[j], labels_[j]); };
    std::array<int, most_correlated_columns> missing;
    int count = 0;
    for (int j = 0; j < shape_.dims; ++j) {
      const double value = cell(j);
      if (std::abs(value) > ops::largest_cell)
        fail(ErrorCode::invalid_data, "Predictor::predict: ", labels_[j], " is ", value,
             ", but cells must be missing or within ", ops::largest_cell, " of 0");
      if (std::isnan(value) && shape_.full) missing[count] = j;
      count += std::isnan(value) ? 1 : 0;
    }
    std::array<ops::Strip, stack_strips> stack;
    const int size = shape_.full ? ops::Marginal::work_size(shape_.dims, count) : 0;
    std::vector<ops::Strip> heap(size > stack_strips ? size : 0);
    for (int k = 0; k < shape_.components; k += ops::strip) {
      const ops::Marginal marginal(shape_, densities_, k);
      const ops::Strip values = shape_.full ? marginal.correlated(cell, missing.data(), count,
                                                                  heap.empty() ? stack.data() : heap.data())
                                            : marginal.independent(cell);
      for (int l = 0; l < std::min(ops::strip, shape_.components - k); ++l) out[k + l] = values.values[l];
    }
    const double log_density = ops::normalise(out.data(), shape_.components, false).log_density;
    out[shape_.components] = count == shape_.dims ? 0 : log_density;
  }

 private:
  static constexpr int stack_strips = ops::Marginal::work_size(most_correlated_columns, 32);  // 50 KiB

  /// Runs the backends' own update here, with the first set of densities as the spare one.
  void factor(const Mixture& mixture) {
    std::vector<double> values(2 * ops::Parameters::size(shape_));
    const ops::Parameters parameters(values.data(), shape_);
    write_parameters(mixture, shape_, parameters);
    ops::Status status{.stage = ops::Stage::running, .copy = 1};
    std::vector<double> zeros(Index{shape_.components} * shape_.dims);
    const std::vector<double> floors(shape_.dims, ops::least_variance);
    std::vector<ops::ComponentNotes> notes(shape_.components);
    ops::UpdateComponents update{};
    update.estimator.mixtures = {shape_,       1,           &status, values.data(), memory_.data(),
                                 zeros.data(), zeros.data()};
    update.estimator.rule = ops::Rule::given;
    update.last_iteration = -1;
    update.floors = floors.data();
    update.notes = notes.data();
    std::vector<double> spills(shape_.components * update.scratch_size());
    update.spills = spills.data();
    HostTeam team;
    for (int k = 0; k < shape_.components; ++k) {
      update(team, k);
      if (parameters.collapsed[k] != 0)
        fail(ErrorCode::invalid_argument, "the covariance of component ", k, " is not positive definite");
      densities_.constants[k] = notes[k].normaliser + std::log(mixture[k].weight);
    }
  }

  ops::Lifting shape_;
  std::vector<double> memory_;
  ops::Densities densities_;
  std::vector<std::string> labels_;
};

}  // namespace
}  // namespace lockstep::gmm

lockstep::Predictor::Predictor(const gmm::Model& model)
    : scorer_(api_call("Predictor", [&] {
        gmm::check_model(model);
        return std::make_shared<const gmm::MixtureScorer>(model);
      })) {}
