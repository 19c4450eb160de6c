// One mixture of all the input columns.
#include "cli/families/mixture.hpp"
#include "cli/messages.hpp"
#include "cli/progress.hpp"

namespace lockstep::cli {
namespace {

class Gmm final : public MixtureFamily<gmm::Model> {
 public:
  [[nodiscard]] std::string name() const override { return "gmm"; }
  [[nodiscard]] std::unique_ptr<Family> per_column() const override { return gmm_columns_family(); }

  void fit(Context& context, const FitInputs& inputs) override {
    model = std::make_unique<gmm::Model>(gmm::fit(context, inputs.training.x, settings, extras_of(inputs)));
  }

  [[nodiscard]] std::vector<Column> predict(Context& context, const Rows& rows) const override {
    const Matrix<double> probabilities = gmm::probabilities(context, *model, rows.x);
    std::vector<std::string> labels(model->components());
    for (Index k = 0; k < model->components(); ++k) labels[k] = number_text(k);
    std::vector<Column> columns = class_columns(labels, likeliest_components(probabilities), probabilities);
    columns.push_back(Column::numeric("log_density", gmm::log_density(context, *model, rows.x)));
    return columns;
  }

  [[nodiscard]] std::vector<Score> evaluate(Context& context, const Rows& data) const override {
    return gmm::evaluate(context, *model, data.x, data.weights);
  }

  [[nodiscard]] Sampler sampler(const Conditions& conditions, std::uint64_t seed) const override {
    return mixture_sampler(*model, conditions, seed);
  }

  [[nodiscard]] std::string headline() const override {
    return concat(counted(model->components(), "component"), ", from ", counted(report().rows, "row"),
                  " and ", counted(model->columns(), "input"), ": ",
                  score_text({"log_likelihood", model->log_likelihood}));
  }

  [[nodiscard]] std::vector<Parameter> parameters() const override { return mixture_parameters(*model); }

  [[nodiscard]] std::vector<NamedTable> tables() const override {
    return {{"centroids", gmm::centroids(*model)}, {"clusters", gmm::cluster_table(*model)}};
  }
};

}  // namespace

std::unique_ptr<Family> gmm_family() { return std::make_unique<Gmm>(); }

}  // namespace lockstep::cli
