#include "data/source.hpp"

#include "core/overloaded.hpp"
#include "core/text.hpp"

namespace lockstep {
namespace {

template <class T>
constexpr ops::Element element_of = std::is_same_v<T, float>    ? ops::Element::float32
                                    : std::is_same_v<T, double> ? ops::Element::float64
                                                                : ops::Element::int32;

}  // namespace

template <class T>
void Source::take(const MatrixView<T>& matrix) {
  if (matrix.data == nullptr && matrix.rows > 0 && matrix.columns > 0) {
    fail(ErrorCode::invalid_argument, "a view of ", matrix.rows, " rows has no data");
  }
  view_ = {matrix.data, element_of<T>, matrix.rows, matrix.row_stride, matrix.column_stride};
  columns_ = matrix.columns;
  memory_ = matrix.memory;
}

template <class T>
void Source::take(const CsrView<T>& matrix) {
  if (matrix.offsets == nullptr) fail(ErrorCode::invalid_argument, "a CSR matrix has no offsets");
  view_ = {matrix.values, element_of<T>, matrix.rows, 0, 0, matrix.offsets, matrix.indices};
  columns_ = matrix.columns;
  memory_ = matrix.memory;
}

Source::Source(const Features& features) {
  std::visit(Overloaded{[&](const auto& matrix) { take(matrix); },
                        [&](const Table* table) {
                          for (const Column& column : table->columns()) table_.push_back(&column);
                          view_ = {.element = ops::Element::float64, .count = table->rows()};
                          columns_ = std::ssize(table_);
                        }},
             features.view());
  check_shape();
}

Source::Source(const Values& values) {
  std::visit(Overloaded{[](std::monostate) {},
                        [&]<class T>(const VectorView<T>& vector) {
                          take(MatrixView<T>(vector.data, vector.size, 1, vector.stride, 1, vector.memory));
                        },
                        [&](const Column* column) {
                          table_ = {column};
                          view_ = {.element = ops::Element::float64, .count = column->size()};
                          columns_ = 1;
                        }},
             values.view());
  check_shape();
}

void Source::check_shape() const {
  if (rows() < 0 || rows() > most_rows) {
    fail(ErrorCode::invalid_data, "the data has ", rows(), " rows, but the limit is ", most_rows);
  }
  if (columns() < 0 || columns() > most_columns) {
    fail(ErrorCode::invalid_data, "the data has ", columns(), " columns, but the limit is ", most_columns);
  }
}

ColumnNames Source::names() const {
  std::vector<std::string> names;
  names.reserve(table_.size());
  for (const Column* column : table_) names.push_back(column->name());
  return ColumnNames(std::move(names), columns_);
}

const Column* Source::text_column(Index column) const {
  return table_.empty() || table_[column]->is_numeric() ? nullptr : table_[column];
}

}  // namespace lockstep
