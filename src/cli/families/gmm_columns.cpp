// A mixture for each input column, which `fit gmm --per-column` makes.
#include <algorithm>
#include <limits>

#include "cli/families/mixture.hpp"
#include "cli/messages.hpp"
#include "core/names.hpp"
#include "core/overloaded.hpp"

namespace lockstep::cli {
namespace {

constexpr double missing = std::numeric_limits<double>::quiet_NaN();
/// Far apart, so that no column of one seed repeats a column of a nearby seed.
constexpr std::uint64_t seed_stride = 0x9E3779B97F4A7C15;

template <class T>
double cell_of(const MatrixView<T>& x, Index i, Index j) {
  return x(i, j);
}

template <class T>
double cell_of(const CsrView<T>& x, Index i, Index j) {
  const std::int32_t* end = x.indices + x.offsets[i + 1];
  const std::int32_t* entry = std::lower_bound(x.indices + x.offsets[i], end, j);
  return entry != end && *entry == j ? x.values[entry - x.indices] : 0;
}

Column column_of(const Features& x, Index j) {
  return std::visit(Overloaded{[&](const Table* table) { return table->columns()[j]; },
                               [&](const auto& matrix) {
                                 std::vector<double> values(matrix.rows);
                                 for (Index i = 0; i < matrix.rows; ++i) values[i] = cell_of(matrix, i, j);
                                 return Column::numeric("", std::move(values));
                               }},
                    x.view());
}

/// Calls visit(mixture, its column of x as a table). The whole schema finds the columns: a mixture's own
/// could not place its column in unnamed data that holds the inputs alone.
template <class Visit>
void for_each_column(const gmm::ColumnMixtures& mixtures, const Features& x, Visit visit) {
  const Schema& schema = mixtures.schema;
  std::vector<std::string> names;
  for (const Field& field : io::schema_of(x).inputs) names.push_back(field.name);
  const ColumnNames columns(names, std::ssize(names));
  for (std::size_t j = 0; j < schema.inputs.size(); ++j) {
    const Field& field = schema.inputs[j];
    const std::optional<Index> place = place_of(field, schema, columns);
    if (!place && columns.named() && !field.name.empty()) columns.fail_to_find(field.name);
    if (!place) {
      fail(ErrorCode::invalid_data, "the data has ", counted(columns.width(), "column"),
           ", but the model reads ", schema.inputs.size(), " of ", schema.width, " by position");
    }
    try {
      visit(mixtures.columns[j], Table({column_of(x, *place)}));
    } catch (const Error& error) {
      fail(error.code(), column_label(field.name, field.position), ": ", error.what());
    }
  }
}

class GmmColumns final : public MixtureFamily<gmm::ColumnMixtures> {
 public:
  [[nodiscard]] std::string name() const override { return "gmm_columns"; }

  void fit(Context& context, const FitInputs& inputs) override {
    model = std::make_unique<gmm::ColumnMixtures>(
        gmm::fit_columns(context, inputs.training.x, settings, extras_of(inputs)));
  }

  [[nodiscard]] std::vector<Column> predict(Context& context, const Rows& rows) const override {
    std::vector<Column> columns;
    for_each_column(*model, rows.x, [&](const gmm::Model& mixture, const Table& cells) {
      const Matrix<double> probabilities = gmm::probabilities(context, mixture, cells);
      const std::vector<std::int32_t> labels = likeliest_components(probabilities);
      const std::span<const double> numbers = cells.columns().front().numbers();
      std::vector<double> clusters(cells.rows(), missing);
      std::vector<double> chances(cells.rows(), missing);
      for (Index i = 0; i < std::ssize(numbers); ++i) {
        if (std::isnan(numbers[i])) continue;
        clusters[i] = labels[i];
        chances[i] = probabilities(i, labels[i]);
      }
      const std::string heading = heading_of(mixture.schema.inputs.front());
      columns.push_back(Column::numeric("cluster_" + heading, std::move(clusters)));
      columns.push_back(Column::numeric("p_" + heading, std::move(chances)));
    });
    return columns;
  }

  /// The columns are independent, so their scores add up.
  [[nodiscard]] std::vector<Score> evaluate(Context& context, const Rows& data) const override {
    std::vector<Score> sums;
    for_each_column(*model, data.x, [&](const gmm::Model& mixture, const Table& cells) {
      std::vector<Score> scores = gmm::evaluate(context, mixture, cells, data.weights);
      for (std::size_t i = 0; i < sums.size(); ++i) scores[i].value += sums[i].value;
      sums = std::move(scores);
    });
    return sums;
  }

  [[nodiscard]] Sampler sampler(const Conditions& conditions, std::uint64_t seed) const override {
    std::vector<Sampler> samplers;
    for (std::size_t j = 0; j < model->columns.size(); ++j) {
      samplers.push_back(mixture_sampler(model->columns[j], {&conditions[j], 1}, seed + j * seed_stride));
    }
    return [samplers](Context& context, Index first, Index count) {
      std::vector<Column> columns;
      columns.reserve(samplers.size());
      for (const Sampler& draw : samplers) columns.push_back(std::move(draw(context, first, count).front()));
      return columns;
    };
  }

  [[nodiscard]] std::string headline() const override {
    Index components = 0;
    for (const gmm::Model& mixture : model->columns) components += mixture.components();
    return concat(counted(components, "component"), " in ", counted(std::ssize(model->columns), "column"),
                  ", from ", counted(report().rows, "row"));
  }

  /// Named by position, since a column's name may not suit a file.
  [[nodiscard]] std::vector<Parameter> parameters() const override {
    std::vector<Parameter> arrays;
    for (const gmm::Model& mixture : model->columns) {
      std::ranges::move(mixture_parameters(mixture, concat("_", mixture.schema.inputs.front().position)),
                        std::back_inserter(arrays));
    }
    return arrays;
  }

  [[nodiscard]] std::vector<NamedTable> tables() const override {
    const Table centroids = gmm::centroids(*model);
    std::vector<double> clusters;
    std::vector<double> variances;
    for (const gmm::Model& mixture : model->columns) {
      for (Index k = 0; k < mixture.components(); ++k) {
        clusters.push_back(static_cast<double>(k));
        variances.push_back(mixture.covariance(k, 0, 0));
      }
    }
    return {{"centroids", centroids},
            {"clusters",
             Table({centroids["column"], Column::numeric("cluster", std::move(clusters)), centroids["weight"],
                    centroids["mean"], Column::numeric("variance", std::move(variances))})}};
  }
};

}  // namespace

std::unique_ptr<Family> gmm_columns_family() { return std::make_unique<GmmColumns>(); }

}  // namespace lockstep::cli
