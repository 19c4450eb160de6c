// Default boosting against LightGBM 4.7 and XGBoost 3.4 on public data, with every fifth row held out.
#include "tool.hpp"

namespace lockstep::test {
namespace {

struct Case {
  std::string name;
  std::string file;
  bool has_header;
  std::string target;
  std::string metric;
  double better_peer;
};

void PrintTo(const Case& data, std::ostream* out) { *out << data.name; }

class Accuracy : public WithRealData<Tool>, public testing::WithParamInterface<Case> {
 protected:
  void hold_out_fifth() {
    const std::vector<std::string> lines = split(content_of(data / GetParam().file), '\n');
    const std::size_t first = GetParam().has_header ? 1 : 0;
    std::string train = GetParam().has_header ? lines.front() + "\n" : "";
    std::string test = train;
    for (std::size_t i = first; i < lines.size(); ++i)
      ((i - first) % 5 == 4 ? test : train) += lines[i] + "\n";
    write("train", train);
    write("test", test);
  }

  /// Saves the model under the device's name.
  void fit(const std::string& device) {
    output("fit gbdt train --rounds 100 --max-leaves 31 --learning-rate 0.1 --target " + GetParam().target +
           " --device " + device + " --out " + device);
  }

  void expect_level_with_peers(const std::string& device) {
    const Case& expected = GetParam();
    const double score =
        json_number(output("evaluate " + device + " test --device " + device), "/" + expected.metric);
    std::cout << expected.name << " on " << device << ": " << expected.metric << " " << score << "\n";
    if (expected.metric == "auc") {
      EXPECT_GE(score, expected.better_peer - 0.003);
    } else {
      EXPECT_LE(score, expected.better_peer * 1.02);
    }
  }
};

TEST_P(Accuracy, OnCpu) {
  hold_out_fifth();
  fit("cpu");
  expect_level_with_peers("cpu");
}

TEST_P(Accuracy, OnCudaWithTheSameBytes) {
  require_cuda();
  if (IsSkipped() || HasFailure()) return;
  hold_out_fifth();
  fit("cuda");
  expect_level_with_peers("cuda");
  fit("cpu");
  EXPECT_TRUE(file("cuda") == file("cpu"));
}

INSTANTIATE_TEST_SUITE_P(
    RealData, Accuracy,
    testing::Values(Case{"hmeq", "hmeq/hmeq.csv", true, "BAD", "auc", 0.9681},
                    Case{"airline", "airline/flight_delays_train.csv", true, "dep_delayed_15min", "auc",
                         0.7296},
                    Case{"adult", "adult/adult.csv", true, "income", "auc", 0.9284},
                    Case{"higgs", "higgs/binary.train", false, "0", "auc", 0.7678},
                    Case{"letter", "classic/letter-recognition.data", false, "0", "logloss", 0.1256},
                    Case{"california", "california/housing.csv", true, "median_house_value", "rmse", 48'119}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace lockstep::test
