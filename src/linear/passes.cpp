#include "linear/passes.hpp"

#include <algorithm>
#include <cstring>

#include "ops/linear.hpp"

namespace lockstep::linear {

Chunks::Chunks(const BackendTraits& backend, Index all_rows, Index row_bytes, Index size) {
  // A chunk stays in a CPU's last cache, and is long enough to hide a GPU's launches.
  const Index chunk_bytes = Index{backend.is_gpu ? 64 : 6} << 20;
  constexpr Index least_part_rows = 256;
  // A GPU's product gives a block about 128 x 128 results, and wants two blocks for each multiprocessor.
  const Index wanted = backend.is_gpu ? Index{2} * backend.multiprocessors / ops::divide_up(size, 16'384)
                                      : std::min<Index>(16, (Index{1} << 20) / std::max<Index>(size, 1));
  rows = std::clamp<Index>(std::max(chunk_bytes / row_bytes, 2 * least_part_rows), 1,
                           std::max<Index>(all_rows, 1));
  parts = static_cast<int>(std::max<Index>(1, std::min(wanted, rows / least_part_rows)));
  if (rows < all_rows) rows -= rows % parts;
}

int copies_for(const BackendTraits& backend, Index additions, Index size) {
  // A GPU's copies must stay in its second cache together.
  if (backend.is_gpu)
    return static_cast<int>(std::clamp<Index>(std::min(additions / 64, Index{1} << 21) / size, 1, 256));
  const auto copies =
      static_cast<std::uint64_t>(std::clamp<Index>(std::min(additions / 16, Index{1} << 24) / size, 2, 32));
  return additions < 100'000 || additions < 2 * size ? 1 : static_cast<int>(std::bit_floor(copies));
}

Passes::Passes(Runtime& runtime, const ops::Design& x, const ops::RowSet& rows, int outputs)
    : runtime_(runtime), x_(x), rows_(rows), outputs_(outputs), panel_(std::max(x.dense.count, 1)) {
  const BackendTraits& backend = runtime.traits();
  if (outputs > 1) {
    const Index width = ops::divide_up(x.first_sparse(), 4) * 4;
    const Index size = x.first_sparse() * ops::divide_up(outputs, 4) * 4;
    const Chunks chunks(backend, rows.count, (width + Index{2} * outputs) * Index{sizeof(double)}, size);
    chunk_ = chunks.rows;
    part_count_ = chunks.parts;
    packed_ = runtime.allocate<double>(chunk_ * width);
    parts_ = runtime.allocate<double>((part_count_ + 1) * size);
    return;
  }
  constexpr Index row_work = 24;  // a row's loss, in cells
  const Index work = rows.count * (x.dense.count + row_work);
  // Two or three blocks share a multiprocessor, so six make whole waves.
  const Index blocks = Index{backend.multiprocessors} * (work > (Index{1} << 26) ? 6
                                                         : x.dense.count > 256   ? 2
                                                                                 : 3);
  const Index parts = backend.is_gpu ? std::min({work / 4096, blocks, rows.count / 4})
                                     : static_cast<Index>(std::bit_floor<std::uint64_t>(
                                           std::min({work / 65'536, Index{128}, rows.count / 60})));
  part_count_ = static_cast<int>(std::max<Index>(1, parts));
  if (backend.is_gpu)
    panel_ = std::min(panel_, ops::widest_panel(backend.shared_bytes, x.dense.values.bytes()));
  parts_ = runtime.allocate<double>(part_count_ * (Index{2} * panel_ + ops::RowSums::size));
}

void Passes::sweep_one(const double* coefficients, const ops::RowLoss* loss, double* margins,
                       double* curvatures) {
  const int last = std::max(x_.dense.count - 1, 0) / panel_ * panel_;
  const ops::Parts none{nullptr, part_count_};
  const ops::Parts parts{parts_.data(), part_count_};
  bool adds = x_.sparse.count > 0;
  for (int first = 0; first < last; first += panel_, adds = true)
    runtime_.run(ops::DensePass{x_.dense.panel(first, panel_),
                                rows_,
                                coefficients + first,
                                nullptr,
                                adds,
                                margins,
                                {},
                                nullptr,
                                nullptr,
                                none});
  const int width = x_.dense.count - last;
  runtime_.run(ops::DensePass{
      x_.dense.panel(last, width), rows_, coefficients + last, coefficients + x_.ones(), adds, margins,
      loss != nullptr ? *loss : ops::RowLoss{}, slopes_.data(), curvatures, loss != nullptr ? parts : none});
  if (loss == nullptr) return;
  runtime_.run(
      ops::AddPassParts{parts, width + ops::RowSums::size, width + ops::RowSums::size, sums_.data() + last});
  for (int first = 0; first < last; first += panel_) {
    runtime_.run(ops::DenseMoments{x_.dense.panel(first, panel_), rows_, slopes_.data(), parts});
    runtime_.run(ops::AddPassParts{parts, 2 * panel_, panel_, sums_.data() + first});
  }
}

void Passes::sweep_several(const double* coefficients, const ops::RowLoss* loss, double* margins,
                           double* curvatures) {
  const int width = x_.first_sparse();
  const ops::Slab<const double> packed{packed_.data(), width, packed_.size() / chunk_};
  if (loss != nullptr) runtime_.backend().zero(sums_.data(), row_sums_at() * Index{sizeof(double)});
  for (Index first = 0; first < rows_.count; first += chunk_) {
    const ops::RowSet rows = rows_.slice(first, std::min(chunk_, rows_.count - first));
    double* own = margins + first * outputs_;
    runtime_.run(
        ops::PackRows<double>{{.x = x_, .rows = rows, .chosen_dense = width}, packed_.data(), packed.stride});
    runtime_.run(ops::MultiplySlabs{rows.count,
                                    packed,
                                    {coefficients, outputs_, outputs_},
                                    {own, outputs_, outputs_},
                                    x_.sparse.count > 0});
    if (loss == nullptr) continue;
    double* slopes = slopes_.data() + (x_.sparse.count > 0 ? first * outputs_ : 0);
    runtime_.run(ops::SoftmaxLosses{*loss, rows, own, slopes, curvatures + first, values_.data() + first});
    runtime_.run(ops::CrossProducts<double>{rows.count,
                                            packed,
                                            {slopes, outputs_, outputs_},
                                            {sums_.data(), outputs_, outputs_},
                                            part_count_,
                                            parts_.data()});
  }
  if (loss != nullptr)
    runtime_.run(
        ops::SumSoftmaxLosses{{*loss, rows_, margins, nullptr, curvatures, values_.data()}, row_sums()});
}

void Passes::sweep(const double* coefficients, const ops::RowLoss* loss, double* margins,
                   double* curvatures) {
  if (x_.sparse.count > 0)
    runtime_.run(ops::SparseMargins{x_.sparse, rows_, outputs_,
                                    coefficients + Index{x_.first_sparse()} * outputs_, margins});
  outputs_ == 1 ? sweep_one(coefficients, loss, margins, curvatures)
                : sweep_several(coefficients, loss, margins, curvatures);
}

void Passes::scatter(const double* factors, bool squares, const double* bound, double* sums) {
  const Index size = Index{x_.sparse.count} * outputs_;
  const int copies = copies_for(runtime_.traits(), rows_.count * x_.sparse.per_row * outputs_, size);
  if (copies_.size() == 0) copies_ = runtime_.allocate<double>(copies * size);
  runtime_.run(
      ops::ScatterRows{x_.sparse, rows_, outputs_, factors, squares, bound, {copies_.data(), copies}, sums});
}

void Passes::find_margins(const double* coefficients, double* margins) {
  sweep(coefficients, nullptr, margins, nullptr);
}

PassSums Passes::find_gradient(const double* coefficients, const ops::RowLoss& loss, double* margins,
                               double* curvatures) {
  const Index sparse_at = row_sums_at() + ops::RowSums::size;
  if (sums_.size() == 0) {
    sums_ = runtime_.allocate<double>(sparse_at + Index{x_.sparse.count} * outputs_);
    const bool keeps_slopes = x_.sparse.count > 0 || x_.dense.count > panel_;
    slopes_ = runtime_.allocate<double>((keeps_slopes ? rows_.count : chunk_) * outputs_);
    values_ = runtime_.allocate<double>(outputs_ > 1 ? rows_.count : 0);
  }
  sweep(coefficients, &loss, margins, curvatures);
  if (x_.sparse.count > 0) scatter(slopes_.data(), false, &row_sums()->slope_size, sums_.data() + sparse_at);

  PassSums sums{sums_.to_host(), {}};
  const auto of_rows = sums.gradient.begin() + row_sums_at();
  sums.of_rows = {of_rows[0], of_rows[1], of_rows[2], of_rows[3]};
  sums.gradient.erase(of_rows + (outputs_ == 1 ? 1 : 0), of_rows + ops::RowSums::size);
  return sums;
}

std::vector<double> Passes::dense_moments(const double* weights) {
  const int count = x_.dense.count;
  const Array<double> sums = runtime_.allocate<double>(Index{2} * count);
  for (int first = 0; first < count; first += panel_) {
    const int width = std::min(panel_, count - first);
    runtime_.run(
        ops::DenseMoments{x_.dense.panel(first, width), rows_, weights, {parts_.data(), part_count_}});
    for (const Index power : {0, 1})
      runtime_.run(ops::AddPassParts{{parts_.data() + power * width, part_count_},
                                     2 * width,
                                     width,
                                     sums.data() + power * count + first});
  }
  return sums.to_host();
}

std::vector<double> Passes::sparse_moments(const double* weights, double total, bool squares) {
  if (x_.sparse.count == 0) return {};
  const Array<double> sums = runtime_.allocate<double>(x_.sparse.count);
  scatter(weights, squares, runtime_.upload(&total, 1).data(), sums.data());
  return sums.to_host();
}

}  // namespace lockstep::linear
