// Wald tests, and the table of them.
#include <algorithm>
#include <unsupported/Eigen/SpecialFunctions>

#include "core/context.hpp"
#include "glm/family.hpp"

namespace lockstep::glm {
namespace {

/// The chance of a statistic at least this far from 0, under Student's distribution or, with infinite
/// freedom, the normal.
double two_sided(double statistic, double freedom) {
  const double square = statistic * statistic;
  if (freedom < 1e4) return Eigen::numext::betainc(freedom / 2, 0.5, freedom / (freedom + square));
  // Hill's (1970) normal equivalent, whose error falls as freedom^-4.
  const double a = freedom - 0.5;
  const double w = std::isinf(freedom) ? square : a * std::log1p(square / freedom);
  return std::erfc(std::sqrt(w / 2) * (1 + (w + 3) / (48 * a * a)));
}

double interval_width(double freedom) {
  double low = 1;
  double high = 1e6;
  for (int halving = 0; halving < 60; ++halving)
    (two_sided(std::sqrt(low * high), freedom) > 0.05 ? low : high) = std::sqrt(low * high);
  return low;
}

std::string rounded(double value, int digits) {
  if (std::isnan(value)) return "-";
  std::array<char, 32> text{};
  return {
      text.data(),
      std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::general, digits).ptr};
}

/// The first column is set left, and the others right.
std::string aligned(const std::vector<std::vector<std::string>>& rows) {
  const auto width_of = [](const std::string& text) {
    return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
  };
  std::vector<Index> widths(rows[0].size());
  for (const auto& row : rows) {
    for (std::size_t j = 0; j < row.size(); ++j) widths[j] = std::max(widths[j], width_of(row[j]));
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t j = 0; j < row.size(); ++j) {
      const std::string padding(widths[j] - width_of(row[j]), ' ');
      text += j == 0 ? row[j] + padding : concat("  ", padding, row[j]);
    }
    text += '\n';
  }
  return text;
}

std::string heading(const Model& model) {
  const Options& options = model.options;
  const Field& target = model.schema.target;
  std::string text = concat(family_name(options), " family");
  if (options.family == Family::negative_binomial) text += concat(" with theta ", rounded(options.theta, 7));
  if (options.family == Family::tweedie) text += concat(" with power ", options.power);
  text += concat(", ", link_name(options), " link, ", model.report.rows, " rows");
  if (model.statistics && options.weighting == Weighting::precision) text += " with weights as precisions";
  if (model.statistics && model.statistics->observations != static_cast<double>(model.report.rows))
    text += " with weights as frequencies";
  if (!target.name.empty()) text += concat(", target ", target.name);
  if (target.categorical && model.outputs() == 1) text += concat(", positive class ", target.levels[1]);
  if (options.l1 + options.l2 > 0)
    text += concat(", l1 ", rounded(options.l1, 6), ", l2 ", rounded(options.l2, 6));
  return text + "\n\n";
}

}  // namespace

std::vector<Estimate> estimates(const Model& model) {
  api_call("glm::estimates", [&] { check_model(model); });
  constexpr double none = ops::not_a_number;
  const Statistics* statistics = model.statistics ? &*model.statistics : nullptr;
  const double freedom = statistics != nullptr && has_dispersion(model.options.family)
                             ? statistics->observations - statistics->parameters
                             : ops::infinity;
  const double width = freedom > 0 ? interval_width(freedom) : none;
  const bool has_references = model.options.l1 + model.options.l2 == 0;

  std::vector<bool> shown{model.options.intercept};
  bool spans_ones = model.options.intercept;
  for (const Field& field : model.schema.inputs) {
    bool seeks_reference = field.categorical && std::exchange(spans_ones, true) && has_references;
    for (std::size_t level = 0; level < (field.categorical ? field.levels.size() : 1); ++level)
      shown.push_back(model.term_means[shown.size()] == 0 || !std::exchange(seeks_reference, false));
  }
  const std::vector<std::string> names = term_names(model.schema);
  std::vector<Estimate> table;
  for (Index k = has_references && model.outputs() > 1 ? 1 : 0; k < model.outputs(); ++k) {
    for (Index term = 0; term < std::ssize(names); ++term) {
      if (!shown[term]) continue;
      const double value = model.coefficients(term, k);
      const double error = statistics != nullptr ? statistics->standard_errors(term, k) : none;
      const double robust = statistics != nullptr ? statistics->robust_errors(term, k) : none;
      table.push_back({names[term], model.outputs() > 1 ? model.schema.target.levels[k] : "", value, error,
                       value / error, std::isnan(value / error) ? none : two_sided(value / error, freedom),
                       value - width * error, value + width * error, robust,
                       two_sided(value / robust, ops::infinity)});
    }
  }
  return table;
}

std::string summary(const Model& model) {
  std::vector<std::vector<std::string>> rows{{"term", "estimate", "std. error",
                                              has_dispersion(model.options.family) ? "t" : "z", "p-value",
                                              "2.5%", "97.5%", "robust error", "robust p"}};
  for (const Estimate& e : estimates(model)) {
    rows.push_back({e.label.empty() ? e.term : concat(e.label, ": ", e.term), rounded(e.value, 7),
                    rounded(e.standard_error, 6), rounded(e.statistic, 4), rounded(e.p_value, 3),
                    rounded(e.low, 5), rounded(e.high, 5), rounded(e.robust_error, 6),
                    rounded(e.robust_p_value, 3)});
  }
  for (auto& row : rows) row.resize(model.statistics ? row.size() : 2);
  std::string text = concat(heading(model), aligned(rows), "\ndeviance ", rounded(model.deviance, 9));
  if (const std::optional<Statistics>& s = model.statistics) {
    text += concat(" on ", rounded(s->observations - s->parameters, 12),
                   " degrees of freedom; null deviance ", rounded(model.null_deviance, 9), "\ndispersion ",
                   rounded(s->dispersion, 7), "; Pearson's chi-square ", rounded(s->pearson, 9),
                   "\nlog-likelihood ", rounded(s->log_likelihood, 9), "; AIC ", rounded(s->aic, 9), "; BIC ",
                   rounded(s->bic, 9), "\n");
  } else {
    text += concat("; null deviance ", rounded(model.null_deviance, 9), "\n");
  }
  for (const std::string& warning : model.report.warnings) text += concat("warning: ", warning, "\n");
  return text;
}

}  // namespace lockstep::glm
