#include "cp/starts.hpp"

#include "cp/products.hpp"
#include "ops/random.hpp"

namespace lockstep::cp {
namespace {

constexpr int aligning_sweeps = 2;

/// Gram-Schmidt on the product's columns, into the factor's rows.
template <class T>
void orthonormalise(const std::vector<T>& product, Index rows, Index rank, double* factor) {
  constexpr double least_share = 100 * std::numeric_limits<T>::epsilon();
  std::vector<std::vector<double>> basis;
  const auto dot = [](const std::vector<double>& a, const std::vector<double>& b) {
    double sum = 0;
    for (std::size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
    return sum;
  };
  for (Index r = 0; r < rank && std::ssize(basis) < rows; ++r) {
    std::vector<double> column(rows);
    for (Index i = 0; i < rows; ++i) column[i] = product[i * rank + r];
    const double whole = std::sqrt(dot(column, column));
    for (const std::vector<double>& unit : basis) {
      const double along = dot(column, unit);
      for (Index i = 0; i < rows; ++i) column[i] -= along * unit[i];
    }
    const double left = std::sqrt(dot(column, column));
    if (!(left > least_share * whole)) continue;
    for (Index i = 0; i < rows; ++i) factor[i * rank + r] = column[i] /= left;
    basis.push_back(std::move(column));
  }
}

}  // namespace

template <class T>
Stack first_stack(const Job<T>& job, int restart, bool positive) {
  const StoredShape& shape = job.x.shape();
  const int rank = job.options.rank;
  const std::uint64_t seed = job.options.seed;
  Stack stack = job.start != nullptr ? stack_of(*job.start, shape, std::countr_zero(job.free_modes))
                                     : Stack(shape.all_rows(), rank);
  if (is_given(job, restart)) return stack;
  for (const int mode : shape.in_callers_order(job.free_modes)) {
    const ops::RandomBits key = ops::draw(seed, ops::Purpose::cp_start, restart, shape.mode(mode));
    double* factor = &stack(shape.first_rows[mode]);
    for (Index i = 0; i < shape.sizes[mode] * rank; ++i) {
      const double uniform = (ops::keyed_bits(key, static_cast<std::uint32_t>(i)) + 0.5) * 0x1p-32;
      factor[i] = positive ? 0.1 + 0.9 * uniform : 2 * uniform - 1;
    }
  }
  return unit_columns(std::move(stack), shape);
}

template <class T>
void align_with_tensor(Runtime& runtime, Operand<T>& x, Stack& stack) {
  const StoredShape& shape = x.shape();
  const auto rank = static_cast<int>(stack.columns());

  const Array<T> values = runtime.upload(std::vector<T>(stack.values().begin(), stack.values().end()));
  const ops::Factors<T> factors{shape, rank, values.data()};
  Products<T> products(runtime, x, shape, shape.in_callers_order(), aligning_sweeps, rank);
  for (int sweeps = 0; sweeps < aligning_sweeps; sweeps += products.sweeps()) {
    products.run(factors, rank, {}, [&](int mode, const T* product) {
      double* factor = &stack(shape.first_rows[mode]);
      orthonormalise(runtime.download(product, shape.sizes[mode] * rank), shape.sizes[mode], rank, factor);
      const std::vector<T> rounded(factor, factor + shape.sizes[mode] * rank);
      runtime.copy_in(factors.row(mode, 0), rounded.data(), std::ssize(rounded) * Index{sizeof(T)});
    });
  }
}

template Stack first_stack(const Job<float>&, int, bool);
template Stack first_stack(const Job<double>&, int, bool);
template void align_with_tensor(Runtime&, Operand<float>&, Stack&);
template void align_with_tensor(Runtime&, Operand<double>&, Stack&);

}  // namespace lockstep::cp
