#pragma once

#include "lockstep/options.hpp"

namespace lockstep::cp {

/// docs/cp.md gives each one's formula.
enum class Loss {
  gaussian,
  poisson,
  poisson_log,
  bernoulli,
  bernoulli_logit,
  gamma,
  rayleigh,
  negative_binomial,
  huber
};

enum class Start { svd, random };

inline constexpr int most_rank = 512;
inline constexpr int most_order = 16;

/// fields() explains each member.
struct Options {
  int rank = 1;
  Loss loss = Loss::gaussian;
  int max_sweeps = 1000;
  double tolerance = 1e-8;
  int restarts = 1;
  Start start = Start::svd;
  bool line_search = true;
  bool nonnegative = false;
  double ridge = 0;
  std::vector<int> fixed_modes{};
  double huber_delta = 1;
  double failures = 1;
  std::uint64_t seed = 0;

  std::vector<Option> fields() {
    constexpr Range positive{0, 1e30, true};
    // clang-format off
    return {
        {"rank", &rank, {1, most_rank},
         "The number of components."},
        {"loss", Choice(&loss, {"gaussian", "poisson", "poisson_log", "bernoulli", "bernoulli_logit", "gamma", "rayleigh", "negative_binomial", "huber"}), {},
         "gaussian is least squares, fitted by ALS. The others are fitted by L-BFGS."},
        {"max_sweeps", &max_sweeps, {0, 1e7},
         "The most sweeps over the modes, or steps of L-BFGS, from each start."},
        {"tolerance", &tolerance, {0, 1},
         "Stop when a sweep lowers the relative error by less than this, or a step lowers the loss by less than this share of it. 0 runs every sweep."},
        {"restarts", &restarts, {1, 1e4},
         "Starts to try. The best fit is kept."},
        {"start", Choice(&start, {"svd", "random"}), {},
         "The first start of a least-squares fit, unless a model is given. Any others are random."},
        {"line_search", &line_search, {},
         "Step on past each ALS iterate while that lowers the error. false is plain ALS."},
        {"nonnegative", &nonnegative, {},
         "Keep the factors from being negative. Losses that need a positive model always do."},
        {"ridge", &ridge, {0, 1e30},
         "Adds this times the squares of the factors that are fitted to the summed loss."},
        {"fixed_modes", &fixed_modes, {0, most_order - 1},
         "Modes whose factors stay those of the given start."},
        {"huber_delta", &huber_delta, positive,
         "Residuals beyond this count linearly in the Huber loss."},
        {"failures", &failures, positive,
         "The negative binomial's r."},
        {"seed", &seed, {},
         "Keys the random starts."},
    };
    // clang-format on
  }
};

}  // namespace lockstep::cp
