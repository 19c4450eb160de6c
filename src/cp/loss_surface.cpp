#include "cp/loss_surface.hpp"

#include <numeric>

#include "ops/cp.hpp"

namespace lockstep::cp {
namespace {

constexpr Index most_slabs = 8;
constexpr Index least_slab_entries = Index{1} << 21;

/// Slabs cut the slowest mode.
Index slab_rows_of(const ops::TensorShape& shape) {
  return std::min(shape.sizes[0], std::max(ops::divide_up(shape.sizes[0], most_slabs),
                                           least_slab_entries / shape.entries(~ops::Modes{1})));
}

}  // namespace

template <class T>
LossSurface<T>::LossSurface(const Job<T>& job, ops::Modes squared_modes)
    : job_(job),
      runtime_(job.runtime),
      arena_(runtime_),
      parameters_{job.x.shape(), job.options.rank, job.free_modes, squared_modes, nullptr},
      factors_{job.x.shape(), job.options.rank, arena_.allocate<T>(parameters_.size())},
      point_(arena_.allocate<double>(parameters_.size())),
      gradient_(arena_.allocate<double>(parameters_.size())),
      scaling_(arena_.allocate<double>(parameters_.size())),
      column_sums_(arena_.allocate<ops::ColumnSums>(Index{job.x.shape().order} * job.options.rank)),
      slab_rows_(job.x.sparse() ? job.x.shape().sizes[0] : slab_rows_of(job.x.shape())),
      slopes_(arena_.allocate<T>(job.x.sparse() ? job.x.summary().observed : slab(0).entries())),
      partial_sums_(arena_.allocate<double>(most_slabs * ops::most_partial_sums)) {
  parameters_.values = point_;
  const std::vector<int> modes = job.x.shape().in_callers_order(job.free_modes);
  const Index rows = job.x.shape().sizes[0];
  products_.emplace_back(runtime_, job.x, slab(0), modes, 1, job.options.rank);
  if (rows % slab_rows_ != 0)
    products_.emplace_back(runtime_, job.x, slab(rows / slab_rows_ * slab_rows_), modes, 1, job.options.rank);
  differentiate_ = runtime_.record([this] { differentiate(); });
}

template <class T>
ops::TensorShape LossSurface<T>::slab(Index first) const {
  ops::TensorShape shape = factors_.shape;
  shape.first_rows[0] = first;
  shape.sizes[0] = std::min(slab_rows_, shape.sizes[0] - first);
  return shape;
}

template <class T>
void LossSurface<T>::add_product(const ops::TensorShape& shape, int mode, const T* product) {
  runtime_.run(ops::AddProduct<T>{product, shape.sizes[mode] * factors_.width,
                                  gradient_ + shape.first_rows[mode] * factors_.width});
}

template <class T>
Index LossSurface<T>::add_dense() {
  Index count = 0;
  for (Index first = 0; first < factors_.shape.sizes[0]; first += slab_rows_) {
    const ops::Factors<T> factors{slab(first), factors_.width, factors_.values};
    const T* entries = job_.x.dense() + first * factors.shape.entries(~ops::Modes{1});
    const ops::CompareDense<T, T> slopes{entries,
                                         {factors, 0, factors.width},
                                         entry_loss(job_.options),
                                         ops::Written::slope,
                                         slopes_,
                                         partial_sums_ + count,
                                         {}};
    runtime_.run(slopes);
    count += slopes.teams();
    Products<T>& products = factors.shape.sizes[0] == slab_rows_ ? products_.front() : products_.back();
    products.run_dense(slopes_, ops::Reading::plain, factors, factors.width, {},
                       [&](int mode, const T* product) { add_product(factors.shape, mode, product); });
  }
  return count;
}

template <class T>
Index LossSurface<T>::add_sparse() {
  Index count = 0;
  const auto slopes_in_order = [&](int mode) {
    const SortedEntries<T>& entries = job_.x.sorted(mode);
    const ops::CompareSparse<T, T> slopes{entries.coordinates,
                                          entries.values,
                                          {factors_, 0, factors_.width},
                                          sparse_poisson_tiny(job_.x.summary()),
                                          slopes_,
                                          partial_sums_,
                                          {}};
    runtime_.run(slopes);
    count = slopes.teams();
    return slopes_;
  };
  products_.front().run_sparse(slopes_in_order, factors_, {}, [&](int mode, const T* product) {
    add_product(factors_.shape, mode, product);
  });
  return count;
}

template <class T>
void LossSurface<T>::differentiate() {
  runtime_.run(ops::ExpandParameters<T>{parameters_, factors_.values, gradient_});
  partial_count_ = job_.x.sparse() ? add_sparse() : add_dense();
  runtime_.run(ops::SumColumns{parameters_, column_sums_});
  runtime_.run(ops::ChainGradient{parameters_, column_sums_, job_.x.sparse(), job_.options.ridge, gradient_,
                                  scaling_});
}

template <class T>
double LossSurface<T>::evaluate() {
  const bool sparse = job_.x.sparse();
  const double ridge = job_.options.ridge;
  differentiate_(1);
  const std::vector<double> parts = runtime_.download(partial_sums_, partial_count_);
  double value = std::accumulate(parts.begin(), parts.end(), 0.0);
  if (!sparse && ridge == 0) return value;
  const int rank = parameters_.rank;
  const std::vector<ops::ColumnSums> sums =
      runtime_.download(column_sums_, Index{parameters_.shape.order} * rank);
  for (int r = 0; r < rank; ++r) {
    double whole_component = sparse ? 1 : 0;
    for (int mode = 0; mode < parameters_.shape.order; ++mode) {
      whole_component *= sums[mode * rank + r].factor;
      value += parameters_.moves(mode) ? ridge * sums[mode * rank + r].factor_squares : 0;
    }
    value += whole_component;
  }
  return value;
}

template class LossSurface<float>;
template class LossSurface<double>;

}  // namespace lockstep::cp
