#include "gan/encoding/centroids.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "lockstep/gmm.hpp"
#include "text/unicode.hpp"

namespace lockstep::gan {
namespace {

constexpr std::size_t most_components = 256;

/// Letter case, spaces and underscores do not matter.
const Column* find_column(const Table& table, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (const Column& column : table.columns()) {
      std::string plain = text::lower_case(column.name());
      std::erase_if(plain, [](char c) { return c == '_' || c == ' ' || c == '.'; });
      if (plain == name) return &column;
    }
  }
  return nullptr;
}

const Column& require(const Column* column, std::string_view name, bool numeric = true) {
  if (column == nullptr) {
    fail(ErrorCode::invalid_argument, "the centroids have no column '", name,
         "'; they need 'column', 'weight', 'mean' and 'standard_deviation'");
  }
  if (numeric && !column->is_numeric())
    fail(ErrorCode::invalid_data, "the centroids' column '", column->name(), "' must be numeric");
  return *column;
}

Index column_of_centroid(const Model& model, const std::string& name) {
  try {
    return place_of_column(model, name);
  } catch (const Error& error) {
    fail(error.code(), "the centroids do not suit the table: ", error.what());
  }
}

double log_density(const Component& component, double x) {
  const double z = (x - component.mean) / component.deviation;
  return std::log(component.weight / component.deviation) - z * z / 2;
}

const Component& likeliest(std::span<const Component> mixture, double x) {
  return *std::ranges::max_element(mixture, {},
                                   [&](const Component& component) { return log_density(component, x); });
}

/// Where the likeliest component changes, and `slices` more cuts at the components' own quantiles.
std::vector<double> cuts_of(std::span<const Component> mixture, int slices) {
  double total = 0;
  for (const Component& component : mixture) total += component.weight;
  std::vector<double> cuts;
  for (const Component& a : mixture) {
    const auto keep = [&](double z, const Component& other) {
      const double x = a.mean + a.deviation * z;
      if (!std::isfinite(x)) return;
      if (const Component* best = &likeliest(mixture, x); best == &a || best == &other) cuts.push_back(x);
    };
    const auto count = static_cast<int>(slices * a.weight / total) + 1;
    for (int k = 1; k < count; ++k) keep(normal_quantile(static_cast<double>(k) / count), a);
    for (const Component& b : mixture.first(&a - mixture.data())) {
      // In a's units the two densities are equal where (r^2 - 1) z^2 + 2 r d z + d^2 + 2 log(wa / (wb r)) =
      // 0.
      const double r = a.deviation / b.deviation;
      const double d = (a.mean - b.mean) / b.deviation;
      const double constant = d * d + 2 * std::log(a.weight / (b.weight * r));
      const double q = -(r * d + std::copysign(std::sqrt(r * r * d * d - (r * r - 1) * constant), d));
      keep(q / (r * r - 1), b);
      keep(constant / q, b);
    }
  }
  return cuts;
}

}  // namespace

Mixtures read_centroids(const Model& model, const Table& centroids) {
  const Column& columns =
      require(find_column(centroids, {"column", "varname", "variable", "var", "name"}), "column", false);
  const Column& weights = require(find_column(centroids, {"weight", "proportion"}), "weight");
  const Column& means = require(find_column(centroids, {"mean", "centroid"}), "mean");
  const Column* deviations = find_column(centroids, {"standarddeviation", "std", "stddev", "stdev", "sd"});
  const Column& spreads = require(deviations != nullptr ? deviations : find_column(centroids, {"variance"}),
                                  "standard_deviation");

  Mixtures mixtures(model.columns.size());
  for (Index i = 0; i < centroids.rows(); ++i) {
    const Index j = column_of_centroid(model, columns.text_at(i));
    const std::string label = label_of(model, j);
    if (model.columns[j].type != ColumnType::number) {
      fail(ErrorCode::invalid_argument, "the centroids name ", label,
           ", which is not taken as plain numbers; option 'numeric' makes it so");
    }
    const double spread = spreads.numbers()[i];
    const Component component{weights.numbers()[i], means.numbers()[i],
                              deviations != nullptr ? spread : std::sqrt(spread)};
    if (!std::isfinite(component.weight + component.mean + spread) || component.weight < 0 || spread <= 0) {
      fail(ErrorCode::invalid_data, "row ", i, " of the centroids, for ", label, ", has the weight ",
           component.weight, ", mean ", component.mean, " and ", spreads.name(), " ", spread,
           "; all must be finite, the weight not negative and the last above 0");
    }
    if (component.weight > 0) mixtures[j].push_back(component);
    if (mixtures[j].size() > most_components)
      fail(ErrorCode::invalid_data, "the centroids give ", label, " more than ", most_components,
           " components");
  }
  return mixtures;
}

void fit_mixtures(Context& context, const Model& model, const Numbers& numbers, Mixtures& mixtures) {
  std::vector<Index> chosen;
  std::vector<Column> columns;
  for (Index j = 0; j < std::ssize(numbers); ++j) {
    const ColumnCode& code = model.columns[j];
    if (!mixtures[j].empty() || !has_order(code) || !code.relation.parents.empty()) continue;
    if (std::ranges::all_of(code.bins, is_one_value)) continue;
    const std::vector<double> masses = point_masses(code, std::ssize(numbers[j]));
    std::vector<double> cells;
    for (const Index i : some_rows(std::ssize(numbers[j]), 16'384, model.options.seed)) {
      const double x = numbers[j][i];
      cells.push_back(std::abs(x) < 1e100 && !std::ranges::binary_search(masses, x) ? x : missing_cell);
    }
    if (std::ranges::count_if(cells, [](double x) { return !std::isnan(x); }) < 4 * several_rows) continue;
    chosen.push_back(j);
    columns.push_back(Column::numeric(model.schema.inputs[j].name, std::move(cells)));
  }
  if (chosen.empty()) return;
  const gmm::Options options{
      .components = std::clamp(model.options.bins / 2, 1, 10),
      .method = gmm::Method::variational,
      .max_iterations = 100,
      .tolerance = 1e-4,
      .min_weight = 0.005,
      .prior_scale = 0.01,  // The default would widen a narrow mode that lies far from others.
      .seed = model.options.seed};
  const gmm::ColumnMixtures fitted = gmm::fit_columns(context, Table(std::move(columns)), options);
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    const gmm::Model& mixture = fitted.columns[k];
    for (Index c = 0; c < mixture.components(); ++c)
      mixtures[chosen[k]].push_back(
          {mixture.weights[c], mixture.means(c, 0), std::sqrt(mixture.covariance(c, 0, 0))});
  }
}

void bin_by_mixture(ColumnCode& code, std::span<const Component> mixture, const BinLimits& limits) {
  if (std::ranges::all_of(code.bins, is_one_value)) return;
  const std::vector<double> masses = point_masses(code, limits.rows);
  // A component may be the likeliest on both sides of a narrower one, and a point mass cuts a bin in two.
  const Index room = limits.tokens - 2 * std::ssize(masses) - 2 * std::ssize(mixture) - 1;
  std::vector<double> cuts = cuts_of(mixture, static_cast<int>(std::clamp<Index>(room, 0, limits.bins)));
  for (const double mass : masses) cuts.insert(cuts.end(), {just_below(mass), mass});
  std::erase_if(cuts, [&](double cut) { return cut < code.low || cut >= code.high; });
  cuts.push_back(code.high);
  std::ranges::sort(cuts);

  Bins bins;
  if (code.bins.front().pieces.front().low == -infinity) bins.push_back(code.bins.front());
  double from = code.low;
  for (const double cut : cuts) {
    const double low = snap_up(code.grid, from);
    const double high = snap_down(code.grid, cut);
    if (from == cut && std::ranges::binary_search(masses, cut)) {
      bins.push_back(bin_of_value(cut));
    } else if (low <= high) {
      const Component& component = likeliest(mixture, low / 2 + high / 2);
      bins.push_back({{{low, high, 1, component.mean, component.deviation}}});
    }
    from = just_above(cut);
  }
  if (code.bins.back().pieces.back().high == infinity) bins.push_back(code.bins.back());
  set_edges(bins);
  code.bins = std::move(bins);
}

}  // namespace lockstep::gan
