#include "optim/descent.hpp"

#include "ops/nn.hpp"

namespace lockstep::optim {
namespace {

// A weight for each thread of a GPU's block, and a job that repays a CPU's thread.
constexpr int gpu_piece = 256;
constexpr int cpu_piece = 16384;

}  // namespace

template <class T>
Descent<T>::Descent(Runtime& runtime, const ops::Pace& pace, Weights dense, Weights table, int row_width)
    : runtime_(runtime),
      pace_(pace),
      arena_(runtime),
      norm_parts_(arena_.allocate<double>(ops::SquareGradient<T>::most_parts)),
      counted_rule_(arena_.allocate<ops::DescentRule<T>>(1)),
      dense_(prepare(dense, runtime.traits().is_gpu ? gpu_piece : cpu_piece)),
      table_(prepare(table, row_width)) {
  if (pace.averaging == 0) return;
  dense_.averages = arena_.allocate<T>(dense.size);
  runtime.run(ops::CopyWeights<T>{dense.values, dense_.averages, dense.size});
}

template <class T>
ops::Descend<T> Descent<T>::prepare(const Weights& weights, int piece) {
  return {.rule = {},
          .counted_rule = nullptr,
          .gradient = nullptr,
          .weights = weights.values,
          .means = arena_.zeros<T>(weights.size),
          .squares = arena_.zeros<T>(pace_.optimiser == Optimiser::adam ? weights.size : 0),
          .averages = nullptr,
          .length = weights.size,
          .piece = piece,
          .chosen = nullptr,
          .clip_norm = pace_.clip_norm,
          .norm_parts = norm_parts_,
          .norm_part_count = 0};
}

template <class T>
void Descent<T>::measure(const T* gradient) {
  dense_.gradient = gradient;
  if (pace_.clip_norm == 0) return;
  const ops::SquareGradient<T> square{gradient, dense_.length + table_.length, norm_parts_};
  runtime_.run(square);
  dense_.norm_part_count = table_.norm_part_count = square.teams();
}

template <class T>
void Descent<T>::replayable_step(const T* gradient, Index* counter, Index first) {
  measure(gradient);
  runtime_.run(ops::CountStep<T>{pace_, counter, first, counted_rule_});
  dense_.counted_rule = counted_rule_;
  runtime_.run(dense_);
}

template <class T>
void Descent<T>::step(const T* gradient, const std::int32_t* chosen, Index count) {
  table_.length = count * table_.piece;
  measure(gradient);
  dense_.rule = table_.rule = pace_.rule<T>(steps_++);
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
