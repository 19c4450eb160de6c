#include "core/text.hpp"
#include "gan/encoding/categories.hpp"
#include "gan/encoding/centroids.hpp"
#include "gan/encoding/dates.hpp"
#include "gan/encoding/jobs.hpp"
#include "gan/encoding/plan.hpp"
#include "gan/encoding/relations.hpp"

namespace lockstep::gan {
namespace {

/// Drops the bins that no row has. Returns whether there were any.
bool drop_empty_bins(ColumnCode& code, std::span<const double> counts) {
  Index token = 0;
  std::vector<double> orphans;
  for (Bins* bins : {&code.bins, &code.relation.residuals}) {
    Bins kept;
    for (Bin& bin : *bins) {
      if (counts[token++] > 0) kept.push_back(std::move(bin));
    }
    *bins = std::move(kept);
  }
  for (std::size_t k = 0; k < code.relation.orphans.size(); ++k) {
    if (counts[k] > 0) orphans.push_back(code.relation.orphans[k]);
  }
  code.relation.orphans = std::move(orphans);
  return token_count(code) < std::ssize(counts);
}

/// A related column's order is that of its residuals.
std::vector<double> ranks_of(const ColumnCode& code) {
  std::vector<double> ranks(token_count(code));
  const bool related = !code.relation.parents.empty();
  const std::size_t count = related ? code.relation.residuals.size() : code.bins.size();
  for (std::size_t k = 0; count > 1 && k < count; ++k)
    ranks[k + (related ? code.bins.size() : 0)] =
        4 * static_cast<double>(k) / static_cast<double>(count - 1) - 2;
  return ranks;
}

/// Each step reads the whole table's numbers, and changes one column.
struct Learner {
  Model& model;
  const Table& table;
  std::vector<ColumnPlan> plans;
  Numbers numbers = Numbers(plans.size());
  std::vector<ColumnTokens> tokens = std::vector<ColumnTokens>(plans.size());
  std::vector<std::vector<std::string>> warnings = std::vector<std::vector<std::string>>(plans.size());

  [[nodiscard]] const Column& column(Index j) const {
    return table.columns()[model.schema.inputs[j].position];
  }
  [[nodiscard]] BinLimits limits(Index j) const {
    return {table.rows(), model.options.bins, plans[j].most_tokens - (model.columns[j].has_missing ? 1 : 0)};
  }

  /// The column's spelling, if it is to be modelled as dates.
  std::string date_spelling(Index j) {
    const bool declared = plans[j].declared == ColumnType::date;
    if (plans[j].declared && !declared) return "";
    const DateFinding found = find_dates(column(j), declared);
    if (!found.doubt.empty()) {
      const std::string cause = concat(label_of(model, j), " has dates such as '", found.doubt,
                                       "', whose day may come first or second");
      if (declared) fail(ErrorCode::invalid_data, cause, "; write them as year-month-day");
      warnings[j].push_back(concat(cause, ", so it is not modelled as dates; write them as year-month-day"));
    } else if (declared && found.spelling.empty()) {
      fail(ErrorCode::invalid_data, label_of(model, j), " is in option 'dates', but '", found.misfit,
           "' is not a date", column(j).is_numeric() ? " of the form yyyymmdd" : " like the rest");
    } else if (!found.spelling.empty() && !found.misfit.empty()) {
      warnings[j].push_back(
          concat(label_of(model, j), " holds dates, so its few cells of other text are taken as missing"));
    }
    return found.spelling;
  }

  void learn_numbers(Index j) {
    ColumnCode& code = model.columns[j];
    numbers[j] = numbers_of(code, model.schema.inputs[j], column(j));
    const std::vector<double> sorted = sorted_cells(numbers[j]);
    if (!plans[j].declared && code.type == ColumnType::number && are_identifiers(sorted, column(j).name())) {
      numbers[j] = {};
      warnings[j].push_back(
          concat(label_of(model, j),
                 " looks like an identifier, so samples get new values; option 'numeric' overrides that"));
      return learn_identifiers(code, column(j));
    }
    code.has_missing = std::ssize(sorted) < table.rows();
    if (const std::span<const double> finite = finite_part(sorted); !finite.empty()) {
      code.grid = find_grid(finite);
      code.low = finite.front();
      code.high = finite.back();
    }
    code.bins = learn_bins(sorted, code.grid, limits(j));
  }

  void learn_alone(Index j) {
    ColumnCode& code = model.columns[j];
    const std::optional<ColumnType> declared = plans[j].declared;
    code.kind = column(j).kind();
    code.spelling = date_spelling(j);
    if (!code.spelling.empty()) code.type = ColumnType::date;
    if (declared == ColumnType::identifier) {
      learn_identifiers(code, column(j));
    } else if (code.type == ColumnType::date || declared == ColumnType::number ||
               !model.schema.inputs[j].categorical) {
      learn_numbers(j);
    } else {
      const auto coded = column(j).is_numeric() ? std::optional(as_levels(column(j))) : std::nullopt;
      std::string warning =
          learn_categories(code, model.schema.inputs[j], coded ? *coded : column(j),
                           std::min(plans[j].most_tokens, model.options.max_levels), declared.has_value());
      if (!warning.empty()) warnings[j].push_back(std::move(warning));
    }
    count_tokens(j);
  }

  void count_tokens(Index j) {
    ColumnCode& code = model.columns[j];
    do {
      tokens[j] = encode_column(model, j, column(j), numbers);
      code.shares.assign(token_count(code), 0);
      for (const std::uint16_t token : tokens[j]) ++code.shares[token];
    } while (has_order(code) && drop_empty_bins(code, code.shares));
    for (double& share : code.shares) share /= static_cast<double>(table.rows());
    if (has_order(code)) code.ranks = ranks_of(code);
  }

  void learn_relations(const Mixtures& mixtures, int threads) {
    std::vector<bool> free;
    for (std::size_t j = 0; j < plans.size(); ++j)
      free.push_back(has_order(model.columns[j]) && mixtures[j].empty());
    const std::vector<Relation> relations = find_relations(model, numbers, free, threads);
    const Index related =
        std::ranges::count_if(relations, [](const Relation& found) { return !found.parents.empty(); });
    for_each_job(std::ssize(plans), table.rows() * related / std::ssize(plans), threads, [&](Index j) {
      if (relations[j].parents.empty()) return;
      learn_residuals(model.columns[j], relations[j], numbers[j], numbers, limits(j));
      count_tokens(j);
    });
  }
};

}  // namespace

Tokens learn_encoding(Context& context, Model& model, const Table& table, const FitExtras& extras,
                      int threads) {
  Learner learner{model, table, plan_columns(model, table, extras.ignore)};
  const Index count = std::ssize(learner.plans);
  model.columns.assign(count, {});
  for_each_job(count, table.rows(), threads, [&](Index j) { learner.learn_alone(j); });

  Mixtures mixtures =
      extras.centroids != nullptr ? read_centroids(model, *extras.centroids) : Mixtures(count);
  if (model.options.relations) learner.learn_relations(mixtures, threads);
  if (model.options.encoding == Encoding::centroids) fit_mixtures(context, model, learner.numbers, mixtures);
  if (std::ranges::any_of(mixtures, [](const auto& mixture) { return !mixture.empty(); })) {
    for_each_job(count, table.rows(), threads, [&](Index j) {
      if (mixtures[j].empty()) return;
      bin_by_mixture(model.columns[j], mixtures[j], learner.limits(j));
      learner.count_tokens(j);
    });
  }

  Index tokens = 0;
  for (Index j = 0; j < count; ++j) {
    tokens += token_count(model.columns[j]);
    std::ranges::move(learner.warnings[j], std::back_inserter(model.report.warnings));
  }
  if (tokens > most_tokens) {
    fail(ErrorCode::invalid_data, "the mixtures need ", tokens, " tokens, and a GAN takes up to ",
         most_tokens, "; use fewer components or columns, or the quantile encoding");
  }
  return interleave(learner.tokens, threads);
}

}  // namespace lockstep::gan
