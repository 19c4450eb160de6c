// The passes over dense columns. Each part is one job, over its own stretch of the rows.
#include <cstring>

#include "cpu/linear/kernels.hpp"
#include "cpu/linear/tiles.hpp"

namespace lockstep::ops::cpu {
namespace {

/// Gives the tile each of the part's rows in turn, and calls f(first place, count).
template <class Tile, class F>
void for_each_tile(Tile& tile, const RowSet& rows, Index part, Index parts, const F& f) {
  const Index end = rows.count * (part + 1) / parts;
  for (Index first = rows.count * part / parts; first < end; first += tile.height()) {
    tile.take(rows.slice(first, end - first));
    f(first, static_cast<int>(std::min<Index>(tile.height(), end - first)));
  }
}

/// The losses of a tile's rows, with their inputs side by side so that the formula runs on vectors.
class TileLosses {
 public:
  double margins[tiles::most_rows] = {};
  double slopes[tiles::most_rows] = {};

  void find(const DensePass& op, Index first, int count) {
    const RowSet rows = op.rows.slice(first, count);
    const double* labels = gather(op.loss.y.labels, rows, labels_);
    const double* weights = gather(op.loss.y.weights, rows, weights_);
    const double* offsets = gather(op.loss.y.offsets, rows, offsets_);
    const double* anchors = gather(op.loss.anchors, rows, anchors_);
    op.loss.visit([&](const auto formula) {
#pragma omp simd
      for (int i = 0; i < count; ++i) {
        const LossTerm term = weighted(formula(labels[i], margins[i] + offsets[i], anchors[i]), weights[i]);
        slopes[i] = term.slope;
        curvatures_[i] = term.curvature;
        sums_[0][i] += term.slope;
        sums_[1][i] += term.value;
        sums_[2][i] += term.curvature;
        sums_[3][i] += std::abs(term.slope);
      }
    });
    if (count < filled_) std::fill(slopes + count, slopes + filled_, 0.0);
    filled_ = count;
    if (op.slopes != nullptr) std::copy_n(slopes, count, op.slopes + first);
    if (op.curvatures != nullptr) std::copy_n(curvatures_, count, op.curvatures + first);
  }

  [[nodiscard]] RowSums sums() const {
    RowSums total;
    for (int i = 0; i < tiles::most_rows; ++i)
      total.merge({sums_[0][i], sums_[1][i], sums_[2][i], sums_[3][i]});
    return total;
  }

  TileLosses() { std::ranges::fill(weights_, 1.0); }

 private:
  /// Where there are no values, `room` holds their default.
  static const double* gather(const double* values, const RowSet& rows, double* room) {
    if (values != nullptr && rows.picks == nullptr) return values + rows.first;
    for (Index i = 0; values != nullptr && i < rows.count; ++i) room[i] = values[rows[i]];
    return room;
  }

  double labels_[tiles::most_rows] = {};
  double weights_[tiles::most_rows] = {};
  double offsets_[tiles::most_rows] = {};
  double anchors_[tiles::most_rows] = {};
  double curvatures_[tiles::most_rows] = {};
  double sums_[RowSums::size][tiles::most_rows] = {};
  int filled_ = 0;
};

template <class T>
void pack_row(const LiftedRows& lifted, Index place, double* values, T* out) {
  const DenseColumns& x = lifted.x.dense;
  const Index row = lifted.rows[place];
  const int count = lifted.chosen_dense;
  if (count > x.count && x.column_stride == 1) {
    const auto centre = [&](const auto* own) {
      for (int j = 0; j < x.count; ++j) values[j] = own[row * x.row_stride + j] - x.centres[j];
    };
    x.values.single ? centre(static_cast<const float*>(x.values.data))
                    : centre(static_cast<const double*>(x.values.data));
    values[x.count] = 1;
    for (int j = 0; j < count && lifted.scales != nullptr; ++j) values[j] *= lifted.scales[j];
  } else {
    for (int c = 0; c < count; ++c) values[c] = lifted.dense_value(row, lifted.column(c));
  }
  if (lifted.outputs == 1) {
    const double factor = lifted.factor(place, 0);
    for (int c = 0; c < count; ++c) out[c] = static_cast<T>(factor * values[c]);
    return;
  }
  for (int c = 0; c < count; ++c) {
    for (int k = 0; k < lifted.outputs; ++k) *out++ = static_cast<T>(lifted.factor(place, k) * values[c]);
  }
}

}  // namespace

void execute(CpuBackend& backend, const DensePass& op) {
  backend.threads().run(op.parts.count, [&](Index part, int) {
    tiles::with_tile(op.x, op.coefficients, [&](auto tile) {
      const double intercept = op.intercept != nullptr ? *op.intercept : 0;
      TileLosses losses;
      for_each_tile(tile, op.rows, part, op.parts.count, [&](Index first, int count) {
        tile.multiply(losses.margins);
        double* margins = op.margins + first;
        for (int i = 0; i < count; ++i)
          margins[i] = losses.margins[i] += intercept + (op.adds ? margins[i] : 0);
        if (op.parts.sums == nullptr) return;
        losses.find(op, first, count);
        tile.template accumulate<false>(losses.slopes);
      });
      if (op.parts.sums == nullptr) return;
      double* sums = op.parts.sums + part * (op.x.count + RowSums::size);
      for (int j = 0; j < op.x.count; ++j) sums[j] = tile.sum(j, false);
      const RowSums of_rows = losses.sums();
      std::memcpy(sums + op.x.count, &of_rows, sizeof of_rows);
    });
  });
}

void execute(CpuBackend& backend, const DenseMoments& op) {
  backend.threads().run(op.parts.count, [&](Index part, int) {
    tiles::with_tile(op.x, nullptr, [&](auto tile) {
      double factors[tiles::most_rows];
      for_each_tile(tile, op.rows, part, op.parts.count, [&](Index first, int count) {
        for (int i = 0; i < tile.height(); ++i)
          factors[i] = i >= count ? 0 : op.factors != nullptr ? op.factors[first + i] : 1;
        tile.template accumulate<true>(factors);
      });
      double* sums = op.parts.sums + part * 2 * op.x.count;
      for (int j = 0; j < 2 * op.x.count; ++j) sums[j] = tile.sum(j % op.x.count, j >= op.x.count);
    });
  });
}

template <class T>
void execute(CpuBackend& backend, const PackRows<T>& op) {
  constexpr Index job_values = 32'768;
  constexpr Index rows_ahead = 2;
  const LiftedRows& lifted = op.lifted;
  const DenseColumns& x = lifted.x.dense;
  const bool gathers_runs =
      lifted.rows.picks != nullptr && x.column_stride == 1 && lifted.chosen_dense > x.count;
  backend.threads().run_pieces(
      lifted.rows.count, divide_up(job_values, std::max<Index>(op.stride, 1)),
      [&](Index begin, Index end, int thread) {
        double* values = backend.scratch<double>(thread, lifted.chosen_dense).data();
        for (Index place = begin; place < end; ++place) {
          for (int j = 0; gathers_runs && place + rows_ahead < end && j < x.count; j += 64 / x.values.bytes())
            __builtin_prefetch((x.values + (lifted.rows[place + rows_ahead] * x.row_stride + j)).data);
          pack_row(lifted, place, values, op.out + place * op.stride);
        }
      });
}

template void execute(CpuBackend&, const PackRows<float>&);
template void execute(CpuBackend&, const PackRows<double>&);

}  // namespace lockstep::ops::cpu
