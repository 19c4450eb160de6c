#include "linear/training.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "linear/fetch.hpp"
#include "linear/passes.hpp"
#include "ops/linear.hpp"

namespace lockstep::linear {
namespace {

// The middle of this many rows is a column's bulk, which is narrow below this share of its standard
// deviation.
constexpr int glimpsed = 11;
constexpr double narrow_bulk = 1e-3;

/// The weighted mean of the cells that each column has.
std::vector<double> means_of_present(const Training& training, Index entries) {
  Runtime& runtime = training.runtime;
  const ops::Design& x = training.design.view();
  const Index rows = training.design.rows();
  const double* weights = training.observations.view().weights;
  const double total = training.summary.weight;
  const Array<double> dense = runtime.allocate<double>(x.dense.count);
  runtime.run(ops::MeanOfPresent{x.dense, rows, weights, dense.data()});
  std::vector<double> means = training.moments.means;
  std::ranges::copy(dense.to_host(), means.begin());
  if (x.sparse.offsets == nullptr) return means;

  const Array<double> values = runtime.allocate<double>(entries);
  const Array<double> ones = runtime.upload(std::vector(x.sparse.count, 1.0));
  const auto sums = [&](bool of_marks) {
    runtime.run(ops::SplitMissing{x.sparse.values, entries, of_marks, values.data()});
    ops::Design split = x;
    split.sparse.values = {values.data(), false};
    if (of_marks) split.sparse.largest = ones.data();
    return Passes(runtime, split, {rows}, 1).sparse_moments(weights, total, false);
  };
  const std::vector<double> present = sums(false);
  const std::vector<double> absent = sums(true);
  for (int j = 0; j < x.sparse.count; ++j)
    means[x.first_sparse() + j] = total > absent[j] ? present[j] / (total - absent[j]) : 0;
  return means;
}

}  // namespace

Training::Training(Runtime& on, Reader& reader, const Schema& schema, const LabelRange& range,
                   const Dataset& data, const Values& offsets, Missing missing)
    : runtime(on),
      observations(on, schema.target, range, data, offsets, missing == Missing::drop),
      design(on, reader, schema) {
  measure();
  constexpr double ordinary_square = 1e160;
  const auto ordinary = [](double value) { return std::abs(value) < ordinary_square; };
  const bool suspect =
      !std::ranges::all_of(moments.variances, ordinary) ||
      !std::ranges::all_of(moments.means, [&](double mean) { return ordinary(mean * mean); });
  if (suspect || !design.sparse_is_whole()) {
    design.check_cells(missing);
    design.fill(means_of_present(*this, reader.entries()),
                missing == Missing::drop ? observations.weights() : nullptr);
    measure();
  }
  if (const double left_out = static_cast<double>(design.rows()) - summary.rows;
      missing == Missing::drop && left_out > 0) {
    warnings.push_back(
        concat(left_out, " of ", design.rows(), " rows were dropped, for a missing cell",
               data.weights.given() ? ", an unusable label or a weight of 0" : " or an unusable label"));
  }
}

void Training::measure() {
  summary = observations.summarise({design.rows()});
  const double* weights = observations.view().weights;
  if (runtime.traits().is_gpu && design.view().sparse.count > 0) design.find_largest(weights);

  // Sums about one of the rows do not cancel, however far the data lies from the origin.
  ops::Design x = design.view();
  const Array<double> origin = runtime.allocate<double>(Index{glimpsed} * x.dense.count);
  runtime.run(ops::CopyRows{x.dense, design.rows(), summary.first_row, design.rows() / glimpsed + 1, glimpsed,
                            origin.data()});
  x.dense.centres = origin.data();
  Passes passes(runtime, x, {design.rows()}, 1);
  const std::vector<double> dense = passes.dense_moments(weights);
  const std::vector<double> origins = origin.to_host();
  const std::vector<double> sums = passes.sparse_moments(weights, summary.weight, false);
  const std::vector<double> squares =
      x.sparse.offsets != nullptr ? passes.sparse_moments(weights, summary.weight, true) : sums;

  moments = {};
  moments.means.reserve(x.columns());
  moments.variances.reserve(x.columns());
  const auto add = [&](double about, double sum, double sum_of_squares) {
    const double shift = sum / summary.weight;
    moments.means.push_back(about + shift);
    moments.variances.push_back(std::max(sum_of_squares / summary.weight - shift * shift, 0.0));
  };
  for (int j = 0; j < x.dense.count; ++j) {
    add(origins[j], dense[j], dense[x.dense.count + j]);
    std::array<double, glimpsed> values{};
    for (int i = 0; i < glimpsed; ++i) values[i] = origins[i * x.dense.count + j];
    if (!std::isfinite(moments.variances[j])) continue;
    std::ranges::sort(values);
    const double width = values[glimpsed - 3] - values[2];
    if (width > 0 && width < narrow_bulk * std::sqrt(moments.variances[j]))
      moments.bulks.emplace_back(j, values[glimpsed / 2]);
  }
  add(1, 0, 0);
  for (int j = 0; j < x.sparse.count; ++j) add(0, sums[j], squares[j]);
}

bool Training::make_off_centre_columns_dense() {
  constexpr double off_centre = 30;
  const ops::Design& x = design.view();
  if (x.sparse.offsets == nullptr) return false;
  std::vector<std::int32_t> columns;
  for (const std::int32_t j : std::span(design.term_columns()).subspan(1)) {
    if (std::abs(moments.means[j]) > off_centre * std::sqrt(moments.variances[j]))
      columns.push_back(j - x.first_sparse());
  }
  if (columns.empty()) return false;
  design.make_dense(columns);
  measure();
  return true;
}

void Training::merge_empty_columns() {
  const ops::Design& x = design.view();
  if (x.sparse.offsets == nullptr) return;
  std::vector<std::int32_t> numbers(x.sparse.count);
  int count = 1;
  for (int j = 0; j < x.sparse.count; ++j) {
    if (moments.means[x.first_sparse() + j] != 0 || moments.variances[x.first_sparse() + j] != 0)
      numbers[j] = count++;
  }
  if (3 * Index{count} > 2 * Index{x.sparse.count}) return;
  design.renumber(numbers, count);
  measure();
}

std::vector<double> Training::term_means() const {
  std::vector<double> means;
  means.reserve(design.term_columns().size());
  for (const std::int32_t column : design.term_columns()) means.push_back(moments.means[column]);
  return means;
}

double worth_of_passes(const Source& x, double passes) {
  constexpr double seconds_per_cell = 6e-10;
  constexpr double upload_passes = 3;
  constexpr Index row_cells = 24;
  constexpr Index typical_sparse_cells = 160;
  const Index cells = row_cells + (x.sparse() ? std::min(x.columns(), typical_sparse_cells) : x.columns());
  return static_cast<double>(x.rows() * cells) * (passes - upload_passes) * seconds_per_cell;
}

void check_shapes(const Dataset& data) {
  const Index rows = Source(data.x).rows();
  if (rows == 0) fail(ErrorCode::invalid_data, "the data has no rows");
  rows_of(data.y, rows, "labels");
}

}  // namespace lockstep::linear
