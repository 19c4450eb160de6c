#include "linear/gram.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "linear/passes.hpp"
#include "ops/linear.hpp"

namespace lockstep::linear {
namespace {

/// Up to here, the host factors a matrix in less time than a GPU takes to be asked.
constexpr int small_order = 96;

}  // namespace

Gram::Gram(const Basis& basis, Coordinates coordinates)
    : basis_(basis), coordinates_(std::move(coordinates)), arena_(basis.runtime) {
  const ops::Design& x = basis.x;
  const int outputs = basis.outputs;
  Coordinates chosen;
  for (const std::int32_t coordinate : coordinates_) chosen.push_back(coordinate / outputs);
  std::ranges::sort(chosen);
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  const auto place_of = [&](int column) {
    return static_cast<int>(std::ranges::lower_bound(chosen, column) - chosen.begin());
  };
  const int dense = place_of(x.first_sparse());

  // One upload: the chosen columns, each coordinate's place in the sum, and each sparse column's among the
  // chosen.
  Coordinates lists = chosen;
  for (const std::int32_t coordinate : coordinates_)
    lists.push_back(place_of(coordinate / outputs) * outputs + coordinate % outputs);
  const Index sparse_at = std::ssize(lists);
  lists.resize(sparse_at + x.sparse.count, -1);
  for (int c = dense; c < std::ssize(chosen); ++c) lists[sparse_at + chosen[c] - x.first_sparse()] = c;
  const std::int32_t* on_backend = arena_.upload(lists);

  sparse_.lifted = {x, {}, outputs, nullptr, on_backend, dense, basis.column_scales.data()};
  sparse_.places = on_backend + sparse_at;
  sparse_.chosen = static_cast<int>(chosen.size());
  sparse_.largest = basis.largest;
  sums_ = runtime().allocate<double>(sparse_.order() * sparse_.order());
  sparse_.sums = sums_.data() + Index{dense} * outputs * sparse_.order();
  assemble_ = {sums_.data(), sparse_.order(), outputs, false, on_backend + chosen.size(), order(), 1, 1,
               nullptr,      false,           nullptr};
}

template <class T>
void Gram::sum_dense(const ops::LiftedRows& lifted) {
  const int width = lifted.chosen_dense * lifted.outputs;
  const Index stride = ops::divide_up(width, 4) * 4;
  const Chunks chunks(runtime().traits(), lifted.rows.count, stride * Index{sizeof(T)}, width * stride);
  const Index bytes = (chunks.rows + Index{chunks.parts + 1} * width) * stride * Index{sizeof(T)};
  if (workspace_.size() < bytes) {
    workspace_ = {};
    workspace_ = runtime().allocate<std::byte>(bytes);
  }
  auto* packed = reinterpret_cast<T*>(workspace_.data());
  const ops::Slab<const T> slab{packed, width, stride};
  for (Index first = 0; first < lifted.rows.count; first += chunks.rows) {
    ops::LiftedRows chunk = lifted;
    chunk.rows = lifted.rows.slice(first, std::min(chunks.rows, lifted.rows.count - first));
    if (lifted.factors != nullptr) chunk.factors += first * lifted.outputs;
    runtime().run(ops::PackRows<T>{chunk, packed, stride});
    runtime().run(ops::CrossProducts<T>{chunk.rows.count,
                                        slab,
                                        slab,
                                        {sums_.data(), width, sparse_.order()},
                                        chunks.parts,
                                        packed + chunks.rows * stride});
  }
}

void Gram::sum(const ops::RowSet& rows, const double* factors, double bound, bool rough) {
  ops::LiftedRows& lifted = sparse_.lifted;
  lifted.rows = rows;
  lifted.factors = factors;
  runtime().backend().zero(sums_.data(), sums_.size() * Index{sizeof(double)});
  if (rows.count == 0) return;
  if (lifted.chosen_dense > 0) rough ? sum_dense<float>(lifted) : sum_dense<double>(lifted);
  if (sparse_.sum_count() == 0) return;
  const Index entries = Index{lifted.x.sparse.per_row} * lifted.outputs;
  const int copies =
      copies_for(runtime().traits(),
                 rows.count * entries * (entries / 2 + Index{lifted.chosen_dense} * lifted.outputs + 1),
                 sparse_.sum_count());
  const Array<double> memory = runtime().allocate<double>(copies * sparse_.sum_count());
  sparse_.bound = bound;
  sparse_.copies = {memory.data(), copies};
  runtime().run(sparse_);
}

void Gram::read_as(double scale, bool softmax) {
  assemble_.scale = scale;
  assemble_.softmax = softmax;
}

Array<double> Gram::matrix(double swell, const Vector& added) const {
  Array<double> out = runtime().allocate<double>(assemble_.size());
  const Array<double> diagonal =
      added.size() > 0 ? runtime().upload(added.data(), added.size()) : Array<double>();
  ops::AssembleMatrix op = assemble_;
  op.swell = swell;
  op.diagonal = diagonal.data();
  op.out = out.data();
  runtime().run(op);
  return out;
}

Eigen::MatrixXd Gram::to_host() const {
  Eigen::MatrixXd values(order(), order());
  runtime().backend().download(values.data(), matrix().data(), values.size() * Index{sizeof(double)});
  return values;
}

Vector Gram::diagonal() const {
  const Array<double> out = runtime().allocate<double>(order());
  ops::AssembleMatrix op = assemble_;
  op.diagonal_only = true;
  op.out = out.data();
  runtime().run(op);
  return Eigen::Map<const Vector>(out.to_host().data(), order());
}

Cholesky::Cholesky(const Gram& gram, double swell, const Vector& added)
    : runtime_(&gram.runtime()), order_(gram.order()) {
  if (order_ <= small_order) {
    host_factor_ = gram.to_host();
    host_factor_.diagonal() = host_factor_.diagonal() * swell + added.matrix();
    exists_ = Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(host_factor_).info() == Eigen::Success &&
              host_factor_.diagonal().allFinite();
    return;
  }
  factor_ = gram.matrix(swell, added);
  const auto failed = runtime_->allocate<std::int32_t>(1);
  runtime_->run(ops::FactorMatrix{factor_.data(), order_, failed.data()});
  exists_ = failed.to_host()[0] == 0;
}

void Cholesky::solve(Eigen::Ref<Eigen::MatrixXd> sides) const {
  if (order_ <= small_order) {
    for (auto side : sides.colwise()) {
      host_factor_.triangularView<Eigen::Lower>().solveInPlace(side);
      host_factor_.triangularView<Eigen::Lower>().transpose().solveInPlace(side);
    }
    return;
  }
  const Array<double> values = runtime_->upload(sides.data(), sides.size());
  runtime_->run(ops::SolveFactored{factor_.data(), order_, values.data(), static_cast<int>(sides.cols())});
  runtime_->backend().download(sides.data(), values.data(), sides.size() * Index{sizeof(double)});
}

Eigen::MatrixXd Cholesky::inverse() const {
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Identity(order_, order_);
  solve(matrix);
  return matrix;
}

Vector Cholesky::pivots() const {
  if (order_ <= small_order) return host_factor_.diagonal().array().square();
  const Array<double> diagonal = runtime_->allocate<double>(order_);
  runtime_->run(ops::CopyDiagonal{factor_.data(), order_, diagonal.data()});
  return Eigen::Map<const Vector>(diagonal.to_host().data(), order_).square();
}

}  // namespace lockstep::linear
