// The families that learn from rows and columns. They share the reading of their files.
#pragma once

#include "cli/family.hpp"
#include "cli/input.hpp"
#include "lockstep/data.hpp"
#include "lockstep/schema.hpp"

namespace lockstep::cli {

struct FitInputs {
  Rows training;
  std::vector<ColumnId> ignore;
  std::vector<Dataset> validation;
  ProgressCallback on_progress;
  const Arguments& arguments;  ///< For the files that one family alone reads.
};

/// The column's name, or else "column_3".
std::string heading_of(const Field& field);

/// For each of a model's inputs, the value that every sampled row must have there, if any.
using Conditions = std::vector<std::optional<std::string>>;

/// Rows [first, first + count) of one endless sample, with a column for each input, by any name.
using Sampler = std::function<std::vector<Column>(Context& context, Index first, Index count)>;

class TableFamily : public Family {
 public:
  [[nodiscard]] DataKind data_kind() const final { return DataKind::table; }
  Exit fit_files(Context& context, const Arguments& arguments) final;
  [[nodiscard]] std::vector<Column> predict_files(Context& context, const Arguments& arguments) const final;
  [[nodiscard]] std::vector<Score> evaluate_files(Context& context, const Arguments& arguments) const final;
  [[nodiscard]] std::string headline() const override;

  [[nodiscard]] virtual const Schema& schema() const = 0;
  /// The column that the model took its offsets from, if any.
  [[nodiscard]] virtual std::optional<Field> offset() const { return std::nullopt; }
  /// The columns that the options of a family with Ability::texts name.
  [[nodiscard]] virtual std::vector<ColumnId> text_columns() const { return {}; }
  virtual void fit(Context& context, const FitInputs& inputs) = 0;
  [[nodiscard]] virtual std::vector<Column> predict(Context& context, const Rows& rows) const = 0;
  /// Of a family with Ability::margins.
  [[nodiscard]] virtual std::vector<Column> margins(Context& /*context*/, const Rows& /*rows*/) const {
    return {};
  }
  /// Of a family with Ability::texts.
  [[nodiscard]] virtual std::vector<Column> pooled(Context& /*context*/, const Rows& /*rows*/) const {
    return {};
  }
  [[nodiscard]] virtual std::vector<Score> evaluate(Context& context, const Rows& data) const = 0;

  /// Whether the family has a sampler().
  [[nodiscard]] virtual bool samples() const { return false; }
  [[nodiscard]] virtual Sampler sampler(const Conditions& /*conditions*/, std::uint64_t /*seed*/) const {
    return {};
  }

  /// How to read a file for the loaded model: its inputs as they were, and its offsets as numbers.
  [[nodiscard]] io::ReadOptions reading_for(const Arguments& arguments) const;
  /// Gives `input` the column of --offset, or else the loaded model's.
  void find_offsets(Input& input, const Arguments& arguments) const;

 protected:
  /// "2 classes of column 'late', from 300 rows", with which the headline begins.
  [[nodiscard]] std::string task_text() const;
};

}  // namespace lockstep::cli
