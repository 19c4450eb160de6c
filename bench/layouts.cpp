#include "layouts.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <string>

#include "ops/random.hpp"
#include "workloads.hpp"

namespace lockstep::bench {
namespace {

using workloads::Airline;

/// SplitMix64's output at `position`, in [0, 1). It keeps no state, so threads can share a loop.
float uniform_at(std::uint64_t position) {
  return static_cast<float>(ops::mix((position + 1) * 0x9E3779B97F4A7C15) >> 40) * 0x1p-24F;
}

template <class Container>
Inputs own(Container container) {
  auto storage = std::make_shared<const Container>(std::move(container));
  return {*storage, storage};
}

Column category_column(const MatrixView<float>& x, int j, const std::string& name) {
  std::vector<std::int32_t> codes(x.rows);
  for (Index i = 0; i < x.rows; ++i) codes[i] = static_cast<std::int32_t>(x(i, j));
  std::vector<std::string> levels(*std::max_element(codes.begin(), codes.end()) + 1);
  for (std::size_t code = 0; code < levels.size(); ++code) levels[code] = name + "-" + std::to_string(code);
  return Column::categorical(name, std::move(codes), std::move(levels));
}

Column number_column(const MatrixView<float>& x, int j, const std::string& name) {
  std::vector<double> numbers(x.rows);
  for (Index i = 0; i < x.rows; ++i) numbers[i] = x(i, j);
  return Column::numeric(name, std::move(numbers));
}

}  // namespace

Inputs as_generated(const Matrix<float>& x) { return {x}; }

Inputs with_tenth_missing(const Matrix<float>& x) {
  Matrix<float> holed = x;
  const Index cells = x.rows() * x.columns();
#pragma omp parallel for
  for (Index cell = 0; cell < cells; ++cell) {
    if (uniform_at(cell) < 0.1F) holed.data()[cell] = std::numeric_limits<float>::quiet_NaN();
  }
  return own(std::move(holed));
}

Inputs as_column_major_double(const Matrix<float>& x) {
  auto transposed = std::make_shared<Matrix<double>>(x.columns(), x.rows());
#pragma omp parallel for
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index j = 0; j < x.columns(); ++j) (*transposed)(j, i) = x(i, j);
  }
  return {column_major(transposed->data(), x.rows(), x.columns()), transposed};
}

Inputs as_one_hot(const Matrix<float>& x) {
  constexpr auto levels = Airline{}.levels();
  CsrMatrix<float> sparse;
  sparse.offsets.reserve(x.rows() + 1);
  sparse.indices.reserve(x.rows() * x.columns());
  sparse.values.reserve(x.rows() * x.columns());
  for (Index i = 0; i < x.rows(); ++i) {
    std::int32_t first = 0;
    for (int j = 0; j < Airline::columns; ++j) {
      const bool categorical = j < Airline::categorical_columns;
      sparse.indices.push_back(categorical ? first + static_cast<std::int32_t>(x(i, j)) : first);
      sparse.values.push_back(categorical ? 1 : x(i, j));
      first += categorical ? levels[j] : 1;
    }
    sparse.offsets.push_back(std::ssize(sparse.values));
    sparse.columns = first;
  }
  return own(std::move(sparse));
}

Inputs as_table(const Matrix<float>& x) { return airline_table(x); }

Inputs airline_table(const MatrixView<float>& x) {
  constexpr std::array names{"month", "day", "weekday", "carrier", "origin", "destination", "hour", "miles"};
  std::vector<Column> columns;
  columns.reserve(names.size());
  for (int j = 0; j < Airline::columns; ++j) {
    columns.push_back(j < Airline::categorical_columns ? category_column(x, j, names[j])
                                                       : number_column(x, j, names[j]));
  }
  return own(Table(std::move(columns)));
}

std::vector<float> uneven_weights(Index rows) {
  // Far from the positions that decide the missing cells.
  constexpr std::uint64_t first_position = std::uint64_t{1} << 62;
  std::vector<float> weights(rows);
  for (Index i = 0; i < rows; ++i) weights[i] = 0.5F + uniform_at(first_position + i);
  return weights;
}

}  // namespace lockstep::bench
