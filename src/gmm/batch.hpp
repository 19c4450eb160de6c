#pragma once

#include "core/runtime.hpp"
#include "gmm/mixture.hpp"
#include "ops/gmm/iteration.hpp"

namespace lockstep::gmm {

/// For each member and column.
struct Frame {
  std::vector<double> centres;
  std::vector<double> floors;  ///< Of the variances.
};

/// What comes before the iterations that count.
enum class Opening {
  none,
  soft,  ///< An update from the start's responsibilities.
  hard,  ///< One from its labels.
};

/// How a run updates its mixtures, and when it stops.
struct Rules {
  ops::Rule rule = ops::Rule::likelihood;
  Covariance covariance = Covariance::full;
  double ridge = 0;
  ops::Prior prior{};
  Opening opening = Opening::none;
  int max_iterations = 0;  ///< -1 for the opening alone.
  double tolerance = 0;
};

/// Mixtures of one shape in a backend's memory, and their updates.
class Batch {
 public:
  Batch(Runtime& runtime, const ops::Lifting& shape, const Frame& frame, bool float_data);

  [[nodiscard]] const ops::Mixtures& view() const { return mixtures_; }

  /// A mixture may have fewer components than the shape. A member with none takes no part.
  void start(const std::vector<Mixture>& starts, ops::Tier tier, const Rules& rules);
  /// Follows a pass.
  void update(const ops::PartialSums& partial, const Rules& rules, bool has_centred_pass) const;

  struct Look {
    std::vector<ops::Status> statuses;
    std::vector<double> parameters{};  ///< Only where they are few.
  };
  [[nodiscard]] Look look() const;
  void set_statuses(const std::vector<ops::Status>& statuses);
  [[nodiscard]] std::vector<Mixture> mixtures(Look last) const;

  /// For a batch of one, 1 for each component that a floor holds up.
  [[nodiscard]] std::vector<double> collapsed(const ops::Status& status) const;

 private:
  Runtime& runtime_;
  Arena arena_;
  std::vector<double> centres_;
  ops::Mixtures mixtures_;
  ops::UpdateComponents components_{};
  double* sums_;
  double* pooled_;
};

}  // namespace lockstep::gmm
