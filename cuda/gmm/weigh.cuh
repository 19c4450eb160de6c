// A warp's rows of a tile, from z to their responsibilities, with no barrier. Lane 4 g + t has rows g, g + 8
// and so on, columns t, t + 4 and so on, and components 2t and 2t + 1 of each 8.
#pragma once

#include "cuda/gmm/stream.cuh"

namespace lockstep::ops::cuda {

template <class Form>
class WarpRows {
 public:
  /// `first` is the tile's first row.
  __device__ WarpRows(const LiftedPass& op, int member, double* tile, Index first)
      : op_(op),
        shape_(op.mixtures.shape),
        member_(member),
        thread_(fresh_thread_index()),
        z_(tile + thread_ / warp_size * 8 * own_rows + lane() / 4),
        row_(first + thread_ / warp_size * 8 * own_rows + lane() / 4) {}

  /// The values of one group of components stay in registers. With more, the tile holds the others meanwhile.
  /// A streamed form's coefficients are in shared memory, with the centre after them.
  /// If it `Remakes`, the others are instead worked out again at each use.
  template <bool Remakes = false>
  __device__ __forceinline__ void weigh(const double* coefficients, Totals& totals) {
    const int t = lane() % 4;
    const Index own_row = row_ + 8 * t;  // whose totals and scores this lane keeps
    const bool exists = t < own_rows && own_row < op_.x.rows;
    const double given_weight = exists ? op_.x.weight(member_, own_row) : 0;
    const bool hard = op_.hard(member_);
    const int last = (shape_.component_tiles() - 1) / Form::across * Form::across;

    Each<double> top = filled(-infinity);
    for (int first = 0; first <= last; first += Form::across) {
      if constexpr (Form::streamed) {
        op_.x.single ? multiply_streamed<float>(coefficients, first)
                     : multiply_streamed<double>(coefficients, first);
      } else {
        multiply(coefficients, first);
      }
      for_each_value(first, [&](int h, int, double value) { top[h] = value > top[h] ? value : top[h]; });
      if (first < last && !Remakes) store(first);
    }
    share_among_quad(top, [](double a, double b) { return greater(a, b); });

    Each<double> sum = filled(0.0);
    Each<int> label = filled(shape_.components);
    for (int first = last; first >= 0; first -= Form::across) {
      if (first < last) Remakes ? multiply(coefficients, first) : fetch(first);
      if (hard || op_.scores.labels != nullptr)
        for_each_value(first, [&](int h, int k, double value) {
          label[h] = value == top[h] ? min(k, label[h]) : label[h];
        });
      if (hard) continue;
      exponentiate(top);
      for_each_value(first, [&](int h, int, double value) { sum[h] += value; });
      if (first > 0 && !Remakes) store(first);
    }
    share_among_quad(sum, [](double a, double b) { return a + b; });
    if (hard || op_.scores.labels != nullptr) share_among_quad(label, [](int a, int b) { return min(a, b); });

    // A missing cell that the features do not account for has made all its row's values NaN.
    const bool counts = exists && pick(top) > -infinity;
    const double total = hard ? 1 : pick(sum);
    const double own_scale = given_weight * (1 / total);
    Each<double> scale;
#pragma unroll
    for (int h = 0; h < own_rows; ++h) scale[h] = shuffle(own_scale, lane() - t + h);
    for (int first = 0; first <= last && (op_.partial.sums != nullptr || op_.scores.probabilities != nullptr);
         first += Form::across) {
      if (first > 0 && !hard) Remakes ? multiply(coefficients, first) : fetch(first);
      if (first > 0 && !hard && Remakes) exponentiate(top);
      if (hard) for_each_value(first, [&](int h, int k, double& value) { value = k == label[h] ? 1 : 0; });
      for_each_value(first, [&](int h, int, double& value) { value *= scale[h]; });
      op_.partial.sums != nullptr ? store(first) : write_probabilities(first);
    }
    __syncwarp();
    if (t < own_rows && !(pick(top) > -infinity)) clear_row(t);
    if (!counts) return;
    const double log_density = pick(top) + (hard           ? 0
                                            : op_.x.single ? ::logf(static_cast<float>(total / float_unit))
                                                           : ::log(total));
    totals.add({given_weight * log_density, given_weight});
    if (op_.scores.labels != nullptr) op_.scores.labels[own_row] = pick(label);
    if (op_.scores.log_densities != nullptr) op_.scores.log_densities[own_row] = log_density;
  }

 private:
  static constexpr int own_rows = Form::lane_rows;
  /// Steps of coefficients in registers or on their way: about 250 cycles of products where the warp has
  /// them.
  static constexpr int ahead = Form::blocks == 1              ? greater(16 / (own_rows * Form::across), 1)
                               : Form::across * own_rows <= 8 ? 2
                                                              : 1;

  /// Of a lane's cells on their way: about 1,000 cycles of products.
  static constexpr int streamed_bytes = lesser(256 / Form::across, 64);

  template <class T>
  using Each = std::array<T, own_rows>;

  template <class T>
  __device__ static Each<T> filled(T value) {
    Each<T> values;
    for (T& own : values) own = value;
    return values;
  }

  [[nodiscard]] __device__ int lane() const { return thread_ % warp_size; }

  /// The lane's own row's.
  template <class T>
  __device__ T pick(const Each<T>& values) const {
    T value = values[0];
#pragma unroll
    for (int h = 1; h < own_rows; ++h) {
      const T other = values[h];  // a choice among places would put them all in memory
      value = lane() % 4 == h ? other : value;
    }
    return value;
  }

  template <class T, class Combine>
  __device__ void share_among_quad(Each<T>& values, const Combine& combine) const {
#pragma unroll
    for (int i = 0; i < 2 * own_rows; ++i)
      values[i / 2] = combine(values[i / 2], shuffle(values[i / 2], lane() ^ (1 + i % 2)));
  }

  /// A float's bits, moved into a double's places, are its value times this. That costs less than converting.
  static constexpr double float_unit = 0x1p-896;

  /// Times float_unit.
  __device__ static double exp_in_float(double value) {
    float power = static_cast<float>(value) * 1.44269504F;
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(power));
    return std::bit_cast<double>(std::uint64_t{std::bit_cast<std::uint32_t>(power)} << 29);
  }

  __device__ __forceinline__ void exponentiate(const Each<double>& top) {
    if (op_.x.single) {
      for_each_value(0, [&](int h, int, double& value) { value = exp_in_float(value - top[h]); });
    } else {
      for_each_value(0, [&](int h, int, double& value) { value = ::exp(value - top[h]); });
    }
  }

  __device__ void clear_row(int h) const {
    for (int j = 0; j < Form::first_share(shape_) + 8 * shape_.component_tiles(); ++j)
      z_[j * Form::stride + 8 * h] = 0;
  }

  /// Calls f(row, component, value).
  template <class F>
  __device__ __forceinline__ void for_each_value(int first_tile, const F& f) {
#pragma unroll
    for (int n = 0; n < Form::across; ++n) {
#pragma unroll
      for (int i = 0; i < 2 * own_rows; ++i)
        f(i / 2, (first_tile + n) * 8 + lane() % 4 * 2 + i % 2, values_[i / 4][n][i % 4]);
    }
  }

  /// Calls f(place in the tile, value), but not past the last tile of components.
  template <class F>
  __device__ __forceinline__ void for_each_place(int first_tile, const F& f) {
    double* shares = z_ + (Form::first_share(shape_) + first_tile * 8 + lane() % 4 * 2) * Form::stride;
#pragma unroll
    for (int n = 0; n < Form::across; ++n) {
      const bool exists = first_tile + n < shape_.component_tiles();
#pragma unroll
      for (int i = 0; i < 2 * own_rows; ++i)
        f(exists, shares + (8 * n + i % 2) * Form::stride + i / 2 * 8, values_[i / 4][n][i % 4]);
    }
  }
  __device__ __forceinline__ void store(int first_tile) {
    for_each_place(first_tile, [](bool exists, double* place, double value) {
      if (exists) *place = value;
    });
  }
  __device__ __forceinline__ void fetch(int first_tile) {
    for_each_place(first_tile,
                   [](bool exists, const double* place, double& value) { value = exists ? *place : 0; });
  }

  __device__ __forceinline__ void write_probabilities(int first_tile) {
    double* out = op_.scores.probabilities + row_ * shape_.components;
    const auto rows_left = static_cast<int>(lesser<Index>(op_.x.rows - row_, Form::rows));
    for_each_value(first_tile, [&](int h, int k, double value) {
      if (8 * h < rows_left && k < shape_.components) out[8 * h * shape_.components + k] = value;
    });
  }

  /// Components past the last have a constant of minus infinity.
  __device__ __forceinline__ void start_from_constants(const double* coefficients, int first_tile) {
    const int t = lane() % 4;
    const auto* constants =
        reinterpret_cast<const double2*>(coefficients + shape_.at_one(8 * first_tile)) + t;
#pragma unroll
    for (int n = 0; n < Form::across; ++n) {
      const double2 two = Form::streamed ? constants[4 * n] : __ldg(constants + 4 * n);
      const int left = shape_.components - 8 * (first_tile + n) - 2 * t;
#pragma unroll
      for (int i = 0; i < 2 * own_rows; ++i)
        values_[i / 4][n][i % 4] = i % 2 >= left ? -infinity : i % 2 == 0 ? two.x : two.y;
    }
  }

  /// As `multiply`, with z and its square as the features. Rows and columns past the last repeat it.
  template <class Cell>
  __device__ __forceinline__ void multiply_streamed(const double* coefficients, int first_tile) {
    static_assert(own_rows == 2);
    const Points& x = op_.x;
    const int t = lane() % 4;
    const auto* cells = reinterpret_cast<const double2*>(coefficients + first_tile * Lifting::cell) + lane();
    const double* centre = coefficients + shape_.size() + t;
    Each<const Cell*> rows{};
#pragma unroll
    for (int h = 0; h < own_rows; ++h)
      rows[h] = static_cast<const Cell*>(x.values) + x.place(member_, lesser(row_ + 8 * h, x.rows - 1), 0);
    start_from_constants(coefficients, first_tile);
    stream_cells<Cell, own_rows, streamed_bytes>(
        (x.dims + 3) / 4,
        [&](int step, int h) { return strides_on(rows[h], min(4 * step + t, x.dims - 1), x.column_stride); },
        [&](int step, const Each<Cell>& own) {
          const double z[2] = {own[0] - centre[4 * step], own[1] - centre[4 * step]};
          const double a[4] = {z[0], z[1], z[0] * z[0], z[1] * z[1]};
          const double2* b = cells + step * (shape_.step_stride() / 2);
#pragma unroll
          for (int n = 0; n < Form::across; ++n)
            multiply_add<Form::tensor_cores>(values_[0][n], a, b[n * warp_size]);
        });
  }

  /// The log-densities. A step is 4 columns by 2 slots, which is a cell of coefficients for each tile of
  /// components.
  __device__ __forceinline__ void multiply(const double* coefficients, int first_tile) {
    const int t = lane() % 4;

    const int pairs = shape_.slot_pairs();
    const int steps = (shape_.width() + 3) / 4 * pairs;
    const auto* cells = reinterpret_cast<const double2*>(coefficients + first_tile * Lifting::cell) + lane();
    double2 b[ahead][Form::across];
    const auto cells_at = [&](int step) {
      const double2* own = cells + Index{min(step, steps - 1)} * (shape_.step_stride() / 2);
      asm("" : "+l"(own));  // so that each tile's place is a constant from here
      return own;
    };
#pragma unroll
    for (int i = 0; i < ahead; ++i) {
      const double2* own = cells_at(i);
#pragma unroll
      for (int n = 0; n < Form::across; ++n) b[i][n] = __ldg(own + n * warp_size);
    }
    start_from_constants(coefficients, first_tile);

    // Columns of the tile, in bytes.
    constexpr unsigned line = Form::stride * sizeof(double);
    const unsigned ones = shape_.width() * line;
    const auto after = [&](unsigned column) { return min(column + line, column + line - ones); };
    const auto read = [&](unsigned column, int h) {
      return reinterpret_cast<const double*>(reinterpret_cast<const char*>(z_) + column)[8 * h];
    };
    unsigned column = t * line;
    unsigned odd = 0;
    int pair = 0;
    Each<double> own{};
    const auto step = [&](int index, double2(&cell)[Form::across]) {
      // A column's first step is with the ones and with itself. Columns past the last have coefficients of 0.
      const unsigned even = pair == 0 ? ones : after(odd);
      odd = pair == 0 ? min(column, ones - line) : after(even);
      column += pair == 0 ? 4 * line : 0;
      const double2* later = cells_at(index + ahead);
      double a[own_rows / 2][4];
#pragma unroll
      for (int h = 0; h < own_rows; ++h) {
        const double partner = read(odd, h);
        own[h] = pair == 0 ? partner : own[h];
        a[h / 2][h % 2] = own[h] * read(even, h);
        a[h / 2][2 + h % 2] = own[h] * partner;
      }
      pair = pair + 1 == pairs ? 0 : pair + 1;
#pragma unroll
      for (int n = 0; n < Form::across; ++n) {
#pragma unroll
        for (int m = 0; m < own_rows / 2; ++m) multiply_add<Form::tensor_cores>(values_[m][n], a[m], cell[n]);
        cell[n] = __ldg(later + n * warp_size);
      }
    };
    int first = 0;
#pragma unroll 1
    for (; first + ahead <= steps; first += ahead) {
#pragma unroll
      for (int i = 0; i < ahead; ++i) step(first + i, b[i]);
    }
#pragma unroll
    for (int i = 0; i < ahead - 1; ++i) {
      if (first + i < steps) step(first + i, b[i]);
    }
  }

  const LiftedPass& op_;
  const Lifting& shape_;
  int member_;
  int thread_;
  double* z_;
  Index row_;
  double values_[own_rows / 2][Form::across][4] = {};
};

}  // namespace lockstep::ops::cuda
