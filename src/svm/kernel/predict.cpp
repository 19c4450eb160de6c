#include <numeric>

#include "ops/linear.hpp"
#include "svm/kernel/kernel.hpp"
#include "svm/kernel/points.hpp"

namespace lockstep::svm {
namespace {

/// A model in a backend's memory. Predictions are in double, whatever the data.
class Machine {
 public:
  Machine(Runtime& runtime, const Model& model)
      : runtime_(runtime),
        expansion_(model.expansion),
        arena_(runtime),
        geometry_(model),
        pairing_{classes_of(model), arena_.upload(expansion_.intercepts), upload(expansion_.sigmoids)},
        weights_(upload(expansion_.weights)) {
    const auto width = static_cast<int>(expansion_.dense.columns());
    const CsrMatrix<double>& sparse = expansion_.sparse;
    const ops::Design stored{.dense = {{upload(expansion_.dense)}, width, width},
                             .sparse = {arena_.upload(sparse.offsets),
                                        arena_.upload(sparse.indices),
                                        {arena_.upload(sparse.values)},
                                        0,
                                        geometry_.terms}};
    std::vector<std::int32_t> columns(geometry_.terms);
    std::iota(columns.begin(), columns.end(), stored.first_sparse());
    for (int place = 0; place < width; ++place) columns[expansion_.dense_terms[place]] = place;
    const PointMaker maker(runtime, geometry_, stored, columns);
    const ops::RowSet all{sparse.rows()};
    summary_ = maker.measure(all);
    vectors_ = maker.pack<double>(arena_, all, summary_.entries);
    std::vector<std::int32_t> numbers(all.count);
    std::iota(numbers.begin(), numbers.end(), 0);
    numbers_ = arena_.upload(numbers);
  }

  [[nodiscard]] const Geometry& geometry() const { return geometry_; }

  /// What one row of `x` needs while it is scored.
  [[nodiscard]] Index row_bytes(const ops::Design& x) const {
    const Index entries = x.sparse.per_row + std::max(x.dense.count - vectors_.width, 0);
    const Index block = pairing_.classes > 2 ? std::ranges::max(expansion_.group_sizes) : 0;
    return 8 * (vectors_.width + 2 * entries + block + 3 * (pairing_.pairs() + 1));
  }

  void score(const PointMaker& maker, const ops::RowSet& rows, const double* kept, Output output,
             double* out) {
    const ops::PointSummary summary = maker.measure(rows);
    if (!std::isfinite(geometry_.largest_kernel(summary.largest_norm, summary_.largest_norm)))
      fail_overflow(geometry_.kernel, "double", concat("row ", summary.largest_row));
    Arena arena(runtime_);
    const auto points = maker.pack<double>(arena, rows, summary.entries);
    const int pairs = pairing_.pairs();
    double* sums = arena.zeros<double>(rows.count * (pairs > 1 ? 2 * pairs : 1));
    if (pairs > 1) {
      sum_each_class(arena, points, sums);
    } else {
      const auto count = static_cast<int>(rows.count);
      const std::vector<ops::KernelTask> task{
          {.rows = count, .columns = static_cast<int>(vectors_.count), .weights = weights_, .sums = sums}};
      runtime_.run(
          ops::KernelValues<double>{geometry_.kernel, points, vectors_, arena.upload(task), 1, count});
    }
    runtime_.run(ops::DecideRows{pairing_, rows.count, sums, kept != nullptr ? kept + rows.first : nullptr,
                                 output == Output::probability, arena.allocate<double>(rows.count * pairs),
                                 out + rows.first * pairing_.outputs()});
  }

 private:
  const double* upload(const Matrix<double>& matrix) {
    return arena_.keep(runtime_.upload(matrix.data(), std::ssize(matrix.values())));
  }

  /// A vector's kernel value serves all its class's pairs, through a matrix product.
  void sum_each_class(Arena& arena, const ops::KernelPoints<double>& points, double* sums) {
    const auto rows = static_cast<int>(points.count);
    const int others = pairing_.classes - 1;
    std::vector<ops::KernelTask> tasks;
    const std::int32_t* next = numbers_;
    for (const Index size : expansion_.group_sizes)
      tasks.push_back(
          {.rows = static_cast<int>(size), .columns = rows, .item_points = std::exchange(next, next + size)});
    const ops::KernelTask* uploaded = arena.upload(tasks);
    auto* block = arena.allocate<double>(rows * std::ranges::max(expansion_.group_sizes));
    for (int k = 0; k < pairing_.classes; ++k) {
      const int size = tasks[k].rows;
      if (size == 0) continue;
      runtime_.run(
          ops::KernelValues<double>{geometry_.kernel, vectors_, points, uploaded + k, 1, size, rows, block});
      runtime_.run(ops::MultiplySlabs{rows,
                                      {block, size, size},
                                      {weights_ + (tasks[k].item_points - numbers_) * others, others, others},
                                      {sums + k * others, others, 2 * pairing_.pairs()},
                                      false});
    }
  }

  Runtime& runtime_;
  const Expansion& expansion_;
  Arena arena_;
  Geometry geometry_;
  ops::Pairing pairing_;
  const double* weights_;
  ops::PointSummary summary_;
  ops::KernelPoints<double> vectors_;
  const std::int32_t* numbers_ = nullptr;  ///< 0, 1, 2, ...
};

}  // namespace

Array<double> kernel_outputs(Runtime& runtime, const Model& model, const Source& x, Output output) {
  Reader reader(runtime, x);
  linear::Design design(runtime, reader, model.schema);
  const Missing missing = model.options.missing;
  design.check_cells(missing);
  const Array<double> kept = runtime.upload(std::vector<double>(missing == Missing::drop ? x.rows() : 0, 1));
  if (missing != Missing::error) {
    std::vector<double> means(design.view().columns());
    for (std::size_t term = 0; term < model.term_means.size(); ++term)
      means[design.term_columns()[term]] = model.term_means[term];
    design.fill(means, kept.data());
  }

  Machine machine(runtime, model);
  const PointMaker maker(runtime, machine.geometry(), design.view(), design.term_columns());
  Array<double> outputs = runtime.allocate<double>(x.rows() * model.outputs());
  // Enough rows to fill a GPU, or few enough for a CPU's last cache.
  const Index bytes =
      std::min(cache_bytes(runtime, model.options), Index{runtime.traits().is_gpu ? 256 : 16} << 20);
  const Index step = std::max<Index>(bytes / machine.row_bytes(design.view()), 1);
  for (Index first = 0; first < x.rows(); first += step)
    machine.score(maker, {std::min(step, x.rows() - first), nullptr, first}, kept.data(), output,
                  outputs.data());
  return outputs;
}

}  // namespace lockstep::svm
