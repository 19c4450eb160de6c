#include "cpu/nn/jobs.hpp"
#include "cpu/nn/kernels.hpp"

namespace lockstep::ops::cpu {
namespace {

template <class T>
Index multiplications(const LayerProduct<T>& product) {
  return Index{product.rows} * product.columns * product.terms;
}

/// Fetches the next tile's part of c, and meanwhile the rows of a that come after these.
template <class T>
void multiply_rows(const LayerRows<T>& a, int rows, const Panels<T>& weights, const Destination<T>& out) {
  multiply(
      rows, [&](int i) { return a.row(i); }, 1, weights, out,
      [&](int row, int height, int column, int columns) {
        for (int i = row; i < row + height; ++i) fetch(out.c + i * out.stride + column, columns);
        if (column >= weights.terms) return;
        for (int i = row + height; i < std::min(row + 2 * height, rows); ++i)
          fetch(a.row(i) + column, std::min(columns, weights.terms - column));
      });
}

/// The weights are packed once, and a job takes some rows through them.
template <class T>
void apply_weights(CpuBackend& backend, const LayerProduct<T>& product, Flow flow) {
  constexpr int most_rows = 256;
  Panels<T> weights{nullptr, product.terms, product.columns};
  weights.data = backend.scratch<T>(0, weights.size()).data();
  pack_weights(backend, weights, product.b, flow == Flow::forward);
  Destination<T> out{product.c, product.stride};
  if (flow == Flow::forward) out.start = product.bias;
  if (flow == Flow::backward && product.adds) out = {out.c, out.stride, out.c, out.stride};
  const int threads = threads_for<T>(backend, multiplications(product));
  const int rows =
      piece_size(product.rows, divide_up(product.rows, most_rows * threads) * threads, tile_height);
  run_jobs(backend, divide_up(product.rows, rows), threads > 1, [&](int job, int) {
    const int first = job * rows;
    multiply_rows(corner(product.a, first, 0), std::min(rows, product.rows - first), weights,
                  out.corner(first, 0));
  });
}

/// A gradient's terms are summed in chunks, the chunks in stretches, and the stretches last. Those cuts
/// follow from the shape alone, and so do the bits. A job takes one stretch for a band of c's rows.
template <class T>
class Gradient {
 public:
  Gradient(CpuBackend& backend, const LayerProduct<T>& product)
      : backend_(backend),
        product_(product),
        part_size_(whole_lines<T>(Index{product.rows} * (product.columns + 1))),
        stretch_(piece_size(
            product.terms,
            std::min<Index>({product.terms / least_stretch, most_part_values / part_size_, most_stretches}),
            chunk)),
        stretches_(static_cast<int>(std::max<Index>(divide_up(product.terms, stretch_), 1))) {}

  void run() {
    const int threads = threads_for<T>(backend_, multiplications(product_));
    const Index least_bands = divide_up(product_.rows, most_band);
    const Index jobs = divide_up(least_bands * stretches_, threads) * threads;
    const int band = piece_size(
        product_.rows, stretches_ >= 4 * threads ? least_bands : divide_up(jobs, stretches_), Slopes::width);
    const Index own_size =
        Slopes{nullptr, chunk, band}.size() + Panels<T>{nullptr, chunk, product_.columns}.size();
    const Index parts_size = (stretches_ - 1) * part_size_;
    parts_ =
        backend_.scratch<T>(0, parts_size + (threads > 1 ? backend_.threads().size() : 1) * own_size).data();
    run_jobs(backend_, divide_up(product_.rows, band) * stretches_, threads > 1, [&](int job, int thread) {
      const int first = job / stretches_ * band;
      sum_stretch(job % stretches_, first, std::min(band, product_.rows - first),
                  parts_ + parts_size + thread * own_size);
    });
    if (stretches_ == 1) return;
    run_jobs(backend_, product_.rows / width_step, threads > 1,
             [&](int job, int) { add_parts(job * width_step); });
  }

 private:
  using Slopes = Panels<T, width_step>;

  static constexpr int chunk = 1024 / sizeof(T);
  static constexpr int most_band = 768;
  static constexpr int least_stretch = 1024;
  static constexpr int most_stretches = 32;
  static constexpr Index most_part_values = Index{1} << 20;

  struct Part {
    T* c;
    Index stride;
    T* sums;
  };

  /// The first stretch writes to the result itself.
  [[nodiscard]] Part part_of(int stretch) const {
    if (stretch == 0) return {product_.c, product_.stride, product_.sums};
    T* c = parts_ + (stretch - 1) * part_size_;
    return {c, product_.columns,
            product_.sums != nullptr ? c + Index{product_.rows} * product_.columns : nullptr};
  }

  void sum_stretch(int stretch, int first_row, int rows, T* memory) const {
    const Part part = part_of(stretch);
    Destination<T> out{part.c + first_row * part.stride, part.stride};
    if (part.sums != nullptr) std::fill_n(part.sums + first_row, rows, T{0});
    int first = stretch * stretch_;
    const int end = first + std::min(stretch_, product_.terms - first);
    do {
      const Slopes slopes{memory, std::min(chunk, end - first), rows};
      const Panels<T> inputs{memory + slopes.size(), slopes.terms, product_.columns};
      slopes.pack(corner(product_.a, first, first_row));
      inputs.pack(corner(product_.b, first, 0));
      if (part.sums != nullptr) add_terms(slopes, part.sums + first_row);
      multiply(
          rows, [&](int i) { return slopes.column(i); }, Slopes::width, inputs, out,
          [&](int row, int height, int column, int columns) {
            for (int i = row; i < row + height; ++i) fetch(out.c + i * out.stride + column, columns);
          });
      out = {out.c, out.stride, out.c, out.stride};
      first += chunk;
    } while (first < end);
  }

  static void add_terms(const Slopes& slopes, T* sums) {
    const hn::CappedTag<T, Slopes::width> tag;
    for (int i = 0; i < slopes.columns; i += hn::MaxLanes(tag)) {
      const T* column = slopes.column(i);
      const auto term = [&](int k) HWY_ATTR { return hn::LoadU(tag, column + k * Slopes::width); };
      auto sum = hn::Zero(tag);
      int k = 0;
      for (; k + 4 <= slopes.terms; k += 4) sum += (term(k) + term(k + 1)) + (term(k + 2) + term(k + 3));
      for (; k < slopes.terms; ++k) sum += term(k);
      hn::StoreU(hn::LoadU(tag, sums + i) + sum, tag, sums + i);
    }
  }

  void add_parts(int first_row) const {
    const Part total = part_of(0);
    for (int stretch = 1; stretch < stretches_; ++stretch) {
      const Part part = part_of(stretch);
      for (int i = first_row; i < first_row + width_step; ++i) {
        T* row = total.c + i * total.stride;
        std::transform(row, row + product_.columns, part.c + i * part.stride, row, std::plus{});
        if (total.sums != nullptr) total.sums[i] += part.sums[i];
      }
    }
  }

  CpuBackend& backend_;
  const LayerProduct<T>& product_;
  Index part_size_;
  int stretch_;
  int stretches_;
  T* parts_ = nullptr;
};

}  // namespace

template <class T>
void execute(CpuBackend& backend, const MultiplyLayers<T>& op) {
  for (const LayerProduct<T>& product : std::span(op.products).first(op.count)) {
    if (product.rows == 0) continue;
    op.flow == Flow::gradient ? Gradient<T>(backend, product).run()
                              : apply_weights(backend, product, op.flow);
  }
}

template void execute(CpuBackend&, const MultiplyLayers<float>&);
template void execute(CpuBackend&, const MultiplyLayers<double>&);

}  // namespace lockstep::ops::cpu
