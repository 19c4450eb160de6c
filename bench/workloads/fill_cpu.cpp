#include "ops/random.hpp"
#include "workloads/fill.hpp"
#include "workloads/formulas.hpp"

namespace lockstep::workloads {
namespace {

/// The bits that cuRAND gives after curand_init(seed, row, 0).
class PhiloxBits {
 public:
  PhiloxBits(std::uint64_t seed, Index row)
      : seed_(seed),
        row_low_(static_cast<std::uint32_t>(row)),
        row_high_(static_cast<std::uint32_t>(row >> 32)) {}

  std::uint32_t operator()() {
    if (drawn_ % 4 == 0) block_ = ops::philox({drawn_ / 4, 0, row_low_, row_high_}, seed_);
    return block_[drawn_++ % 4];
  }

 private:
  std::uint64_t seed_;
  std::uint32_t row_low_;
  std::uint32_t row_high_;
  std::uint32_t drawn_ = 0;
  ops::RandomBits block_{};
};

template <class F>
void fill(F formula, std::uint64_t seed, Rows& rows) {
#pragma omp parallel for
  for (Index i = 0; i < rows.x.rows(); ++i) {
    rows.y[i] = draw_row(formula, Draws(PhiloxBits(seed, i)), &rows.x(i));
  }
}

}  // namespace

void fill_on_cpu(const Formula& formula, std::uint64_t seed, Rows& rows) {
  std::visit([&](auto chosen) { fill(chosen, seed, rows); }, formula);
}

}  // namespace lockstep::workloads
