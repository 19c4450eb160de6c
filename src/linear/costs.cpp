#include "linear/costs.hpp"

namespace lockstep::linear {

/// Seconds for one of each.
struct Costs::Rates {
  double call;
  double byte;
  double row;
  double entry;
  double scattered_add;
  double product;  ///< A multiplication and an addition of doubles, in a large product.
  double rough_product;
  double pivot;  ///< The wait for each column of a factor.
  double factor_product;
  double least_side;  ///< A narrower product takes as long as one of this width.
  Index most_order;
};

namespace {

// Measured on two Zen 3 cores, and on an H200, where a symmetric product is made whole.
constexpr Costs::Rates cpu_rates{5e-6, 4e-11, 4e-9, 1.5e-9, 1.2e-9, 3.5e-11, 1.8e-11, 2e-8, 8e-11, 24, 4096};
constexpr Costs::Rates gpu_rates{3e-5, 2.5e-13, 2e-11, 2e-11, 2e-11, 9e-14, 1.5e-14, 1e-6, 2e-13, 160, 8192};
constexpr double host_coordinate = 3e-8;
constexpr double host_entry = 3e-8;
constexpr double host_factor_product = 2e-11;

}  // namespace

Costs::Costs(const Basis& basis, Index rows)
    : basis_(basis),
      rates_(basis.runtime.traits().is_gpu ? gpu_rates : cpu_rates),
      fixed_(rates_.call + host_coordinate * static_cast<double>(basis.size())) {
  const ops::Design& x = basis.x;
  const double outputs = basis.outputs;
  const double packing = outputs > 1 ? 12 * rates_.byte + 4 * outputs * rates_.product : 0;
  const double row = x.dense.count * (x.dense.values.bytes() * rates_.byte + packing) +
                     outputs * (rates_.row + x.sparse.per_row * rates_.entry);
  step_ = fixed_ + static_cast<double>(rows) * row;
}

double Costs::gram_row(const Coordinates& coordinates, bool rough) const {
  const ops::Design& x = basis_.x;
  double dense = 0;
  double entries = 0;
  for (const std::int32_t coordinate : coordinates) {
    // A sparse column's squared mean over its mean square is near the share of the rows that have it.
    const double drift = basis_.drifts[coordinate] * basis_.drifts[coordinate];
    if (coordinate < x.first_sparse() * basis_.outputs) {
      ++dense;
    } else {
      entries += drift > 0 ? drift / (1 + drift) : static_cast<double>(x.sparse.per_row) / x.sparse.count;
    }
  }
  const double side = dense + rates_.least_side;
  return side * side / 2 * (rough ? rates_.rough_product : rates_.product) +
         dense * (rough ? 12 : 20) * rates_.byte + entries * (entries / 2 + dense) * rates_.scattered_add +
         x.sparse.per_row * rates_.entry + basis_.outputs * rates_.row;
}

double Costs::factor(Index order) const {
  const auto n = static_cast<double>(order);
  return 2 * rates_.call + n * (rates_.pivot + n * (48 * rates_.byte + n / 6 * rates_.factor_product));
}

double Costs::lasso(Index order) {
  const auto n = static_cast<double>(order);
  return n * n * (host_entry + n * host_factor_product);
}

bool Costs::can_factor(Index order) const {
  constexpr Index always = 512;
  constexpr Index matrices = 6;
  return order <= always || (order <= rates_.most_order &&
                             matrices * order * order * Index{sizeof(double)} < basis_.runtime.free_memory());
}

}  // namespace lockstep::linear
