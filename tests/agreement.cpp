// Prints how far each family's results on each backend are from the baseline CPU's, beside the tolerance.
#include <algorithm>
#include <cstdio>

#include "support/cp_samples.hpp"
#include "support/gan_samples.hpp"
#include "support/gmm_fits.hpp"
#include "support/gru_samples.hpp"
#include "support/linear_fits.hpp"
#include "support/scenarios.hpp"

namespace lockstep {
namespace {

/// What one backend makes of the fits that are compared.
struct Outcomes {
  explicit Outcomes(const std::string& device) {
    Context context(device);
    for (const test::Scenario& scenario : test::scenarios()) {
      const gbdt::Model model = scenario.fit(context);
      forests.push_back(to_bytes(model));
      predictions.push_back(gbdt::predict(context, model, scenario.view(scenario.generate(3)).x));
    }
    cp_in_double = test::long_cp_fit<double>(context);
    cp_in_float = test::long_cp_fit<float>(context);
    gmm_in_double = test::gmm_fits<double>(context);
    gmm_in_float = test::gmm_fits<float>(context);
    glms = test::glm_fits(context);
    svms = test::linear_svm_fits(context);
    for (const test::GruTolerance& tolerance : test::gru_tolerances(context))
      grus.emplace_back(tolerance, test::gru_fits(context, tolerance.precision));
    gan_in_double = test::early_gan_change(context, Precision::float64);
    gan_in_float = test::early_gan_change(context, Precision::float32);
  }

  std::vector<std::vector<std::byte>> forests;
  std::vector<Matrix<double>> predictions;
  cp::Model cp_in_double;
  cp::Model cp_in_float;
  std::vector<test::GmmFit> gmm_in_double;
  std::vector<test::GmmFit> gmm_in_float;
  std::vector<test::LinearFit<glm::Model>> glms;
  std::vector<test::LinearFit<svm::Model>> svms;
  std::vector<std::pair<test::GruTolerance, std::vector<test::GruFit>>> grus;
  std::vector<double> gan_in_double;
  std::vector<double> gan_in_float;
};

/// Prints the device's rows, and returns whether all are within their tolerances.
bool compare(const std::string& device, const Outcomes& expected) {
  const Outcomes found(device);
  bool agree = true;
  const auto row = [&](const char* family, const std::string& what, double difference, double tolerance) {
    std::printf("%-13s %-7s %-30s %-11.3g %g\n", device.c_str(), family, what.c_str(), difference, tolerance);
    agree &= difference <= tolerance;
  };
  int differing = 0;
  double largest = 0;
  for (std::size_t i = 0; i < found.forests.size(); ++i) {
    differing += found.forests[i] != expected.forests[i] ? 1 : 0;
    largest = std::max(
        largest, test::largest_difference(found.predictions[i].values(), expected.predictions[i].values()));
  }
  row("gbdt", "models that differ, of " + std::to_string(found.forests.size()), differing, 0);
  row("gbdt", "predictions", largest, 0);
  row("cp", "model, in double", test::largest_difference(found.cp_in_double, expected.cp_in_double),
      test::cp_model_tolerance_in_double);
  row("cp", "relative error, in float",
      std::abs(found.cp_in_float.relative_error - expected.cp_in_float.relative_error),
      test::cp_error_tolerance_in_float);
  const auto gmm_rows = [&](const std::string& precision, const auto fits, double model_tolerance,
                            double likelihood_tolerance) {
    double in_model = 0;
    double in_likelihood = 0;
    for (std::size_t i = 0; i < (found.*fits).size(); ++i) {
      const gmm::Model& a = (found.*fits)[i].model;
      const gmm::Model& b = (expected.*fits)[i].model;
      in_model = std::max(in_model, test::largest_difference(a, b));
      in_likelihood =
          std::max(in_likelihood, test::largest_difference({&a.log_likelihood, 1}, {&b.log_likelihood, 1}));
    }
    row("gmm", "model, in " + precision, in_model, model_tolerance);
    row("gmm", "log-likelihood, in " + precision, in_likelihood, likelihood_tolerance);
  };
  gmm_rows("double", &Outcomes::gmm_in_double, test::gmm_model_tolerance_in_double,
           test::gmm_likelihood_tolerance_in_double);
  gmm_rows("float", &Outcomes::gmm_in_float, test::gmm_model_tolerance_in_float,
           test::gmm_likelihood_tolerance_in_float);
  const auto linear_rows = [&](const char* family, const auto fits, const auto& measures) {
    for (const auto& measure : measures) {
      double difference = 0;
      for (std::size_t i = 0; i < (found.*fits).size(); ++i)
        difference =
            std::max(difference, measure.difference((found.*fits)[i].model, (expected.*fits)[i].model));
      row(family, measure.name, difference, measure.tolerance);
    }
  };
  linear_rows("glm", &Outcomes::glms, test::glm_measures);
  linear_rows("svm", &Outcomes::svms, test::linear_svm_measures);
  for (std::size_t k = 0; k < found.grus.size(); ++k) {
    const auto& [tolerance, fits] = found.grus[k];
    double difference = 0;
    for (std::size_t i = 0; i < fits.size(); ++i)
      difference =
          std::max(difference, test::error_in_norm(fits[i].change, expected.grus[k].second[i].change));
    row("gru", std::string("change of weights, ") + tolerance.name, difference, tolerance.of_fit);
  }
  row("gan", "change of weights, float64", test::error_in_norm(found.gan_in_double, expected.gan_in_double),
      test::gan_tolerance_in_double);
  row("gan", "change of weights, float32", test::error_in_norm(found.gan_in_float, expected.gan_in_float),
      test::gan_tolerance_in_float);
  return agree;
}

bool all_devices_agree() {
  std::vector<DeviceInfo> all = devices();
  const auto last_cpu = std::find_if(all.rbegin(), all.rend(), [](const DeviceInfo& device) {
    return device.available && device.name.starts_with("cpu");
  });
  const std::string reference = last_cpu != all.rend() ? last_cpu->name : "cpu";
  const Outcomes expected(reference);
  std::printf("Against %s:\n%-13s %-7s %-30s %-11s %s\n", reference.c_str(), "device", "family", "compared",
              "difference", "tolerance");
  bool agree = true;
  for (const DeviceInfo& device : all) {
    if (!device.available) std::printf("%-13s not run: %s\n", device.name.c_str(), device.detail.c_str());
    if (device.available && device.name != reference) agree &= compare(device.name, expected);
  }
  return agree;
}

}  // namespace
}  // namespace lockstep

int main() try { return lockstep::all_devices_agree() ? 0 : 1; } catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
