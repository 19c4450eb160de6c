// The GLM and linear SVM fits on which backends are compared.
#pragma once

#include "support/linear_samples.hpp"

namespace lockstep::test {

inline constexpr double glm_coefficient_tolerance = 1e-7;
inline constexpr double glm_error_tolerance = 1e-7;
inline constexpr double glm_deviance_tolerance = 1e-10;
/// Each objective is within its duality gap of the least.
inline constexpr double svm_objective_tolerance = 1e-8;
inline constexpr double svm_coefficient_tolerance = 1e-4;

template <class Model>
struct LinearFit {
  std::string name;
  Model model;
};

/// Calls f with the sample's rows in each form, and that form's name.
template <class F>
void for_each_form(const LinearSample& sample, const F& f) {
  const Matrix<float> floats = stored_as<float>(sample.numbers);
  f("doubles", sample.numbers);
  f("floats", floats);
  f("CSR", without_zeros(floats));
  f("table", sample.table());
}

/// Of enough rows to be shared among threads.
inline std::vector<LinearFit<glm::Model>> glm_fits(Context& context) {
  const LinearSample sample(2053, 5, {3, 4});
  std::vector<LinearFit<glm::Model>> fits;
  for_each_form(sample, [&](const std::string& form, const Features& x) {
    const auto add = [&](const char* name, glm::Options options, const glm::FitExtras& extras = {}) {
      options.tolerance = 1e-10;
      fits.push_back({name_of(options) + ", " + name + ", " + form,
                      glm::fit(context, x, sample.labels(options), options, extras)});
    };
    using enum glm::Family;
    const glm::FitExtras weighted{.weights = sample.weights};
    const glm::FitExtras shifted{.weights = sample.weights, .offsets = sample.offsets};
    for (const glm::Options& kind : single_output_kinds())
      add("plain", kind, form == "floats" ? glm::FitExtras{} : shifted);
    add("plain", {.family = multinomial}, weighted);
    add("estimated theta", {.family = negative_binomial}, shifted);
    add("ridge", {.family = binomial, .l2 = 0.01});
    add("elastic net", {.family = poisson, .l1 = 0.05, .l2 = 0.01, .standardise = true}, shifted);
    add("elastic net", {.family = multinomial, .l1 = 0.005, .l2 = 0.01}, weighted);
    add("folds", {.family = gaussian, .path = 4, .l1_share = 0.5, .folds = 3});
  });
  return fits;
}

inline std::vector<LinearFit<svm::Model>> linear_svm_fits(Context& context) {
  const LinearSample sample(2053, 5, {3, 4});
  std::vector<LinearFit<svm::Model>> fits;
  for_each_form(sample, [&](const std::string& form, const Features& x) {
    for (const svm::Loss loss : svm_losses) {
      const svm::Options options{.c = 0.1, .loss = loss, .intercept = svm_intercepts.at(fits.size() % 3)};
      fits.push_back({name_of(options) + ", " + form,
                      svm::fit(context, x, sample.labels(loss), options, {.weights = sample.weights})});
    }
    fits.push_back(
        {"four classes, " + form, svm::fit(context, x, sample.labels({.family = glm::Family::multinomial}),
                                           {.c = 0.1, .loss = svm::Loss::squared_hinge, .balanced = true})});
  });
  return fits;
}

/// One way in which two models may differ.
template <class Model>
struct Measure {
  const char* name;
  double tolerance;
  double (*difference)(const Model&, const Model&);
};

template <class Model>
double coefficient_difference(const Model& a, const Model& b) {
  return scaled_difference(a.coefficients, b.coefficients);
}

inline constexpr std::array<Measure<glm::Model>, 3> glm_measures{{
    {"coefficients", glm_coefficient_tolerance, coefficient_difference},
    {"standard errors", glm_error_tolerance,
     [](const glm::Model& a, const glm::Model& b) {
       if (!a.statistics || !b.statistics) return a.statistics || b.statistics ? HUGE_VAL : 0;
       return std::max(scaled_difference(a.statistics->standard_errors, b.statistics->standard_errors, 0),
                       scaled_difference(a.statistics->robust_errors, b.statistics->robust_errors, 0));
     }},
    {"deviance", glm_deviance_tolerance,
     [](const glm::Model& a, const glm::Model& b) { return scaled_difference(a.deviance, b.deviance); }},
}};

inline constexpr std::array<Measure<svm::Model>, 2> linear_svm_measures{{
    {"linear coefficients", svm_coefficient_tolerance, coefficient_difference},
    {"linear objective", svm_objective_tolerance,
     [](const svm::Model& a, const svm::Model& b) { return scaled_difference(a.objective, b.objective); }},
}};

}  // namespace lockstep::test
