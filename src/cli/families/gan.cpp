#include "lockstep/gan.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/messages.hpp"
#include "cli/progress.hpp"
#include "cli/table_family.hpp"
#include "core/names.hpp"
#include "core/text.hpp"

namespace lockstep::cli {
namespace {

/// A matrix becomes a table in `converted`.
const Table& table_in(const Features& x, std::optional<Table>& converted) {
  if (const auto* table = std::get_if<const Table*>(&x.view())) return **table;
  converted = table_of_matrix(x);
  if (!converted) fail(ErrorCode::invalid_data, "gan reads CSV, TSV, Parquet or .npy, not a LIBSVM file");
  return *converted;
}

/// Those that were measured.
std::vector<Score> scores_of(const gan::Quality& quality) {
  std::vector<Score> scores{{"shapes", quality.shapes},
                            {"trends", quality.trends},
                            {"detection", quality.detection},
                            {"memorised", quality.memorised},
                            {"copies", quality.copies}};
  std::erase_if(scores, [](const Score& score) { return std::isnan(score.value); });
  return scores;
}

/// To three decimals. Adding 0 turns -0 into 0.
std::string brief_text(const Score& score) {
  return score_text({score.name, std::round(1000 * score.value) / 1000 + 0.0});
}

class Gan final : public FamilyOf<gan::Model, TableFamily> {
 public:
  [[nodiscard]] std::string name() const override { return "gan"; }
  [[nodiscard]] std::string summary() const override { return "A generator of synthetic tables"; }
  [[nodiscard]] std::string step_name() const override { return "step"; }
  [[nodiscard]] const Schema& schema() const override { return model->schema; }
  [[nodiscard]] bool samples() const override { return true; }

  [[nodiscard]] bool has(Ability ability) const override {
    return ability == Ability::training_on || ability == Ability::synthesis;
  }

  void fit(Context& context, const FitInputs& inputs) override {
    const Arguments& arguments = inputs.arguments;
    if (model) refuse_changes(arguments);
    gan::FitExtras extras{.ignore = inputs.ignore, .start = model.get(), .on_progress = inputs.on_progress};
    std::optional<Table> centroids;
    if (!arguments.centroids.empty())
      extras.centroids = &centroids.emplace(io::read_table(arguments.centroids, {.header = true}));
    std::optional<Table> converted;
    model = std::make_unique<gan::Model>(
        gan::fit(context, table_in(inputs.training.x, converted), settings, extras));
  }

  [[nodiscard]] std::vector<Column> predict(Context& /*context*/, const Rows& /*rows*/) const override {
    fail(ErrorCode::invalid_argument, "a gan model predicts nothing; `lockstep sample` draws rows from it");
  }

  [[nodiscard]] std::vector<Score> evaluate(Context& context, const Rows& data) const override {
    std::optional<Table> converted;
    return scores_of(gan::evaluate(context, *model, table_in(data.x, converted)));
  }

  [[nodiscard]] Sampler sampler(const Conditions& conditions, std::uint64_t seed) const override {
    std::vector<gan::Condition> where;
    for (std::size_t j = 0; j < conditions.size(); ++j) {
      const Field& field = schema().inputs[j];
      if (const std::optional<std::string>& value = conditions[j])
        where.push_back({field.name.empty() ? ColumnId(field.position) : ColumnId(field.name), *value});
    }
    return [this, where, seed](Context& context, Index first, Index count) {
      return gan::sample(context, *model, count, {.seed = seed, .first = first, .where = where}).columns();
    };
  }

  [[nodiscard]] std::string headline() const override {
    Index tokens = 0;
    for (const gan::ColumnCode& column : model->columns) tokens += std::ssize(column.shares);
    return concat(counted(std::ssize(model->columns), "column"), " as ", counted(tokens, "token"), ", from ",
                  counted(report().rows, "row"));
  }

  [[nodiscard]] std::string remark() const override {
    std::vector<std::string> scores;
    for (const Score& score : scores_of(model->quality)) scores.push_back(brief_text(score));
    if (scores.empty()) return "no rows were held out, so there is no quality report";
    return concat("against ", counted(model->quality.held_out_rows, "held-out row"), ": ",
                  join(scores, ", "));
  }

 private:
  /// Of what the library would pass over in favour of the --from model's own.
  void refuse_changes(const Arguments& arguments) {
    static constexpr auto settled =
        std::to_array<std::string_view>({"categorical", "numeric", "dates", "identifiers", "encoding", "bins",
                                         "max_levels", "relations", "noise", "width", "holdout", "seed"});
    const auto refuse = [](std::string_view option) {
      fail(ErrorCode::invalid_argument, flag_of(option),
           " cannot change the --from model, which keeps its encoding, sizes and held-out rows");
    };
    if (!arguments.centroids.empty()) refuse("centroids");
    const std::vector<Option> before = model->options.fields();
    const std::vector<Option> after = settings.fields();
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (std::ranges::count(settled, before[i].name) > 0 && option_text(before[i]) != option_text(after[i]))
        refuse(before[i].name);
    }
  }
};

}  // namespace

std::unique_ptr<Family> gan_family() { return std::make_unique<Gan>(); }

}  // namespace lockstep::cli
