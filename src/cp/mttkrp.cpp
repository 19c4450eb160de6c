#include <numeric>

#include "cp/comparison.hpp"
#include "cp/products.hpp"
#include "data/reader.hpp"
#include "lockstep/cp.hpp"
#include "ops/cp.hpp"

namespace lockstep::cp {
namespace {

/// Returns the number of columns.
template <class T>
int check_factors(const std::vector<MatrixView<T>>& factors, const std::vector<Index>& shape, int skipped) {
  if (skipped < 0 || skipped >= std::ssize(shape))
    fail(ErrorCode::invalid_argument, "mode is ", skipped, ", but the tensor's modes are 0 to ",
         shape.size() - 1);
  if (factors.size() != shape.size())
    fail(ErrorCode::invalid_argument, "the tensor has ", shape.size(), " modes, but there are ",
         factors.size(), " factors");
  const Index rank = factors[skipped == 0 ? 1 : 0].columns;
  if (rank < 1 || rank > most_rank)
    fail(ErrorCode::invalid_argument, "the factors' rank is ", rank, ", but it must be from 1 to ",
         most_rank);
  for (int mode = 0; mode < std::ssize(shape); ++mode) {
    if (mode != skipped && (factors[mode].rows != shape[mode] || factors[mode].columns != rank)) {
      fail(ErrorCode::invalid_argument, "the factor of mode ", mode, " is ", factors[mode].rows, " x ",
           factors[mode].columns, ", but it must be ", shape[mode], " x ", rank);
    }
  }
  return static_cast<int>(rank);
}

template <class T>
Matrix<T> multiply(Runtime& runtime, Operand<T>& x, const std::vector<MatrixView<T>>& given, int mode) {
  const StoredShape& shape = x.shape();
  const int rank = check_factors(given, shape.callers(), mode);
  const Array<T> values = runtime.allocate<T>(shape.all_rows() * rank);
  const ops::Factors<T> factors{shape, rank, values.data()};
  std::vector<std::int32_t> columns(rank);
  std::iota(columns.begin(), columns.end(), 0);
  for (int other = 0; other < shape.order; ++other) {
    if (other == mode) continue;
    const Source source(given[other]);
    Reader(runtime, source).for_each_block(columns, [&](const ops::Rows& block, Index first_row) {
      runtime.run(ops::CopyFactor<T>{block, rank, factors.row(shape.mode(other), first_row)});
    });
  }
  Matrix<T> result(shape.sizes[shape.mode(mode)], rank);
  Products<T>(runtime, x, shape, {shape.mode(mode)}, 1, rank)
      .run(factors, rank, {}, [&](int, const T* product) {
        runtime.backend().download(result.data(), product, result.rows() * rank * Index{sizeof(T)});
      });
  return result;
}

template <class T>
Matrix<T> mttkrp_of(Context& context, const AnyTensor& x, const std::vector<MatrixView<T>>& factors,
                    int mode) {
  return api_call("cp::mttkrp", [&] {
    // Uploading a dense tensor takes as long as the CPU's whole product, unless the rank is high.
    constexpr double upload_multiplications = 32;
    Demand demand = demand_of(
        x, factors.empty() ? 0
                           : static_cast<double>(std::max(factors.front().columns, factors.back().columns)) -
                                 upload_multiplications);
    for (const MatrixView<T>& factor : factors) demand.data_on_device |= factor.memory == Memory::device;
    const ActiveRuntime runtime(context, demand);
    return with_operand(*runtime, x, Loss::gaussian, [&]<class U>(Operand<U>& operand) -> Matrix<T> {
      if constexpr (std::is_same_v<T, U>) return multiply(*runtime, operand, factors, mode);
      fail(ErrorCode::invalid_argument, "the tensor and the factors must both be float, or both double");
    });
  });
}

}  // namespace

Matrix<float> mttkrp(Context& context, const AnyTensor& x, const std::vector<MatrixView<float>>& factors,
                     int mode) {
  return mttkrp_of(context, x, factors, mode);
}

Matrix<double> mttkrp(Context& context, const AnyTensor& x, const std::vector<MatrixView<double>>& factors,
                      int mode) {
  return mttkrp_of(context, x, factors, mode);
}

}  // namespace lockstep::cp
