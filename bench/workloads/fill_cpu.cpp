#include <array>

#include "workloads/fill.hpp"
#include "workloads/formulas.hpp"

namespace lockstep::workloads {
namespace {

using Block = std::array<std::uint32_t, 4>;

std::uint32_t low(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
std::uint32_t high(std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32); }

/// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
Block philox(Block counter, std::uint64_t seed) {
  std::array key{low(seed), high(seed)};
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t a = std::uint64_t{0xD2511F53} * counter[0];
    const std::uint64_t b = std::uint64_t{0xCD9E8D57} * counter[2];
    counter = {high(b) ^ counter[1] ^ key[0], low(b), high(a) ^ counter[3] ^ key[1], low(a)};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return counter;
}

/// The bits that cuRAND gives after curand_init(seed, row, 0).
class PhiloxBits {
 public:
  PhiloxBits(std::uint64_t seed, Index row) : seed_(seed), row_(row) {}

  std::uint32_t operator()() {
    if (drawn_ % 4 == 0) block_ = philox({drawn_ / 4, 0, low(row_), high(row_)}, seed_);
    return block_[drawn_++ % 4];
  }

 private:
  std::uint64_t seed_;
  std::uint64_t row_;
  std::uint32_t drawn_ = 0;
  Block block_{};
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
