#pragma once

#include "cp/job.hpp"
#include "cp/products.hpp"
#include "ops/cp/als_rows.hpp"

namespace lockstep::cp {

/// Alternating least squares from several starts, which share every pass over the tensor.
template <class T>
class Als {
 public:
  /// The starts are of the tensor times `scale`.
  Als(const Job<T>& job, const std::vector<Stack>& starts, double scale);

  /// Sweeps until every run has stopped, or `continues`, given the sweeps and the least error so far, says
  /// no.
  std::vector<Outcome> run(const std::function<bool(int, double)>& continues);

 private:
  /// Enqueues one plan's sweeps. It can be recorded.
  void sweep(bool measures);
  void extrapolate();
  void update(const ops::FinishMode<T>& then, const T* product);
  void measure_and_judge();
  [[nodiscard]] int plans_between_fetches() const;
  void read_factors(const std::vector<ops::AlsRun>& runs, std::vector<Outcome>& outcomes) const;

  const Job<T>& job_;
  Runtime& runtime_;
  Arena arena_;
  std::vector<int> modes_;
  ops::AlsState<T> state_;
  Products<T> products_;
  double* partials_ = nullptr;
  double* partial_sums_ = nullptr;
};

}  // namespace lockstep::cp
