// GLMs and SVMs of public data with default settings, against certified values, statsmodels and LIBSVM.
#include <algorithm>
#include <cmath>

#include "tool.hpp"

namespace lockstep::test {
namespace {

struct Known {
  std::string term;
  double coefficient;
  double standard_error;
};

class LinearAccuracy : public OnEachDevice {
 protected:
  /// Fits the file, linked as "data", and returns the model's description.
  std::string fit(const std::string& family, const std::string& name, const std::string& options) {
    std::filesystem::create_symlink(data / name, folder / "data");
    on_device("fit " + family + " data --out model " + options);
    return output("inspect model");
  }

  std::string on_device(const std::string& command) { return output(command + " --device " + GetParam()); }

  static void expect_estimates(const std::string& model, const std::vector<Known>& estimates, double share) {
    for (const auto& [term, coefficient, error] : estimates) {
      EXPECT_NEAR(json_number(model, "/coefficients/" + term), coefficient, share * std::abs(coefficient))
          << term;
      EXPECT_NEAR(json_number(model, "/standard_errors/" + term), error, share * error) << term;
    }
  }
};

TEST_P(LinearAccuracy, LongleyHasNineOfTheCertifiedDigits) {
  const std::string model = fit("glm", "glm/longley.csv", "--target TOTEMP --ignore Obs");
  expect_estimates(model,
                   {{"intercept", -3482258.63459582, 890420.383607373},
                    {"GNPDEFL", 15.0618722713733, 84.9149257747669},
                    {"GNP", -0.358191792925910e-1, 0.334910077722432e-1},
                    {"UNEMP", -2.02022980381683, 0.488399681651699},
                    {"ARMED", -1.03322686717359, 0.214274163161675},
                    {"POP", -0.511041056535807e-1, 0.226073200069370},
                    {"YEAR", 1829.15146461355, 455.478499142212}},
                   1e-9);
  EXPECT_NEAR(json_number(model, "/deviance") / 836424.055505915, 1, 1e-9);
}

// These two have the values of statsmodels 0.15's GLM, fitted to a tolerance of 1e-13.
TEST_P(LinearAccuracy, DoctorVisitsAreAsInStatsmodels) {
  const std::string model = fit("glm", "glm/randhie.csv", "--target mdvis --family poisson");
  expect_estimates(model,
                   {{"intercept", 0.7003528786, 0.011162667126},
                    {"lncoins", -0.052535115354, 0.0028839891979},
                    {"idp", -0.24708679413, 0.010617251896},
                    {"lpi", 0.035290201696, 0.0018283368441},
                    {"fmde", -0.034577506718, 0.0016128485258},
                    {"physlm", 0.27171397882, 0.012239138438},
                    {"disea", 0.033941474482, 0.00056476497444},
                    {"hlthg", -0.012635034402, 0.0092506112262},
                    {"hlthf", 0.054056329894, 0.015309870675},
                    {"hlthp", 0.20611511844, 0.026279282718}},
                   1e-6);
  EXPECT_NEAR(json_number(model, "/deviance"), 83934.23786047, 1e-6);
  EXPECT_NEAR(json_number(on_device("evaluate model data"), "/deviance"), 83934.23786047, 1e-6);
}

TEST_P(LinearAccuracy, CompleteHomeEquityLoansAreAsInStatsmodels) {
  const std::string model = fit("glm", "hmeq/hmeq.csv", "--target BAD --missing drop");
  expect_estimates(model,
                   {{"intercept", -4.9951442291, 0.47787293596},
                    {"LOAN", -1.7810585666e-05, 8.1207420552e-06},
                    {"MORTDUE", -3.922932102e-06, 3.4733052886e-06},
                    {"VALUE", 4.3465162108e-06, 2.9950305937e-06},
                    {"YOJ", -0.010483616303, 0.010096166314},
                    {"DEROG", 0.71897622119, 0.10294284949},
                    {"DELINQ", 0.74994858133, 0.06997318682},
                    {"CLAGE", -0.0054133043485, 0.0010684190326},
                    {"NINQ", 0.12324815017, 0.038103886585},
                    {"CLNO", -0.017814445359, 0.0080994258493},
                    {"DEBTINC", 0.10187481183, 0.010477156417},
                    {"REASON=HomeImp", -0.11134679253, 0.16008498463},
                    {"JOB=Office", -0.62729596859, 0.26749268956},
                    {"JOB=Other", -0.068771363854, 0.20801543581},
                    {"JOB=ProfExe", -0.12174455098, 0.24140932576},
                    {"JOB=Sales", 1.2458335857, 0.44186264792},
                    {"JOB=Self", 0.66457957484, 0.40789101442}},
                   1e-6);
  EXPECT_NEAR(json_number(on_device("evaluate model data"), "/deviance"), 1552.06822954, 1e-6);
  const std::vector<std::string> lines = split(on_device("predict model data"), '\n');
  ASSERT_EQ(lines.size(), 1 + 5960);
  EXPECT_EQ(lines[0], "prediction,p_0,p_1");
  EXPECT_EQ(std::ranges::count(lines, ",,"), 5960 - 3364);
}

TEST_P(LinearAccuracy, HeartDiseaseHasTheKnownOptimum) {
  const std::string model = fit("svm", "classic/heart_scale", "");
  EXPECT_NEAR(json_number(model, "/objective"), 92.4734, 5e-5);
  EXPECT_LE(json_number(model, "/duality_gap"), 1e-6);
  EXPECT_DOUBLE_EQ(json_number(on_device("evaluate model data"), "/accuracy"), 229.0 / 270);
}

TEST_P(LinearAccuracy, HeartDiseaseUnderAKernelHasLibsvmsOptimum) {
  // The primal objective of scikit-learn 1.9's SVC, at a tolerance of 1e-10.
  const std::string model = fit("svm", "classic/heart_scale", "--kernel rbf --gamma 0.1 --tolerance 1e-6");
  EXPECT_NEAR(json_number(model, "/objective"), 98.17731, 1e-4);
  EXPECT_DOUBLE_EQ(json_number(on_device("evaluate model data"), "/accuracy"), 235.0 / 270);
}

INSTANTIATE_TEST_SUITE_P(RealData, LinearAccuracy, testing::Values("cpu", "cuda"),
                         [](const auto& device) { return device.param; });

}  // namespace
}  // namespace lockstep::test
