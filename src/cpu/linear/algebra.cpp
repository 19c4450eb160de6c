// Eigen's products and factorisations, on blocks that the sizes alone decide.
#include <Eigen/Cholesky>

#include "cpu/generic.hpp"
#include "cpu/linear/kernels.hpp"

namespace lockstep::ops::cpu {
namespace {

/// A row-major slab is its own transpose in Eigen's order.
template <class T>
using Turned = Eigen::Map<
    std::conditional_t<std::is_const_v<T>, const Eigen::MatrixX<std::remove_const_t<T>>, Eigen::MatrixX<T>>,
    Eigen::Unaligned, Eigen::OuterStride<>>;

template <class T>
Turned<T> turned(const Slab<T>& slab, Index first_row, Index rows) {
  return {slab.data + first_row * slab.stride, slab.columns, rows, Eigen::OuterStride<>(slab.stride)};
}

// Large enough to repay Eigen's packing.
constexpr Index side = 384;

}  // namespace

void execute(CpuBackend& backend, const MultiplySlabs& op) {
  backend.threads().run_pieces(op.rows, side / 2, [&](Index begin, Index end, int) {
    auto out = turned(op.out, begin, end - begin);
    if (!op.adds) out.setZero();
    out.noalias() += turned(op.right, 0, op.left.columns) * turned(op.left, begin, end - begin);
  });
}

template <class T>
void execute(CpuBackend& backend, const CrossProducts<T>& op) {
  const Index bands = divide_up(op.left.columns, side);
  const Index height = divide_up(op.left.columns, bands);
  backend.threads().run(bands * op.parts, [&](Index job, int) {
    const Index part = job % op.parts;
    const Index first = op.rows * part / op.parts;
    const Index rows = op.rows * (part + 1) / op.parts - first;
    const Index top = (bands - 1 - job / op.parts) * height;  // the longest bands first
    const Index size = std::min(height, op.left.columns - top);
    auto out =
        turned(Slab<T>{op.workspace + part * op.part_size(), op.right.columns, op.part_stride()}, top, size);
    const auto left = turned(op.left, first, rows).middleRows(top, size);
    const Index across = op.symmetric() ? top : op.right.columns;
    out.topRows(op.symmetric() ? top + size : across).setZero();
    if (rows == 0) return;
    out.topRows(across).noalias() += turned(op.right, first, rows).topRows(across) * left.transpose();
    if (op.symmetric()) out.middleRows(top, size).template selfadjointView<Eigen::Upper>().rankUpdate(left);
  });
  execute(backend, AddCrossProducts<T>{op, op.parts});
}

template void execute(CpuBackend&, const CrossProducts<float>&);
template void execute(CpuBackend&, const CrossProducts<double>&);

void execute(CpuBackend& /*backend*/, const FactorMatrix& op) {
  Eigen::Map<Eigen::MatrixXd> matrix(op.matrix, op.order, op.order);
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factor(matrix);
  *op.failed = factor.info() == Eigen::Success && matrix.diagonal().allFinite() ? 0 : 1;
}

void execute(CpuBackend& backend, const SolveFactored& op) {
  const Eigen::Map<const Eigen::MatrixXd> factor(op.factor, op.order, op.order);
  const auto solve = [&](auto sides) {
    factor.triangularView<Eigen::Lower>().solveInPlace(sides);
    factor.triangularView<Eigen::Lower>().transpose().solveInPlace(sides);
  };
  if (op.count == 1) return solve(Eigen::Map<Eigen::VectorXd>(op.sides, op.order));
  backend.threads().run_pieces(op.count, side / 2, [&](Index begin, Index end, int) {
    solve(Eigen::Map<Eigen::MatrixXd>(op.sides + begin * op.order, op.order, end - begin));
  });
}

}  // namespace lockstep::ops::cpu
