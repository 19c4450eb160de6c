#pragma once

#include "gan/generator.hpp"
#include "gan/pair_loss.hpp"
#include "ops/gan/adversaries.hpp"

namespace lockstep::gan {

/// The critic minimises critic + penalty, and the generator generator + pairs.
struct Losses {
  double critic;
  double penalty;
  double generator;
  double pairs;  ///< With the hinted rows' cross-entropy.
};

/// Finds both networks' gradients on one batch, at the same weights. Nothing is read back, so it can be
/// recorded.
template <class T>
class Contest {
 public:
  /// `step`, in the backend's memory, keys the batch. See ops::DrawFakes for `relaxed`.
  Contest(Runtime& runtime, const Model& model, const Layout& layout, const T* parameters,
          const TrainingRows& rows, const Index* step, bool relaxed = false);

  void run();
  /// In the order of the Layout.
  [[nodiscard]] const T* gradient() const { return gradient_; }
  /// Of the latest run, whose step must not have moved on. It waits for the backend.
  [[nodiscard]] Losses losses();

  [[nodiscard]] std::vector<std::int32_t> pair_counts() const {
    return runtime_.download(pairs_.counts, Index{spans_.tokens} * spans_.tokens);
  }

 private:
  void judge();
  void find_critic_gradient();
  void find_generator_gradient();
  void multiply(ops::Flow flow, std::span<const ops::LayerProduct<T>> products);
  void multiply(ops::Flow flow, const ops::LayerProduct<T>& product) { multiply(flow, {&product, 1}); }
  /// Passes the critic's rows up through its layers, with the ReLUs' signs in `hidden_`.
  void raise_rows(const std::array<T*, 2>& results);

  Runtime& runtime_;
  const Layout& layout_;
  const T* parameters_;
  const Options& options_;
  TrainingRows rows_;
  bool relaxed_;
  Arena arena_;
  ops::TokenSpans<T> spans_;
  ops::PairErrors<T> pairs_;
  Generator<T> generator_;
  ops::CriticRows<T> critic_;

  const std::int32_t* hint_draws_;
  ops::HintedRow* hints_;
  T* y_;
  T* windowed_;
  T* window_slopes_;
  T* pair_factors_;
  std::array<T*, 2> hidden_{};
  std::array<T*, 2> hidden_slopes_{};  ///< Of D, below each ReLU.
  std::array<T*, 2> blends_{};         ///< u, at each layer.
  T* input_slopes_;                    ///< g
  double* gaps_;
  T* doubts_;
  std::array<T*, 4> generator_slopes_{};  ///< Of its loss, in each layer's results.
  T* gradient_;
  T* workspace_;
};

}  // namespace lockstep::gan
