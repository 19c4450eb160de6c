// Gaussian mixtures of public data, against known optima and scikit-learn.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "tool.hpp"

namespace lockstep::test {
namespace {

using testing::DoubleNear;

class GmmAccuracy : public OnEachDevice {
 protected:
  /// Fits the file, linked as "data", and returns the model's description.
  std::string fit(const std::string& name, const std::string& options) {
    std::filesystem::create_symlink(data / name, folder / "data");
    on_device("fit gmm data --out model " + options);
    return output("inspect model");
  }

  std::string on_device(const std::string& command) { return output(command + " --device " + GetParam()); }
};

TEST_P(GmmAccuracy, OldFaithfulHasTheKnownOptimum) {
  const std::string flags = "--columns eruptions,waiting --components 2";
  EXPECT_NEAR(272 * json_number(fit("classic/faithful.csv", flags), "/log_likelihood"), -1130.26396, 1e-5);
  // The likelihood is flat at its top, so five digits of the weights take more than the default tolerance.
  on_device("fit gmm data --out model --tolerance 1e-9 " + flags);
  const std::string model = output("inspect model");
  const std::vector<double> weights{json_number(model, "/weights/0"), json_number(model, "/weights/1")};
  EXPECT_THAT(weights, testing::UnorderedElementsAre(DoubleNear(0.35587, 1e-5), DoubleNear(0.64413, 1e-5)));
  EXPECT_NEAR(272 * json_number(model, "/log_likelihood"), -1130.26396, 1e-5);
  EXPECT_NEAR(272 * json_number(on_device("evaluate model data"), "/log_likelihood"), -1130.26396, 1e-5);
}

TEST_P(GmmAccuracy, HomeEquityColumnsAreFittedAroundTheirMissingCells) {
  const std::string model = fit("hmeq/hmeq.csv",
                                "--columns VALUE,CLAGE --per-column --method variational --components 10 "
                                "--concentration 1 --max-iterations 30 --covariance diagonal --merge false");
  EXPECT_EQ(json_number(model, "/columns/0/total_weight"), 5848);
  EXPECT_EQ(json_number(model, "/columns/1/total_weight"), 5652);
  // scikit-learn 1.9's BayesianGaussianMixture, with the same settings, on each column's present cells.
  const double value = json_number(model, "/columns/0/log_likelihood");
  const double age = json_number(model, "/columns/1/log_likelihood");
  EXPECT_NEAR(value, -12.1143, 0.01);
  EXPECT_NEAR(age, -5.7693, 0.01);
  EXPECT_NEAR(json_number(on_device("evaluate model data"), "/log_likelihood"), value + age, 1e-9);

  const std::vector<std::string> lines = split(on_device("predict model data"), '\n');
  ASSERT_EQ(lines.size(), 1 + 5960);
  EXPECT_EQ(lines[0], "cluster_VALUE,p_VALUE,cluster_CLAGE,p_CLAGE");
  EXPECT_EQ(std::ranges::count_if(lines, [](const auto& line) { return line.starts_with(",,"); }),
            5960 - 5848);
  EXPECT_EQ(std::ranges::count_if(lines, [](const auto& line) { return line.ends_with(",,"); }), 5960 - 5652);
}

TEST_P(GmmAccuracy, TheLikelihoodNeverFallsWhereCountsCollapse) {
  const std::string model =
      fit("hmeq/hmeq.csv", "--ignore REASON,JOB --components 8 --max-iterations 300 --tolerance 0");
  EXPECT_THAT(model, testing::HasSubstr("the variance floor holds up"));
  const auto history =
      nlohmann::json::parse(model).at("report").at("history").at("log_likelihood").get<std::vector<double>>();
  ASSERT_EQ(history.size(), 300);
  for (std::size_t i = 1; i < history.size(); ++i)
    ASSERT_GT(history[i], history[i - 1] - 1e-7) << "iteration " << i;
}

INSTANTIATE_TEST_SUITE_P(RealData, GmmAccuracy, testing::Values("cpu", "cuda"),
                         [](const auto& device) { return device.param; });

}  // namespace
}  // namespace lockstep::test
