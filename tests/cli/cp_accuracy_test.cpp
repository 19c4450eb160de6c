// CP decomposition of public tensors, against other programs' results and a closed form.
#include <array>
#include <cmath>
#include <map>

#include "tool.hpp"

namespace lockstep::test {
namespace {

class CpAccuracy : public OnEachDevice {
 protected:
  /// Fits the file, linked as "tensor", and returns the model's scores on it.
  std::string fit(const std::string& name, const std::string& options, const std::string& scoring = "") {
    std::filesystem::remove(folder / "tensor");
    std::filesystem::create_symlink(data / "tensors" / name, folder / "tensor");
    const std::string device = " --device " + GetParam();
    output("fit cp tensor --out model " + options + device);
    std::string scores = output("evaluate model tensor " + scoring + device);
    std::cout << name << " " << options << device << ": " << scores;
    return scores;
  }
};

TEST_P(CpAccuracy, AminoHasThreeComponents) {
  const std::string scores = fit("amino.npy", "--rank 3", "--core-consistency");
  EXPECT_NEAR(json_number(scores, "/relative_error"), 0.0250485, 5e-8);
  EXPECT_GT(json_number(scores, "/core_consistency"), 99);
}

TEST_P(CpAccuracy, Covid19ReachesTheBestKnownErrorInFiveStarts) {
  const double error = json_number(fit("COVID19_data.npy", "--rank 4 --restarts 5"), "/relative_error");
  EXPECT_LE(error, 0.434653);
}

TEST_P(CpAccuracy, Il2IsFittedAroundItsMissingCells) {
  // TensorLy's masked fit reaches 0.236339 in 1,500 sweeps. Two components diverge, so the error creeps on.
  const std::string scores = fit("IL2_Response_Tensor.npy", "--rank 3 --restarts 4");
  EXPECT_THAT(json_number(scores, "/relative_error"),
              testing::AllOf(testing::Le(0.236339), testing::Gt(0.236)));
  EXPECT_EQ(json_number(output("inspect model"), "/report/rows"), 13 * 4 * 12 * 8 - 192);
}

/// The best Poisson model of rank 1 is independence: the product of the margins, over the total squared.
double loss_under_independence(const std::string& counts) {
  std::array<std::map<std::string, double>, 3> margins;
  double total = 0;
  for (const std::string& line : split(counts, '\n')) {
    const std::vector<std::string> words = split(line, ' ');
    const double count = std::stod(words.at(3));
    for (std::size_t mode = 0; mode < margins.size(); ++mode) margins[mode][words[mode]] += count;
    total += count;
  }
  double loss = total + 2 * total * std::log(total);
  for (const auto& margin : margins) {
    for (const auto& [index, count] : margin) loss -= count * std::log(count);
  }
  return loss;
}

TEST_P(CpAccuracy, FlightCountsFitUnderThePoissonLoss) {
  const std::string name = "flights_origin_dest_carrier.tns";
  const double independent = loss_under_independence(content_of(data / "tensors" / name));
  EXPECT_NEAR(json_number(fit(name, "--rank 1 --loss poisson"), "/loss"), independent, 1e-5 * independent);
  // The median of five random starts of 200 multiplicative updates each, computed in numpy.
  EXPECT_LT(json_number(fit(name, "--rank 10 --loss poisson --restarts 3"), "/loss"), -52'977);
}

INSTANTIATE_TEST_SUITE_P(RealData, CpAccuracy, testing::Values("cpu", "cuda"),
                         [](const auto& device) { return device.param; });

}  // namespace
}  // namespace lockstep::test
