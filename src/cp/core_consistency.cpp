// The least-squares core is the tensor times each factor's pseudo-inverse. Each combination of components in
// all modes but one is a column of an MTTKRP, which serves dense and sparse tensors alike.
#include <Eigen/QR>
#include <algorithm>

#include "cp/comparison.hpp"
#include "cp/products.hpp"
#include "lockstep/cp.hpp"
#include "ops/cp.hpp"

namespace lockstep::cp {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr double most_core_entries = 0x1p24;
constexpr Index columns_at_once = 64;

/// [row of any mode][component], each transposed.
RowMajor pseudo_inverses(const Model& model, const StoredShape& shape) {
  RowMajor inverses(shape.all_rows(), model.rank());
  for (int mode = 0; mode < shape.order; ++mode) {
    const Matrix<double>& factor = model.factors[shape.mode(mode)];
    const Eigen::MatrixXd columns =
        Eigen::Map<const RowMajor>(factor.data(), factor.rows(), factor.columns());
    inverses.middleRows(shape.first_rows[mode], factor.rows()) =
        columns.completeOrthogonalDecomposition().pseudoInverse().transpose();
  }
  return inverses;
}

template <class T>
double consistency(Runtime& runtime, Operand<T>& x, const Model& model) {
  const StoredShape& shape = x.shape();
  check_model(model, shape);
  const Index rank = model.rank();
  if (std::pow(rank, shape.order) > most_core_entries)
    fail(ErrorCode::invalid_argument, "a core of rank ", rank, " in ", shape.order,
         " modes has over 2^24 entries");
  Arena arena(runtime);
  T* filled = arena.allocate<T>(x.has_missing() ? shape.entries() : 0);
  if (filled != nullptr)
    runtime.run(ops::CompareDense<T, double>{
        x.dense(), upload_model(arena, model, shape), {}, ops::Written::imputed, filled, nullptr, {}});

  const RowMajor inverses = pseudo_inverses(model, shape);
  const auto combinations = static_cast<Index>(std::pow(rank, shape.order - 1));
  const auto width = static_cast<int>(std::min(combinations, columns_at_once));
  const int first_mode = shape.mode(0);
  Products<T> products(runtime, x, shape, {first_mode}, 1, width);
  double squares = 0;
  for (Index first = 0; first < combinations; first += width) {
    std::vector<T> values(shape.all_rows() * width);
    for (Index digit = 1; const int mode : shape.in_callers_order(~(ops::Modes{1} << first_mode))) {
      for (Index row = shape.first_rows[mode]; row < shape.first_rows[mode] + shape.sizes[mode]; ++row) {
        for (Index c = 0; c < width; ++c)
          values[row * width + c] = static_cast<T>(inverses(row, (first + c) / digit % rank));
      }
      digit *= rank;
    }
    const Array<T> uploaded = runtime.upload(values);
    const auto add_squares = [&](int, const T* product) {
      const std::vector<T> found = runtime.download(product, shape.sizes[first_mode] * width);
      const Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>> rows(
          found.data(), shape.sizes[first_mode], width);
      const Eigen::MatrixXd core =
          inverses.middleRows(shape.first_rows[first_mode], rows.rows()).transpose() *
          rows.template cast<double>();
      for (Index r = 0; r < rank; ++r) {
        // Component r in every mode is this combination.
        const Index diagonal = rank > 1 ? r * (combinations - 1) / (rank - 1) : 0;
        for (Index c = 0; c < std::min<Index>(width, combinations - first); ++c) {
          squares += std::pow(
              (model.weights[r] != 0 ? core(r, c) / model.weights[r] : 0) - (first + c == diagonal ? 1 : 0),
              2);
        }
      }
    };
    const ops::Factors<T> factors{shape, width, uploaded.data()};
    filled != nullptr ? products.run_dense(filled, ops::Reading::plain, factors, width, {}, add_squares)
                      : products.run(factors, width, {}, add_squares);
  }
  return 100 * (1 - squares / static_cast<double>(rank));
}

}  // namespace

double core_consistency(Context& context, const Model& model, const AnyTensor& x) {
  return api_call("cp::core_consistency", [&] {
    const Loss loss = model.options.loss;
    if (loss == Loss::poisson_log || loss == Loss::bernoulli || loss == Loss::bernoulli_logit ||
        loss == Loss::negative_binomial) {
      fail(ErrorCode::invalid_argument,
           "it needs a model of the entries' means, and this model's loss has a link");
    }
    const ActiveRuntime runtime(context, demand_of(x, std::pow(model.rank(), model.order() - 1)));
    return with_operand(*runtime, x, Loss::gaussian,
                        [&](auto& operand) { return consistency(*runtime, operand, model); });
  });
}

}  // namespace lockstep::cp
