#include "lockstep/gru.hpp"

#include <algorithm>

#include "cli/families/linear.hpp"
#include "cli/messages.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "lockstep/gbdt.hpp"

namespace lockstep::cli {
namespace {

const Table& table_in(const Features& x) {
  const auto* table = std::get_if<const Table*>(&x.view());
  if (table == nullptr)
    fail(ErrorCode::invalid_data, "gru reads texts from CSV, TSV or Parquet, not a .npy file");
  return **table;
}

gru::Dataset texts_of(const Dataset& data) { return {table_in(data.x), data.y, data.weights}; }

/// Zeros stand in for the ignored columns, so that they are not taken for the text and the rest keep their
/// places. `data` is left pointing into `copy`.
void blank_ignored(gru::Dataset& data, std::span<const ColumnId> ignored, Table& copy) {
  const Table& table = *std::get<const Table*>(data.x.view());
  std::vector<Column> columns = table.columns();
  for (const ColumnId& id : ignored) {
    Column& column = columns[table.position(id)];
    if (!column.is_numeric()) column = Column::numeric(column.name(), std::vector<double>(table.rows()));
  }
  copy = Table(std::move(columns));
  data.x = copy;
  for (Values* values : {&data.y, &data.weights}) {
    for (std::size_t j = 0; j < table.columns().size(); ++j) {
      const auto* column = std::get_if<const Column*>(&values->view());
      if (column != nullptr && *column == &table.columns()[j]) *values = copy.columns()[j];
    }
  }
}

/// Rounded down, so that 100% is all.
std::string percentage(Index part, Index whole) {
  const Index thousandths = 1000 * part / std::max<Index>(whole, 1);
  return concat(thousandths / 10, ".", thousandths % 10, "%");
}

class Gru final : public FamilyOf<gru::Model, TableFamily> {
 public:
  [[nodiscard]] std::string name() const override { return "gru"; }
  [[nodiscard]] std::string summary() const override { return "A recurrent network that reads text"; }
  [[nodiscard]] std::string step_name() const override { return "epoch"; }
  [[nodiscard]] bool has_target() const override { return true; }
  [[nodiscard]] const Schema& schema() const override { return model->schema; }
  [[nodiscard]] std::vector<ColumnId> text_columns() const override { return settings.text; }

  [[nodiscard]] bool has(Ability ability) const override {
    return ability == Ability::training_on || ability == Ability::margins || ability == Ability::texts ||
           ability == Ability::state_dict;
  }

  void fit(Context& context, const FitInputs& inputs) override {
    const Arguments& arguments = inputs.arguments;
    gru::Dataset data = texts_of(inputs.training);
    Table narrowed;
    if (settings.text.empty()) settings.text = arguments.columns;
    refuse_ignored_text(table_in(inputs.training.x), inputs.ignore);
    if (!model && settings.text.empty() && !inputs.ignore.empty())
      blank_ignored(data, inputs.ignore, narrowed);

    std::optional<text::WordVectors> vectors;
    std::optional<gru::StateDict> first_weights;
    gru::FitExtras extras{.weights = data.weights, .start = model.get(), .on_progress = inputs.on_progress};
    if (!arguments.vectors.empty()) extras.vectors = &vectors.emplace(io::read_vectors(arguments.vectors));
    if (!arguments.first_weights.empty())
      extras.first_weights = &first_weights.emplace(gru::read_state_dict(arguments.first_weights));
    if (first_weights && first_weights->options) read_as(*first_weights->options, arguments);
    if (!inputs.validation.empty()) extras.validation = texts_of(inputs.validation.front());
    model = std::make_unique<gru::Model>(gru::fit(context, data.x, data.y, settings, extras));
  }

  [[nodiscard]] std::vector<Column> predict(Context& context, const Rows& rows) const override {
    const Matrix<double> values = gru::predict(context, *model, table_in(rows.x));
    warn_of_empty_texts(rows);
    const Field& target = model->schema.target;
    if (!target.categorical) return {output_column("prediction", values, 0)};
    return class_columns(target.levels, gbdt::likeliest_classes(values), values);
  }

  [[nodiscard]] std::vector<Column> margins(Context& context, const Rows& rows) const override {
    return margin_columns(model->schema.target,
                          gru::predict(context, *model, table_in(rows.x), gru::Output::margin));
  }

  [[nodiscard]] std::vector<Column> pooled(Context& context, const Rows& rows) const override {
    const Matrix<double> values = gru::predict(context, *model, table_in(rows.x), gru::Output::pooled);
    std::vector<Column> columns;
    for (Index j = 0; j < values.columns(); ++j)
      columns.push_back(output_column(concat("pooled_", j), values, j));
    return columns;
  }

  [[nodiscard]] std::vector<Score> evaluate(Context& context, const Rows& data) const override {
    std::vector<Score> scores = gru::evaluate(context, *model, texts_of(data));
    warn_of_empty_texts(data);
    return scores;
  }

  [[nodiscard]] std::string headline() const override {
    std::vector<std::string> labels;
    for (const Field& input : model->schema.inputs)
      labels.push_back(column_label(input.name, input.position));
    return concat(task_text(), " of ", join(labels, " and "), ": the weights of epoch ", model->best_epoch);
  }

  [[nodiscard]] std::string remark() const override {
    constexpr std::size_t most_shown = 5;
    const text::Coverage& coverage = model->coverage;
    std::vector<std::string> unknown;
    for (const auto& [token, times] : coverage.commonest_unknown) {
      if (unknown.size() < most_shown) unknown.push_back(concat("'", token, "' (", times, ")"));
    }
    return concat("vectors for ", percentage(coverage.known_tokens, coverage.tokens), " of ",
                  counted(coverage.tokens, "token"), ", and for ", coverage.known_distinct_tokens, " of the ",
                  coverage.distinct_tokens, " distinct ones",
                  unknown.empty() ? "" : "; commonest without: ", join(unknown, ", "));
  }

  void write_state_dict(const std::filesystem::path& path) const override {
    gru::write_state_dict(*model, path);
  }

 private:
  /// Weights that this tool exported say how they read and pool a text, which holds unless a flag differs.
  void read_as(const gru::Options& exported, const Arguments& arguments) {
    settings.splitting = exported.splitting;
    settings.unknown = exported.unknown;
    settings.max_tokens = exported.max_tokens;
    settings.pooling = exported.pooling;
    for (const auto& [option, value] : arguments.options) set_option(settings.fields(), option, value);
  }

  void refuse_ignored_text(const Table& table, std::span<const ColumnId> ignored) const {
    for (const ColumnId& column : model ? std::vector<ColumnId>{} : settings.text) {
      const auto is_same = [&](const ColumnId& other) {
        return table.position(other) == table.position(column);
      };
      if (std::ranges::any_of(ignored, is_same))
        fail(ErrorCode::invalid_argument, "--ignore or --columns leaves out '", column.text,
             "', which is text to read");
    }
  }

  void warn_of_empty_texts(const Rows& rows) const {
    const text::Coverage coverage = gru::coverage(*model, table_in(rows.x));
    if (coverage.empty_texts == 0) return;
    tell("warning", concat(coverage.empty_texts, " of ", counted(coverage.texts, "text"),
                           " had no known token, and got the prediction for an empty text"));
  }
};

}  // namespace

std::unique_ptr<Family> gru_family() { return std::make_unique<Gru>(); }

}  // namespace lockstep::cli
