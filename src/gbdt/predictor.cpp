#include "core/predictor.hpp"

#include "core/context.hpp"
#include "data/levels.hpp"
#include "gbdt/flat_forest.hpp"
#include "gbdt/model_check.hpp"

namespace lockstep {
namespace {

class ForestScorer final : public ScorerOf<ForestScorer> {
 public:
  explicit ForestScorer(const gbdt::Model& model)
      : ScorerOf(std::ssize(model.schema.inputs), model.outputs()),
        flat_(model),
        forest_(flat_.view([](const auto& values) { return values.data(); })),
        link_(gbdt::link_of(model.options.objective)) {
    for (const std::int32_t input : flat_.inputs) {
      const Field& field = model.schema.inputs[input];
      columns_.push_back(
          {input, field.categorical, LevelIndex(field.levels), column_label(field.name, input)});
    }
  }

  template <class T>
  void score(std::span<const T> row, std::span<double> out) const {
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
    if (!column.categorical) return number_in(cell, column.label);
    return (cell.text.empty() ? column.levels.find(cell.number) : column.levels.find(cell.text)) + 1;
  }

  template <bool Categories, class Value>
  void walk(const Value& value, std::span<double> out) const {
    for (int k = 0; k < forest_.outputs; ++k) out[k] = forest_.margin<Categories, trees_in_flight>(k, value);
  }

  gbdt::FlatForest flat_;
  ops::Forest forest_;
  ops::Link link_;
  std::vector<Input> columns_;
};

}  // namespace

Predictor::Predictor(const gbdt::Model& model)
    : scorer_(api_call("Predictor", [&] { return std::make_shared<const ForestScorer>(model); })) {}

}  // namespace lockstep
