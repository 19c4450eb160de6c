#include "optim/descent.hpp"

#include "ops/nn.hpp"

namespace lockstep::optim {
namespace {

// A weight for each thread of a GPU's block, and a job that repays a CPU's thread.
constexpr int gpu_piece = 256;
constexpr int cpu_piece = 16384;

template <class T>
ops::DescentRule<T> rule_at(const DescentOptions& options, Index step, double rate) {
  const bool adam = options.optimiser == Optimiser::adam;
  return {.rate = static_cast<T>(adam ? rate / (1 - std::pow(options.momentum, step)) : rate),
          .kept = static_cast<T>(1 - rate * options.weight_decay),
          .momentum = static_cast<T>(options.momentum),
          .forgets1 = static_cast<T>(1 - options.momentum),
          .forgets2 = static_cast<T>(1 - options.beta2),
          .unbias2 = static_cast<T>(1 / std::sqrt(1 - std::pow(options.beta2, step))),
          .epsilon = static_cast<T>(options.epsilon),
          .clip_value = static_cast<T>(options.clip_value > 0 ? options.clip_value : ops::infinity)};
}

}  // namespace

template <class T>
Descent<T>::Descent(Runtime& runtime, const DescentOptions& options, Weights dense, Weights table,
                    int row_width)
    : runtime_(runtime),
      options_(options),
      arena_(runtime),
      norm_parts_(arena_.allocate<double>(ops::SquareGradient<T>::most_parts)),
      dense_(prepare(dense, runtime.traits().is_gpu ? gpu_piece : cpu_piece)),
      table_(prepare(table, row_width)) {}

template <class T>
ops::Descend<T> Descent<T>::prepare(const Weights& weights, int piece) {
  return {.rule = {},
          .gradient = nullptr,
          .weights = weights.values,
          .means = arena_.zeros<T>(weights.size),
          .squares = arena_.zeros<T>(options_.optimiser == Optimiser::adam ? weights.size : 0),
          .length = weights.size,
          .piece = piece,
          .chosen = nullptr,
          .clip_norm = options_.clip_norm,
          .norm_parts = norm_parts_,
          .norm_part_count = 0};
}

template <class T>
void Descent<T>::step(const T* gradient, double rate, const std::int32_t* chosen, Index count) {
  table_.length = count * table_.piece;
  if (options_.clip_norm > 0) {
    const ops::SquareGradient<T> square{gradient, dense_.length + table_.length, norm_parts_};
    runtime_.run(square);
    dense_.norm_part_count = table_.norm_part_count = square.teams();
  }
  dense_.rule = table_.rule = rule_at<T>(options_, ++steps_, rate);
  dense_.gradient = gradient;
  runtime_.run(dense_);
  if (count == 0) return;
  table_.rule.kept = 1;
  table_.gradient = gradient + dense_.length;
  table_.chosen = chosen;
  runtime_.run(table_);
}

template class Descent<float>;
template class Descent<double>;

}  // namespace lockstep::optim
