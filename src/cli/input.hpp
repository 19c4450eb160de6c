// A data file with its labels, weights and offsets, as the commands pass it to a family.
#pragma once

#include <optional>
#include <string>

#include "lockstep/io.hpp"

namespace lockstep::cli {

struct Rows : Dataset {
  Values offsets{};
};

/// With one more column of its training data among the inputs, unless it is one already.
Schema with_input(Schema schema, const Field& field);

/// Unnamed columns, where `x` is a dense matrix.
std::optional<Table> table_of_matrix(const Features& x);

class Input {
 public:
  Input(std::string path, const io::ReadOptions& options);

  [[nodiscard]] Features features() const;
  [[nodiscard]] Index rows() const;
  [[nodiscard]] bool has_labels() const { return labels_ || std::holds_alternative<io::SparseData>(data_); }
  /// The data as columns, for a `flag` that needs them. An array is converted, and LIBSVM refused.
  const Table& table(std::string_view flag);

  /// Takes the target from a file of one column, read as the kind that `options.schema` has for it.
  void read_labels(const std::string& path, const io::ReadOptions& options);
  void use_target(const ColumnId& column);
  /// Uses the column that was the schema's target, unless there are labels already.
  void find_target(const Schema& schema);
  void use_weights(const ColumnId& column);
  /// Uses the column that matches the schema's input at `position`, wherever this file has it.
  void find_weights(const Schema& schema, Index position);
  [[nodiscard]] std::optional<Index> weights() const { return weights_; }
  void use_offsets(const ColumnId& column);
  /// Uses the column that matches `field`, which is one of the schema's training data.
  void find_offsets(const Schema& schema, const Field& field);
  [[nodiscard]] std::optional<Index> offsets() const { return offsets_; }

  /// Valid until this is changed or moved.
  [[nodiscard]] Rows dataset() const;
  /// How other files must be read to match this one.
  [[nodiscard]] Schema schema() const;

 private:
  [[nodiscard]] const Column* target_column() const;
  /// The position of `field`, which `flag` chose in the schema's training data.
  Index place_of_role(const Schema& schema, const Field& field, std::string_view flag, std::string_view role);

  std::string path_;
  io::Data data_;
  std::optional<Column> labels_;
  std::optional<Index> target_;
  std::optional<Index> weights_;
  std::optional<Index> offsets_;
};

}  // namespace lockstep::cli
