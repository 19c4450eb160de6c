#include "gru/vectors.hpp"

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "data/reader.hpp"
#include "ops/gru.hpp"

namespace lockstep::gru {
namespace {

template <class T, class RowOf>
Array<T> upload_rows(Runtime& runtime, const Matrix<float>& vectors, Index count, const RowOf& row_of) {
  const int stride = ops::padded_width(vectors.columns());
  Array<T> rows = runtime.allocate<T>(count * stride);
  runtime.backend().upload(
      rows.data(), count, stride * Index{sizeof(T)}, [&](Index first, Index size, std::byte* bytes) {
        T* out = reinterpret_cast<T*>(bytes);
        for (Index i = first; i < first + size; ++i, out += stride)
          std::fill(std::ranges::copy(vectors.row(row_of(i)), out).out, out + stride, T{0});
      });
  return rows;
}

/// Visits the corpus's steps in its order.
void for_each_block(Runtime& runtime, const Source& steps, const Corpus& corpus, const Reader::Visit& visit) {
  constexpr Index block_cells = Index{1} << 23;
  std::vector<std::int32_t> columns(steps.columns());
  std::iota(columns.begin(), columns.end(), 0);
  for (const std::int32_t column : columns) {
    if (steps.text_column(column) != nullptr)
      fail(ErrorCode::invalid_data, "column ", column, " of the series holds text, and steps are numbers");
  }
  Reader reader(runtime, steps);
  const Index size = std::ssize(corpus.ids);
  const Index block = block_cells / steps.columns();
  for (Index first = 0; first < size; first += block) {
    reader.sample({corpus.ids.begin() + first, corpus.ids.begin() + std::min(first + block, size)}, columns,
                  [&](const ops::Rows& rows, Index) { visit(rows, first); });
  }
}

}  // namespace

template <class T>
Array<T> upload_vectors(Runtime& runtime, const Matrix<float>& vectors) {
  return upload_rows<T>(runtime, vectors, vectors.rows(), std::identity{});
}

template <class T>
Array<T> upload_used_vectors(Runtime& runtime, const Matrix<float>& vectors, Corpus& corpus) {
  // For a few tokens, sending some vectors twice costs less than a place for every word.
  constexpr Index few_tokens = 256;
  std::vector<std::int32_t> used;
  if (std::ssize(corpus.ids) <= few_tokens) {
    used = corpus.ids;
    std::iota(corpus.ids.begin(), corpus.ids.end(), 0);
  } else {
    std::vector<std::int32_t> places(vectors.rows(), -1);
    for (std::int32_t& id : corpus.ids) {
      if (places[id] < 0) {
        places[id] = static_cast<std::int32_t>(used.size());
        used.push_back(id);
      }
      id = places[id];
    }
  }
  return upload_rows<T>(runtime, vectors, std::ssize(used), [&](Index i) { return used[i]; });
}

template <class T>
void download_vectors(const Array<T>& rows, Matrix<float>& vectors) {
  const std::vector<T> values = rows.to_host();
  const int stride = ops::padded_width(vectors.columns());
  for (Index i = 0; i < vectors.rows(); ++i) std::copy_n(&values[i * stride], vectors.columns(), &vectors(i));
}

std::vector<Scaling> measure_steps(Runtime& runtime, const Series& series, const Corpus& corpus) {
  const Source steps(series.steps);
  const auto columns = static_cast<int>(steps.columns());
  const Array<ops::Scatter> found = runtime.allocate<ops::Scatter>(columns);
  std::vector<ops::Scatter> totals(columns);
  for_each_block(runtime, steps, corpus, [&](const ops::Rows& block, Index before) {
    runtime.run(ops::MeasureSteps{block, columns, found.data()});
    const std::vector<ops::Scatter> parts = found.to_host();
    const double share = static_cast<double>(block.count) / static_cast<double>(before + block.count);
    for (int j = 0; j < columns; ++j) {
      const double shift = parts[j].mean - totals[j].mean;
      totals[j].mean += shift * share;
      totals[j].squares += parts[j].squares + shift * share * static_cast<double>(before) * shift;
    }
  });
  std::vector<Scaling> scaling;
  for (const ops::Scatter& total : totals) {
    // Where this is not finite, reading the steps will name the cell.
    const double deviation = std::sqrt(total.squares / static_cast<double>(corpus.ids.size()));
    scaling.push_back(std::isfinite(deviation) ? Scaling{total.mean, deviation > 0 ? deviation : 1}
                                               : Scaling{});
  }
  return scaling;
}

template <class T>
Array<T> read_steps(Runtime& runtime, const Series& series, const std::vector<Scaling>& scaling,
                    Corpus& corpus) {
  const Source steps(series.steps);
  const auto columns = static_cast<int>(scaling.size());
  const int stride = ops::padded_width(columns);
  std::vector<ops::Units> units(columns);
  for (int j = 0; j < columns; ++j) units[j] = {scaling[j].centre, scaling[j].scale};
  Arena arena(runtime);
  const ops::Units* uploaded = arena.upload(units);
  auto* found = arena.allocate<ops::Fault>(1);
  Array<T> rows = runtime.zeros<T>(std::ssize(corpus.ids) * stride);
  for_each_block(runtime, steps, corpus, [&](const ops::Rows& block, Index first) {
    runtime.run(ops::ReadSteps<T>{block, columns, uploaded, rows.data() + first * stride, found});
    const ops::Fault fault = runtime.download(found, 1)[0];
    if (fault.row == ops::Fault::none) return;
    fail(ErrorCode::invalid_data, "step ", corpus.ids[first + fault.row / columns], " of the series has ",
         std::isnan(fault.value) ? "a missing value (NaN)" : number_text(fault.value), " in column ",
         fault.row % columns, ", but every value must be finite, and within ", ops::ReadSteps<T>::largest,
         " deviations of the mean");
  });
  std::iota(corpus.ids.begin(), corpus.ids.end(), 0);
  return rows;
}

template Array<float> upload_vectors(Runtime&, const Matrix<float>&);
template Array<double> upload_vectors(Runtime&, const Matrix<float>&);
template Array<float> upload_used_vectors(Runtime&, const Matrix<float>&, Corpus&);
template Array<double> upload_used_vectors(Runtime&, const Matrix<float>&, Corpus&);
template void download_vectors(const Array<float>&, Matrix<float>&);
template void download_vectors(const Array<double>&, Matrix<float>&);
template Array<float> read_steps(Runtime&, const Series&, const std::vector<Scaling>&, Corpus&);
template Array<double> read_steps(Runtime&, const Series&, const std::vector<Scaling>&, Corpus&);

}  // namespace lockstep::gru
