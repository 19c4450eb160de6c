#pragma once

#include "gan/layout.hpp"
#include "ops/nn.hpp"

namespace lockstep::gan {

/// The generator's values at each layer, for up to `rows` rows: the noise first, and the logits last.
template <class T>
class Generator {
 public:
  Generator(Runtime& runtime, const Layout& layout, const T* parameters, Precision precision, Index rows)
      : runtime_(runtime),
        layout_(layout),
        parameters_(parameters),
        exact_(precision != Precision::fast),
        arena_(runtime) {
    values_[0] = arena_.zeros<T>(rows * layout.generator[0].inputs);
    for (std::size_t i = 0; i < layout.generator.size(); ++i)
      values_[i + 1] = arena_.allocate<T>(rows * layout.generator[i].outputs);
  }

  [[nodiscard]] T* noise() const { return values_.front(); }
  [[nodiscard]] T* logits() const { return values_.back(); }
  [[nodiscard]] const T* inputs_of(std::size_t layer) const { return values_[layer]; }

  void run(int rows, T* logits) const {
    for (std::size_t i = 0; i < layout_.generator.size(); ++i) {
      const nn::Dense& layer = layout_.generator[i];
      const bool last = i + 1 == layout_.generator.size();
      T* out = last ? logits : values_[i + 1];
      runtime_.run(ops::MultiplyLayers<T>{
          ops::Flow::forward,
          exact_,
          nullptr,
          1,
          {layer.forward<T>(parameters_, {values_[i], layer.inputs}, rows, out, layer.outputs)
               .leaking_by(last ? nullptr : out)}});
    }
  }
  void run(int rows) const { run(rows, logits()); }

 private:
  Runtime& runtime_;
  const Layout& layout_;
  const T* parameters_;
  bool exact_;
  Arena arena_;
  std::array<T*, 5> values_{};
};

/// One core's rough time to generate a row.
inline double seconds_for_a_row(const Options& options, Index tokens) {
  constexpr double seconds_per_product = 3e-11;
  return static_cast<double>(options.width * (options.noise + 2 * options.width + tokens)) *
         seconds_per_product;
}

}  // namespace lockstep::gan
