#include <cmath>
#include <cstring>

#include "tool.hpp"

namespace lockstep::test {
namespace {

using testing::DoubleNear, testing::Pointwise;

/// x.npy is 2 x 3 x 2 and of rank 1: 105 times the unit columns (3, 4) / 5, (2, 3, 6) / 7 and (4, 3) / 5.
class CpTool : public Tool {
 protected:
  CpTool() { write("x.npy", npy_array("f8", "2, 3, 2", x)); }

  double error_of(const std::string& arguments) {
    return json_number(output("evaluate " + arguments), "/relative_error");
  }

  static auto close_to(const std::vector<double>& values) { return Pointwise(DoubleNear(1e-3), values); }

  const std::vector<double> x{14.4, 10.8, 21.6, 16.2, 43.2, 32.4, 19.2, 14.4, 28.8, 21.6, 57.6, 43.2};
  const std::vector<double> x_fortran{14.4, 19.2, 21.6, 28.8, 43.2, 57.6, 10.8, 14.4, 16.2, 21.6, 32.4, 43.2};
};

TEST_F(CpTool, FitsEvaluatesPredictsAndInspects) {
  const Outcome fitted = run("fit cp x.npy --rank 1 --out model");
  EXPECT_EQ(fitted.status, 0);
  EXPECT_EQ(fitted.out, "");
  EXPECT_THAT(fitted.err, mentions("rank 1 of a 2 x 3 x 2 tensor, from 12 entries", "converged"));
  EXPECT_LT(error_of("model x.npy"), 1e-7);
  EXPECT_LT(json_number(output("inspect model"), "/relative_error"), 1e-7);

  std::vector<double> doubled = x;
  for (double& value : doubled) value *= 2;
  write("doubled.npy", npy_array("f8", "2, 3, 2", doubled));
  const std::string scores = output("evaluate model doubled.npy");
  EXPECT_NEAR(json_number(scores, "/relative_error"), 0.5, 1e-9);
  EXPECT_NEAR(json_number(scores, "/loss"), 105 * 105, 1e-6);
  EXPECT_THAT(scores, testing::Not(mentions("core_consistency")));
  EXPECT_NEAR(json_number(output("evaluate --core-consistency model x.npy"), "/core_consistency"), 100, 1e-6);

  write("at.txt", "2 3 1\n1 1 2\n");
  EXPECT_THAT(numbers(output("predict model at.txt"), "prediction"), close_to({57.6, 10.8}));
}

TEST_F(CpTool, EveryFormOfATensorIsTheSameTensor) {
  write("fortran.npy", npy_array("f8", "2, 3, 2", x_fortran, true));
  write("float.npy", npy_array("f4", "2, 3, 2", std::vector<float>(x.begin(), x.end())));
  std::ostringstream text;
  for (int i = 0; i < 12; ++i)
    text << i / 6 + 1 << ' ' << i / 2 % 3 + 1 << ' ' << i % 2 + 1 << ' ' << x[i] << '\n';
  write("x.tns", text.str());
  for (const std::string data : {"fortran.npy", "float.npy", "x.tns"}) {
    output("fit cp " + data + " --rank 1 --out model");
    EXPECT_LT(error_of("model x.npy"), 1e-5) << data;
  }
}

TEST_F(CpTool, ASparseFileTakesTheModelsShape) {
  output("fit cp x.npy --rank 1 --out model");
  write("corner.tns", "1 1 1 14.4\n");
  EXPECT_NEAR(json_number(output("evaluate model corner.tns"), "/loss"), 105 * 105 - 14.4 * 14.4, 1e-6);
}

TEST_F(CpTool, AMaskInEitherOrderHidesItsEntries) {
  std::vector<double> spoiled = x;
  spoiled[1] = 1e30;
  write("spoiled.npy", npy_array("f8", "2, 3, 2", spoiled));
  write("mask.npy", npy_array<char>("b1", "2, 3, 2", {1, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}));
  write("fortran.npy", npy_array<char>("b1", "2, 3, 2", {1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1}, true));
  write("hidden.txt", "1 1 2\n");
  for (const std::string mask : {"mask.npy", "fortran.npy"}) {
    output("fit cp spoiled.npy --rank 1 --out model --mask " + mask);
    EXPECT_THAT(numbers(output("predict model hidden.txt"), "prediction"), close_to({10.8})) << mask;
    EXPECT_LT(error_of("model spoiled.npy --mask " + mask), 1e-5) << mask;
  }
}

TEST_F(CpTool, ABooleanOptionMayStandAloneOrTakeAValue) {
  output("fit cp --nonnegative x.npy --line-search false --rank 1 --out model");
  EXPECT_THAT(output("inspect model"), mentions("\"nonnegative\": true", "\"line_search\": false"));
  output("fit cp x.npy --from model --nonnegative=false --out flipped --line-search");
  EXPECT_THAT(output("inspect flipped"), mentions("\"nonnegative\": false", "\"line_search\": true"));
  EXPECT_THAT(refusal("fit cp x.npy --nonnegative=maybe --out other"), mentions("--nonnegative", "maybe"));
}

TEST_F(CpTool, StartsFromASavedModel) {
  output("fit cp x.npy --rank 1 --out first");
  write("ones.npy", npy_array("f8", "2, 3, 2", std::vector<double>(12, 1)));
  output("fit cp ones.npy --from first --max-sweeps 0 --out same");
  EXPECT_LT(error_of("same x.npy"), 1e-7);
  output("fit cp ones.npy --from first --out moved");
  EXPECT_LT(error_of("moved ones.npy"), 1e-7);
}

TEST_F(CpTool, ExportsTheWeightsAndFactors) {
  output("fit cp x.npy --rank 1 --out model");
  output("export model --out cp.csv");
  EXPECT_THAT(numbers(file("cp.weights.csv"), "weight"), close_to({105}));
  EXPECT_THAT(numbers(file("cp.factor_0.csv"), "component_0"), close_to({0.6, 0.8}));
  EXPECT_THAT(numbers(file("cp.factor_1.csv"), "component_0"), close_to({2.0 / 7, 3.0 / 7, 6.0 / 7}));
  EXPECT_THAT(numbers(file("cp.factor_2.csv"), "component_0"), close_to({0.8, 0.6}));
}

TEST_F(CpTool, ExportsTheSameNumbersInEachForm) {
  write("two.tns", "1 1 1 5\n2 3 2 2\n2 2 2 1\n");
  output("fit cp two.tns --rank 2 --out model");
  for (const std::string out : {"cp.csv", "cp.npy", "arrays"}) output("export model --out " + out);

  const std::string npy = file("arrays/factor_1.npy");
  EXPECT_EQ(npy, file("cp.factor_1.npy"));
  ASSERT_EQ(npy.size(), 128 + 6 * sizeof(double));
  EXPECT_THAT(npy, testing::StartsWith(std::string("\x93NUMPY\x01\0\x76\0", 10) +
                                       "{'descr': '<f8', 'fortran_order': False, 'shape': (3,2,)}"));
  std::vector<double> values(6);
  std::memcpy(values.data(), &npy[128], 6 * sizeof(double));
  EXPECT_EQ(values, numbers(file("cp.factor_1.csv"), "component_0,component_1"));
  EXPECT_THAT(file("arrays/weights.npy"), mentions("'shape': (2,)"));
}

TEST_F(CpTool, ExportNeverReplacesItsInput) {
  output("fit cp x.npy --rank 1 --out cp.factor_2.npy");
  EXPECT_THAT(refusal("export cp.factor_2.npy --out cp.npy"), mentions("overwrite the input"));
  EXPECT_THAT(refusal("export cp.factor_2.npy --out absent/cp.csv"), mentions("absent", "No such file"));
  output(fit_late + "--rounds 1 --out trees");
  EXPECT_THAT(refusal("export cp.factor_2.npy --out trees"), mentions("must be a folder"));
  EXPECT_THAT(refusal("export trees --out arrays"), mentions("gbdt", "nothing to export"));
}

TEST_F(CpTool, NamesTheCauseOfBadInput) {
  write("short.npy", npy_array<char>("b1", "2, 1", {1, 1}));
  write("counts.tns", "1 1 1 2\n2 2 2 -1\n");
  std::vector<double> infinite = x;
  infinite[3] = INFINITY;
  write("infinite.npy", npy_array("f8", "2, 3, 2", infinite));
  const std::string fit = "fit cp --out model ";
  EXPECT_THAT(refusal(fit + "x.npy --rank 0"), mentions("--rank", "from 1"));
  EXPECT_THAT(refusal(fit + "infinite.npy"), mentions("inf"));
  EXPECT_THAT(refusal(fit + "counts.tns --loss poisson"), mentions("-1"));
  EXPECT_THAT(refusal(fit + "train.csv"), mentions("train.csv", "line 1"));
  EXPECT_THAT(refusal(fit + "x.npy --target 0"), mentions("no flag --target"));
  EXPECT_THAT(refusal(fit + "x.npy --mask short.npy"), mentions("2 x 1", "2 x 3 x 2"));
  EXPECT_THAT(refusal(fit + "infinite.npy --mask x.npy"), mentions("x.npy holds 14.4"));
  EXPECT_THAT(refusal(fit + "counts.tns --mask short.npy"), mentions("--mask", "sparse"));
  EXPECT_THAT(refusal("fit cp x.npy --mask short.npy --out short.npy"), mentions("overwrite the input"));
}

TEST_F(CpTool, RefusesFlagsAndModelsOfAnotherFamily) {
  output("fit cp x.npy --rank 1 --out model");
  output(fit_late + "--rounds 1 --out trees");
  EXPECT_THAT(refusal("predict model x.npy --keep 0"), mentions("--keep", "cp model"));
  EXPECT_THAT(refusal("evaluate model x.npy --header no"), mentions("--header", "cp model"));
  EXPECT_THAT(refusal("evaluate trees train.csv --core-consistency"), mentions("--core-consistency", "gbdt"));
  EXPECT_THAT(refusal("fit cp x.npy --from trees --out other"), mentions("trees", "gbdt"));
}

}  // namespace
}  // namespace lockstep::test
