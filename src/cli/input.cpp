#include "cli/input.hpp"

#include <algorithm>

#include "cli/output.hpp"
#include "core/names.hpp"
#include "core/overloaded.hpp"
#include "core/text.hpp"

namespace lockstep::cli {
namespace {

template <class T>
Table table_of(const MatrixView<T>& matrix) {
  std::vector<Column> columns;
  for (Index j = 0; j < matrix.columns; ++j) {
    std::vector<double> values(matrix.rows);
    for (Index i = 0; i < matrix.rows; ++i) values[i] = matrix(i, j);
    columns.push_back(Column::numeric("", std::move(values)));
  }
  return Table(std::move(columns));
}

/// A fit reads several files, so an error says which one it is about.
template <class Call>
auto naming_file(const std::string& path, Call call) {
  try {
    return call();
  } catch (const Error& error) {
    fail(error.code(), path, ": ", error.what());
  }
}

/// Whether a file of labels has a header, where its length tells: a column of words cannot by itself.
std::optional<bool> header_by_length(const std::string& path, io::ReadOptions reading, Index labels) {
  reading.header = false;
  reading.schema = Schema{};  // so that every cell is text
  reading.on_note = nullptr;
  const Index extra_rows = Input(path, reading).rows() - labels;
  return extra_rows == 0 || extra_rows == 1 ? std::optional(extra_rows == 1) : std::nullopt;
}

}  // namespace

Schema with_input(Schema schema, const Field& field) {
  const auto place = std::ranges::lower_bound(schema.inputs, field.position, {}, &Field::position);
  if (place == schema.inputs.end() || place->position != field.position) schema.inputs.insert(place, field);
  return schema;
}

std::optional<Table> table_of_matrix(const Features& x) {
  if (const auto* floats = std::get_if<MatrixView<float>>(&x.view())) return table_of(*floats);
  if (const auto* doubles = std::get_if<MatrixView<double>>(&x.view())) return table_of(*doubles);
  return std::nullopt;
}

Input::Input(std::string path, const io::ReadOptions& options)
    : path_(std::move(path)), data_(io::read(path_, options)) {}

Features Input::features() const {
  return std::visit(
      Overloaded{
          [](const Table& table) { return Features(table); },
          [](const io::SparseData& sparse) { return Features(sparse.x); },
          [&](const io::Array& array) { return naming_file(path_, [&] { return array.matrix(); }); },
      },
      data_);
}

Index Input::rows() const {
  return std::visit(Overloaded{
                        [](const Table* table) { return table->rows(); },
                        [](const auto& matrix) { return matrix.rows; },
                    },
                    features().view());
}

const Table& Input::table(std::string_view flag) {
  if (std::holds_alternative<io::SparseData>(data_)) {
    fail(ErrorCode::invalid_argument, flag, " needs a table, but ", path_, " is a LIBSVM file");
  }
  if (std::optional<Table> converted = table_of_matrix(features())) data_ = std::move(*converted);
  return std::get<Table>(data_);
}

void Input::read_labels(const std::string& path, const io::ReadOptions& options) {
  io::ReadOptions reading{.decimal = options.decimal,
                          .encoding = options.encoding,
                          .missing = options.missing,
                          .on_note = options.on_note};
  reading.header = is_stream(path) ? options.header : header_by_length(path, reading, rows());
  if (options.schema) {
    Field target = options.schema->target;
    target.position = 0;
    reading.schema = Schema{.inputs = {target}, .target = {}, .width = 1};
  }
  Input file(path, reading);
  const Table& labels = file.table("--labels");
  if (labels.columns().size() != 1) {
    fail(ErrorCode::invalid_data, path, " has ", labels.columns().size(), " columns, but labels need one");
  }
  if (labels.rows() != rows()) {
    fail(ErrorCode::invalid_data, path, " has ", labels.rows(), " labels, but ", path_, " has ", rows(),
         " rows");
  }
  labels_ = labels.columns().front();
}

void Input::use_target(const ColumnId& column) { target_ = table("--target").position(column); }

void Input::find_target(const Schema& schema) {
  if (has_labels() || target_) return;
  if (schema.target.position < 0 && schema.target.name.empty()) {
    fail(ErrorCode::invalid_argument, "no column is known as the target, so ", path_,
         " needs a file of labels");
  }
  const Table& columns = table("--target");
  target_ =
      naming_file(path_, [&] { return &lockstep::find_target(schema, columns); }) - columns.columns().data();
}

void Input::use_weights(const ColumnId& column) { weights_ = table("--weight").position(column); }

Index Input::place_of_role(const Schema& schema, const Field& field, std::string_view flag,
                           std::string_view role) {
  const Table& columns = table(flag);
  const auto place = place_of(field, schema, ColumnNames(columns.names(), std::ssize(columns.columns())));
  if (!place)
    fail(ErrorCode::invalid_data, path_, " lacks the ", role, ", ", column_label(field.name, field.position));
  return *place;
}

void Input::find_weights(const Schema& schema, Index position) {
  weights_ = place_of_role(schema, *std::ranges::find(schema.inputs, position, &Field::position), "--weight",
                           "weights");
}

void Input::use_offsets(const ColumnId& column) { offsets_ = table("--offset").position(column); }

void Input::find_offsets(const Schema& schema, const Field& field) {
  const Schema wider = with_input(schema, field);
  offsets_ = place_of_role(wider, *std::ranges::find(wider.inputs, field.position, &Field::position),
                           "--offset", "offsets");
}

const Column* Input::target_column() const {
  if (labels_) return &*labels_;
  return target_ ? &std::get<Table>(data_).columns()[*target_] : nullptr;
}

Rows Input::dataset() const {
  Rows dataset{{features(), {}}};
  if (const Column* target = target_column()) {
    dataset.y = *target;
  } else if (const auto* sparse = std::get_if<io::SparseData>(&data_)) {
    dataset.y = VectorView<double>(sparse->labels);
  }
  if (weights_) dataset.weights = std::get<Table>(data_).columns()[*weights_];
  if (offsets_) dataset.offsets = std::get<Table>(data_).columns()[*offsets_];
  return dataset;
}

Schema Input::schema() const {
  Schema schema = io::schema_of(features());
  if (const Column* target = target_column()) {
    schema.target = {target->name(), target_.value_or(-1), !target->is_numeric(), target->levels()};
  }
  return schema;
}

}  // namespace lockstep::cli
