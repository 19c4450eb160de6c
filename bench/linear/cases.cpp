#include "linear/cases.hpp"

namespace lockstep::bench {
namespace {

using workloads::Design, workloads::Response;
using enum workloads::Precision;

/// The objective under which solvers are compared is the mean loss + ridge |w|^2 / 2.
constexpr double ridge = 1e-4;
/// Tolerances are relative to a typical row's gradient. Under these, no raw component exceeds 1e-6.
constexpr double logistic_tolerance = 1.8e-6;
constexpr double squared_hinge_tolerance = 5e-7;
/// Of the hinge's relative duality gap, and of the other penalised fits.
constexpr double tolerance = 1e-6;
/// A row of words has unit length, so each gradient is small, and the penalties must be too.
constexpr double text_ridge = 1e-5;
constexpr int path_steps = 100;

LinearData with(Response response, LinearData data) {
  data.recipe.response = response;
  return data;
}

LinearData from_host(LinearData data) {
  data.name += "-from-host";
  data.from_host = true;
  return data;
}

/// glmrgame's own classes are 31.6 standard deviations apart, with a shift of 2.
LinearData glmrgame(const std::string& name, double shift) {
  return {name, {.rows = 8'589'934, .columns = 251, .design = Design::two_clouds, .shift = shift}, true};
}

const LinearData tall{"4Mx250", {4'277'856, 250}};
const LinearData wide{"1Mx2000-float", {1'000'000, 2000, float32}};
const LinearData small{"100kx50-float", {100'000, 50, float32}};
const LinearData curved{"50kx100-float", {50'000, 100, float32}};

// Shapes that no kernel was tuned for.
const LinearData tiny{"1kx10", {1000, 10}};
const LinearData plain{"1Mx100", {1'000'000, 100}};
const LinearData narrow{"10Mx7-float", {10'000'000, 7, float32}};
const LinearData by_column{"1Mx100-column-major",
                           {.rows = 1'000'000, .columns = 100, .layout = Layout::column_major}};
const LinearData ill{"1Mx100-ill-conditioned",
                     {.rows = 1'000'000, .columns = 100, .design = Design::ill_conditioned}};
const LinearData classes{"500kx100-50-classes",
                         {.rows = 500'000, .columns = 100, .response = Response::classes, .classes = 50}};
const LinearData text{"1Mx100k-text",
                      {.rows = 1'000'000, .columns = 100'000, .design = Design::words, .words = 80}};
const LinearData long_text{"20kx1M-text",
                           {.rows = 20'000, .columns = 1'000'000, .design = Design::words, .words = 400}};
const LinearData table{"2M-table",
                       {.rows = 2'000'000, .design = Design::airline, .response = Response::counts}};
const LinearData tall_path{"500kx200", {.rows = 500'000, .columns = 200, .signal_spacing = 5}};
const LinearData wide_path{"1kx20k", {.rows = 1000, .columns = 20'000, .signal_spacing = 500}};

template <class Options>
LinearCase<Options> named(const std::string& model, const LinearData& data, Options options, double l2 = 0) {
  return {model + "-" + data.name, data, std::move(options), l2};
}

auto logistic(const LinearData& data, double l2 = ridge) {
  const bool has_classes = data.recipe.response == Response::classes;
  return named(has_classes ? "multinomial" : "logistic", data,
               glm::Options{.family = has_classes ? glm::Family::multinomial : glm::Family::binomial,
                            .l2 = l2,
                            .tolerance = logistic_tolerance});
}

auto hinge(const LinearData& data, double l2 = ridge) {
  return named("hinge", data, svm::Options{.loss = svm::Loss::hinge, .tolerance = tolerance}, l2);
}

auto squared_hinge(const LinearData& data, double l2 = ridge) {
  return named("squared-hinge", data,
               svm::Options{.loss = svm::Loss::squared_hinge, .tolerance = squared_hinge_tolerance}, l2);
}

/// With c = 1. The leading column of ones stands for a penalised intercept.
auto glmrgame_hinge(const LinearData& data) {
  auto task = hinge(data, 0);
  task.options.intercept = svm::Intercept::none;
  return task;
}

}  // namespace

LinearCases<glm::Options> glm_cases() {
  using enum glm::Family;
  const auto fit = [](const std::string& model, const LinearData& data, const glm::Options& options) {
    return named(model, data, options);
  };
  const glm::Options path{.path = path_steps, .tolerance = tolerance};
  return {
      .fits =
          {
              logistic(tall),
              logistic(wide),
              logistic(small),
              logistic(tiny),
              logistic(narrow),
              logistic(plain),
              logistic(by_column),
              logistic(ill),
              logistic(classes),
              logistic(text, text_ridge),
              logistic(long_text, text_ridge),
              fit("logistic-lasso", text, {.l1 = text_ridge, .tolerance = tolerance}),
              fit("logistic-statistics", plain, {}),
              fit("gaussian-statistics", with(Response::numbers, plain), {}),
              fit("poisson", table, {.family = poisson, .statistics = false}),
              fit("poisson-statistics", table, {.family = poisson}),
              fit("tweedie", with(Response::amounts, table),
                  {.family = tweedie, .l2 = ridge, .tolerance = tolerance}),
              fit("gaussian-path", with(Response::numbers, tall_path), path),
              fit("gaussian-path", with(Response::numbers, wide_path), path),
              fit("logistic-path", tall_path, path),
              fit("logistic-path", wide_path, path),
          },
      .batches = {logistic(tall), logistic(plain), logistic(from_host(plain)), logistic(classes),
                  logistic(text, text_ridge), fit("poisson", table, {.family = poisson, .l2 = ridge})},
      .single_rows = {logistic(small), logistic(tall), logistic(classes)},
  };
}

LinearCases<svm::Options> svm_cases() {
  const auto rbf = named("rbf", curved, svm::Options{.kernel = svm::Kernel::rbf});
  return {
      .fits =
          {
              squared_hinge(tall),
              hinge(tall),
              glmrgame_hinge(glmrgame("glmrgame", 2)),
              glmrgame_hinge(glmrgame("glmrgame-overlapping", 0.1)),
              rbf,
              squared_hinge(small),
              hinge(small),
              hinge(tiny),
              hinge(wide),
              hinge(by_column),
              squared_hinge(ill),
              hinge(ill),
              squared_hinge(classes),
              squared_hinge(text, text_ridge),
              hinge(text, text_ridge),
              hinge(long_text, text_ridge),
          },
      .batches = {squared_hinge(plain), rbf},
      .single_rows = {squared_hinge(small), rbf},
  };
}

}  // namespace lockstep::bench
