// A gradient's terms are summed in chunks, the chunks in stretches, and the stretches last. Those cuts follow
// from the product alone, and so do the bits. A job takes one stretch for a band of c's rows.
#pragma once

#include "cpu/nn/jobs.hpp"
#include "cpu/nn/repeats.hpp"

namespace lockstep::ops::cpu {

/// Each distinct input is one term, whose slopes are added up first.
template <class T>
class LayerGradient {
 public:
  LayerGradient(CpuBackend& backend, const LayerProduct<T>& product)
      : backend_(backend),
        product_(product),
        inputs_(product.b, product.terms),
        part_size_(whole_lines<T>(Index{product.rows} * (product.columns + 1))),
        stretch_(piece_size(inputs_.count(), wanted_stretches(), Slopes::together)),
        stretches_(static_cast<int>(std::max<Index>(divide_up(inputs_.count(), stretch_), 1))) {}

  void run() {
    const int threads = threads_for<T>(backend_, part_size_ * inputs_.count());
    const Index least_bands = divide_up(product_.rows, most_band);
    const Index jobs = divide_up(least_bands * stretches_, threads) * threads;
    const int band = piece_size(
        product_.rows, stretches_ >= 4 * threads ? least_bands : divide_up(jobs, stretches_), Slopes::width);
    const Index own_size = Slopes{nullptr, chunk + Slopes::together, band}.size() +
                           Panels<T>{nullptr, chunk, product_.columns}.size();
    const Index parts_size = (stretches_ - 1) * part_size_;
    parts_ =
        backend_.scratch<T>(0, parts_size + (threads > 1 ? backend_.threads().size() : 1) * own_size).data();
    run_jobs(backend_, divide_up(product_.rows, band) * stretches_, threads > 1, [&](int job, int thread) {
      const int first = job / stretches_ * band;
      sum_stretch(job % stretches_, {first, std::min(band, product_.rows - first)},
                  parts_ + parts_size + thread * own_size);
    });
    if (stretches_ == 1) return;
    run_jobs(backend_, product_.rows / width_step, threads > 1,
             [&](int job, int) { add_parts(job * width_step); });
  }

 private:
  using Slopes = Panels<T, width_step>;

  /// Long enough to repay a visit to c.
  static constexpr int chunk = 1024 / sizeof(T);
  /// Each band packs the inputs again.
  static constexpr int most_band = 768;
  static constexpr int least_stretch = 1024;
  static constexpr int most_stretches = 32;
  static constexpr Index most_part_values = Index{1} << 20;

  struct Part {
    T* c;
    Index stride;
    T* sums;
  };
  struct Band {
    int first;
    int rows;
  };

  /// A power of two, which most counts of threads share evenly.
  [[nodiscard]] Index wanted_stretches() const {
    const Index most =
        std::min<Index>({inputs_.count() / least_stretch, most_part_values / part_size_, most_stretches});
    return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(most)));
  }

  /// The first stretch writes to the result itself.
  [[nodiscard]] Part part_of(int stretch) const {
    if (stretch == 0) return {product_.c, product_.stride, product_.sums};
    T* c = parts_ + (stretch - 1) * part_size_;
    return {c, product_.columns,
            product_.sums != nullptr ? c + Index{product_.rows} * product_.columns : nullptr};
  }

  void sum_stretch(int stretch, const Band& band, T* memory) const {
    const Part part = part_of(stretch);
    if (part.sums != nullptr) std::fill_n(part.sums + band.first, band.rows, T{0});
    const int begin = stretch * stretch_;
    const int end = begin + std::min(stretch_, inputs_.count() - begin);
    // Even no terms make a chunk, which writes zeros.
    for (int first = begin; first < end || first == begin; first += chunk) {
      const Slopes slopes{memory, std::min(chunk, end - first), band.rows};
      const Panels<T> inputs{memory + slopes.size(), slopes.terms, product_.columns};
      T* spare = inputs.data + inputs.size();
      slopes.pack(
          [&](int k) { return slopes_of(first + k, band, spare + k % Slopes::together * band.rows); });
      inputs.pack([&](int k) { return inputs_.row(first + k); });
      if (part.sums != nullptr) add_terms(slopes, part.sums + band.first);
      const auto row_of = [&](int i) {
        T* c = part.c + (band.first + i) * part.stride;
        return ProductRow<T>{slopes.column(i), c, first > begin ? c : nullptr};
      };
      multiply(band.rows, row_of, Slopes::width, inputs, [&](int, auto strip, int column, int columns) {
        for (const ProductRow<T>& row : strip) fetch(row.c + column, columns);
      });
    }
  }

  /// A term's slopes. Those of several places are added in `spare`.
  const T* slopes_of(int term, const Band& band, T* spare) const {
    int place = inputs_.first_place(term);
    const T* slopes = product_.a.row(place) + band.first;
    while ((place = inputs_.next_place(place)) >= 0) {
      std::transform(slopes, slopes + band.rows, product_.a.row(place) + band.first, spare, std::plus{});
      slopes = spare;
    }
    return slopes;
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
  DistinctRows<T> inputs_;
  Index part_size_;
  int stretch_;
  int stretches_;
  T* parts_ = nullptr;
};

}  // namespace lockstep::ops::cpu
