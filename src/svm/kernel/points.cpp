#include "svm/kernel/points.hpp"

#include "core/text.hpp"
#include "linear/fetch.hpp"

namespace lockstep::svm {

Geometry::Geometry(const Model& model)
    : kernel{model.options.kernel == Kernel::rbf ? 0 : model.options.degree, model.options.coef0},
      scale(std::sqrt((kernel.radial() ? 2 : 1) * model.options.gamma)),
      terms(static_cast<int>(model.term_means.size())),
      dense_terms(model.expansion.dense_terms) {
  for (const std::int32_t term : dense_terms) centres.push_back(kernel.radial() ? model.term_means[term] : 0);
}

double Geometry::largest_kernel(double one_norm, double other_norm) const {
  if (!std::isfinite(one_norm + other_norm)) return ops::infinity;
  if (kernel.radial()) return 1;
  return std::pow(std::sqrt(one_norm) * std::sqrt(other_norm) + std::abs(kernel.constant), kernel.degree);
}

void fail_overflow(const ops::KernelFunction& kernel, std::string_view type, std::string_view cause) {
  fail(ErrorCode::invalid_data,
       kernel.radial() ? "the RBF kernel" : concat("the polynomial kernel of degree ", kernel.degree),
       " overflows ", type, " at ", cause, ": scale the columns, or lower gamma",
       kernel.radial() ? "" : " or the degree");
}

PointMaker::PointMaker(Runtime& runtime, const Geometry& geometry, const ops::Design& x,
                       const std::vector<std::int32_t>& term_columns)
    : runtime_(runtime), arena_(runtime), terms_(geometry.terms) {
  std::vector<std::int32_t> sparse_terms(x.columns(), -1);
  for (std::int32_t term = 1; term < terms_; ++term) sparse_terms[term_columns[term]] = term;
  std::vector<std::int32_t> dense_columns;
  for (const std::int32_t term : geometry.dense_terms) {
    dense_columns.push_back(term_columns[term]);
    sparse_terms[term_columns[term]] = -1;
  }
  placement_ = {x,
                static_cast<int>(dense_columns.size()),
                arena_.upload(dense_columns),
                arena_.upload(geometry.centres),
                arena_.upload(sparse_terms),
                geometry.scale};
}

ops::PointSummary PointMaker::measure(const ops::RowSet& rows) const {
  return linear::fetch<ops::MeasurePoints>(runtime_, placement_, rows);
}

template <class T>
ops::KernelPoints<T> PointMaker::pack(Arena& arena, const ops::RowSet& rows, Index entries, bool pads) const {
  const Index step = runtime_.traits().is_gpu ? ops::gpu_term_step : 1;
  const Index width =
      pads ? ops::divide_up(std::max(placement_.dense_count, 1), step) * step : placement_.dense_count;
  const ops::KernelPoints<T> points{rows.count,
                                    static_cast<int>(width),
                                    arena.allocate<T>(rows.count * width),
                                    arena.allocate<T>(rows.count),
                                    arena.allocate<ops::Run>(entries > 0 ? rows.count : 0),
                                    arena.allocate<std::int32_t>(entries),
                                    arena.allocate<T>(entries),
                                    terms_};
  runtime_.run(ops::PackPoints<T>{placement_, rows, points, arena.zeros<Index>(1)});
  return points;
}

template ops::KernelPoints<float> PointMaker::pack(Arena&, const ops::RowSet&, Index, bool) const;
template ops::KernelPoints<double> PointMaker::pack(Arena&, const ops::RowSet&, Index, bool) const;

Index cache_bytes(const Runtime& runtime, const Options& options) {
  const Index free = runtime.free_memory();
  return options.cache_megabytes > 0 ? std::min(free / 2, Index{options.cache_megabytes} << 20) : free / 8;
}

}  // namespace lockstep::svm
