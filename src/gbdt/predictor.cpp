#include "lockstep/predictor.hpp"
#include "core/context.hpp"
#include "data/levels.hpp"
#include "gbdt/flat_forest.hpp"
#include "gbdt/model_check.hpp"

namespace lockstep {

class Predictor::Scorer {
 public:
  explicit Scorer(const gbdt::Model& model)
      : flat_(model),
        forest_(flat_.view([](const auto& values) { return values.data(); })),
        link_(gbdt::link_of(model.options.objective)),
        inputs_(std::ssize(model.schema.inputs)) {
    for (const std::int32_t input : flat_.inputs) {
      const Field& field = model.schema.inputs[input];
      columns_.push_back(
          {input, field.categorical, LevelIndex(field.levels), column_label(field.name, input)});
    }
  }

  [[nodiscard]] Index inputs() const { return inputs_; }
  [[nodiscard]] Index outputs() const { return forest_.outputs; }

  template <class T>
  void predict(std::span<const T> row, std::span<double> out) const {
    if (std::ssize(row) != inputs_ || std::ssize(out) < outputs()) {
      fail(ErrorCode::invalid_argument, "Predictor::predict: the model reads ", inputs_,
           " values and writes ", outputs(), ", but the row has ", row.size(), " and the output room for ",
           out.size());
    }
    const auto read = [&](std::uint32_t column) {
      return value(columns_[column], row[columns_[column].input]);
    };
    if (forest_.columns > copied_columns) {
      walk<true>(read, out);
    } else {
      std::array<double, copied_columns> values;
      for (int column = 0; column < forest_.columns; ++column) values[column] = read(column);
      const auto copied = [&](std::uint32_t column) { return values[column]; };
      forest_.sets != nullptr ? walk<true>(copied, out) : walk<false>(copied, out);
    }
    ops::Margins{out.data(), 0, 1, forest_.outputs, link_}.replace_by_responses(0);
  }

 private:
  static constexpr int copied_columns = 1024;  // 8 KiB of the caller's stack
  static constexpr int trees_in_flight = 8;

  struct Input {
    std::int32_t input;
    bool categorical;
    LevelIndex levels;
    std::string label;
  };

  static double value(const Input& column, const Cell& cell) {
    if (cell.text.empty()) return column.categorical ? column.levels.find(cell.number) + 1 : cell.number;
    if (column.categorical) return column.levels.find(cell.text) + 1;
    const auto number = parse_number<double>(cell.text);
    if (!number)
      fail(ErrorCode::invalid_data, "Predictor::predict: ", column.label, " must be numeric, but is '",
           cell.text, "'");
    return *number;
  }

  template <bool Categories, class Value>
  void walk(const Value& value, std::span<double> out) const {
    for (int k = 0; k < forest_.outputs; ++k) out[k] = forest_.margin<Categories, trees_in_flight>(k, value);
  }

  gbdt::FlatForest flat_;
  ops::Forest forest_;
  ops::Link link_;
  Index inputs_;
  std::vector<Input> columns_;
};

Predictor::Predictor(const gbdt::Model& model)
    : scorer_(api_call("Predictor", [&] { return std::make_shared<const Scorer>(model); })) {}

Index Predictor::inputs() const { return scorer_->inputs(); }
Index Predictor::outputs() const { return scorer_->outputs(); }

void Predictor::predict(std::span<const float> row, std::span<double> out) const {
  scorer_->predict(row, out);
}
void Predictor::predict(std::span<const double> row, std::span<double> out) const {
  scorer_->predict(row, out);
}
void Predictor::predict(std::span<const Cell> row, std::span<double> out) const {
  scorer_->predict(row, out);
}

}  // namespace lockstep
