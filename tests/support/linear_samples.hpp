// Data for GLMs and linear SVMs to be tested on.
#pragma once

#include "lockstep/glm.hpp"
#include "lockstep/svm.hpp"
#include "support/gmm_samples.hpp"

namespace lockstep::test {

/// The largest difference as a share of the expected value, or of `floor` where that is larger. NaN matches
/// NaN.
inline double scaled_difference(std::span<const double> found, std::span<const double> expected,
                                double floor = 1) {
  if (found.size() != expected.size()) return HUGE_VAL;
  double largest = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i] == expected[i] || (std::isnan(found[i]) && std::isnan(expected[i]))) continue;
    const double share = std::abs(found[i] - expected[i]) / std::max(floor, std::abs(expected[i]));
    largest = std::isnan(share) ? HUGE_VAL : std::max(largest, share);
  }
  return largest;
}

inline double scaled_difference(const Matrix<double>& found, const Matrix<double>& expected,
                                double floor = 1) {
  return found.rows() == expected.rows() ? scaled_difference(found.values(), expected.values(), floor)
                                         : HUGE_VAL;
}

inline double scaled_difference(double found, double expected, double floor = 1) {
  return scaled_difference(std::span(&found, 1), std::span(&expected, 1), floor);
}

/// Each family but the multinomial, under each of its usual links.
inline std::vector<glm::Options> single_output_kinds() {
  using enum glm::Family;
  using glm::Link;
  std::vector<glm::Options> kinds;
  const auto add = [&](const glm::Options& options, std::initializer_list<Link> links) {
    for (const Link link : links) kinds.emplace_back(options).link = link;
  };
  add({.family = gaussian}, {Link::identity, Link::log, Link::inverse});
  add({.family = binomial}, {Link::logit, Link::probit, Link::cloglog, Link::log});
  add({.family = poisson}, {Link::log, Link::identity, Link::sqrt});
  add({.family = gamma}, {Link::log, Link::inverse, Link::identity});
  add({.family = inverse_gaussian}, {Link::log, Link::inverse_squared});
  add({.family = negative_binomial, .theta = 2.5}, {Link::log, Link::sqrt});
  add({.family = tweedie, .power = 1.5}, {Link::log, Link::sqrt});
  add({.family = tweedie, .power = 2.5}, {Link::log});
  return kinds;
}

inline std::string name_of(const glm::Options& options) {
  constexpr std::array families{"auto",  "gaussian",         "binomial",          "multinomial", "poisson",
                                "gamma", "inverse_gaussian", "negative_binomial", "tweedie"};
  constexpr std::array links{"auto",    "identity",        "log", "logit", "probit", "cloglog",
                             "inverse", "inverse_squared", "sqrt"};
  return std::string(families.at(static_cast<int>(options.family))) + ", " +
         links.at(static_cast<int>(options.link)) + " link";
}

inline const glm::Statistics& statistics_of(const glm::Model& model) {
  if (!model.statistics) throw std::logic_error("the model has no statistics");
  return *model.statistics;
}

inline constexpr std::array svm_losses{svm::Loss::hinge, svm::Loss::squared_hinge,
                                       svm::Loss::epsilon_insensitive,
                                       svm::Loss::squared_epsilon_insensitive};
inline constexpr std::array svm_intercepts{svm::Intercept::free, svm::Intercept::penalised,
                                           svm::Intercept::none};

inline std::string name_of(const svm::Options& options) {
  constexpr std::array losses{"auto", "hinge", "squared_hinge", "epsilon_insensitive",
                              "squared_epsilon_insensitive"};
  constexpr std::array intercepts{"free", "penalised", "no"};
  return std::string(losses.at(static_cast<int>(options.loss))) + ", " +
         intercepts.at(static_cast<int>(options.intercept)) + " intercept";
}

inline bool classifies(svm::Loss loss) {
  return loss == svm::Loss::hinge || loss == svm::Loss::squared_hinge;
}

/// A label in the family's range that rises with the signal and with `luck`, which is from 0 to 1. Means stay
/// well inside every link's range.
inline double label_for(const glm::Options& kind, double signal, double luck) {
  using enum glm::Family;
  if (kind.family == binomial) return luck > 1 / (1 + std::exp(signal - 0.8)) ? 1 : 0;
  if (kind.family == multinomial) return std::floor(4 * std::pow(luck, std::exp(-signal)));
  const double mean = 3 * std::exp(0.25 * signal);
  if (kind.family == poisson || kind.family == negative_binomial) return std::floor(4 * mean * luck * luck);
  return kind.family == tweedie && kind.power < 2 && luck < 0.2 ? 0 : mean * (0.4 + 1.2 * luck);
}

/// Numbers that a float holds exactly, some categorical inputs, and a linear signal in both.
struct LinearSample {
  LinearSample(Index rows, Index columns, const std::vector<int>& levels = {}, double density = 0.7) {
    Random random(7);
    numbers = matrix_of<double>(rows, columns, [&](Index, Index) {
      return random.uniform() < density ? static_cast<float>(random.uniform(-1, 1)) : 0;
    });
    const auto slopes =
        vector_of(columns, [&](Index j) { return std::cos(2.0 * j) / std::sqrt(columns * density); });
    signal = vector_of(
        rows, [&](Index i) { return std::inner_product(slopes.begin(), slopes.end(), &numbers(i), 0.0); });
    for (const int count : levels) {
      const auto codes =
          vector_of<std::int32_t>(rows, [&](Index i) { return i < count ? i : random.below(count); });
      for (Index i = 0; i < rows; ++i) signal[i] += 0.3 * std::sin(codes[i]);
      const auto names = vector_of<std::string>(
          count, [](Index level) { return std::string("v").append(std::to_string(1000 + level)); });
      categories.push_back(
          Column::categorical(std::string("c").append(std::to_string(categories.size())), codes, names));
    }
    luck = vector_of(rows, [&](Index) { return random.uniform(); });
    offsets = vector_of(rows, [&](Index) { return random.uniform(-0.02, 0.02); });
    weights = uneven_weights(rows);
  }

  [[nodiscard]] Index rows() const { return numbers.rows(); }

  [[nodiscard]] std::vector<double> labels(const glm::Options& kind) const {
    return vector_of(rows(), [&](Index i) { return label_for(kind, signal[i], luck[i]); });
  }
  /// Classes 0 and 1 that overlap, or numbers.
  [[nodiscard]] std::vector<double> labels(svm::Loss loss) const {
    return vector_of(rows(), [&](Index i) {
      const double noisy = 2 * signal[i] + 3 * luck[i] - 1;
      return classifies(loss) ? (noisy > 0 ? 1 : 0) : noisy;
    });
  }

  /// The categorical inputs c0, c1 and so on, and then the numbers x0, x1 and so on.
  [[nodiscard]] Table table() const { return table_of(numbers, categories); }

  /// The table with a column of zeros and ones for each level from `first_level` on.
  [[nodiscard]] Matrix<double> expanded(int first_level = 0) const {
    std::vector<std::pair<const Column*, int>> dummies;
    for (const Column& category : categories) {
      for (int level = first_level; level < std::ssize(category.levels()); ++level)
        dummies.emplace_back(&category, level);
    }
    const Index count = std::ssize(dummies);
    return matrix_of<double>(rows(), count + numbers.columns(), [&](Index i, Index j) {
      return j >= count ? numbers(i, j - count) : dummies[j].first->codes()[i] == dummies[j].second;
    });
  }

  Matrix<double> numbers;
  std::vector<Column> categories;
  std::vector<double> signal;
  std::vector<double> luck;
  std::vector<double> offsets;
  std::vector<double> weights;
};

}  // namespace lockstep::test
