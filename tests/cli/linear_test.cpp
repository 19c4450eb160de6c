// GLMs and SVMs through the tool, on files so small that their answers are known in closed form.
#include <cmath>

#include "tool.hpp"

namespace lockstep::test {
namespace {

using testing::DoubleNear, testing::ElementsAre, testing::Pointwise, testing::StartsWith;

auto close_to(const std::vector<double>& values) { return Pointwise(DoubleNear(1e-6), values); }

/// The numbers of the CSV line that begins with `start`.
std::vector<double> numbers_after(const std::string& csv, const std::string& start) {
  for (const std::string& line : split(csv, '\n')) {
    if (line.starts_with(start)) return numbers("line\n" + line.substr(start.size()), "line");
  }
  ADD_FAILURE() << "no line begins with " << start << " in\n" << csv;
  return {};
}

class GlmTool : public Tool {
 protected:
  GlmTool() {
    // y = 1 + 2 x, and residuals of 1 in size.
    write("line.csv", "id,x,y\na,-1,-2\nb,-1,0\nc,1,2\nd,1,4\n");
    // The north has 6 claims in 3 years, and the south 10 in 2.
    const std::string two = "0.6931471805599453";
    write("claims.csv", "area,log_years,claims\nnorth,0,1\nnorth," + two + ",5\nsouth,0,4\nsouth,0,6\n");
    write("pets.csv",
          "home,pet\nflat,cat\nflat,cat\nflat,dog\nflat,eel\nfarm,cat\nfarm,dog\nfarm,dog\nfarm,dog\nfarm,"
          "eel\n");
  }

  double coefficient(const std::string& model, const std::string& term) {
    return json_number(output("inspect " + model), "/coefficients/" + term);
  }

  const std::string fit_line = "fit glm line.csv --target y --ignore id ";
  const std::string fit_claims = "fit glm claims.csv --target claims --family poisson --offset log_years ";
};

TEST_F(GlmTool, PrintsItsTableAfterAnUnpenalisedFitAndOnRequest) {
  const Outcome fit = run(fit_line + "--out model");
  EXPECT_THAT(fit.out, mentions("intercept", "0.707"));
  EXPECT_THAT(fit.err, mentions("regression on column 'y'", "gaussian, deviance 4", "converged"));
  EXPECT_EQ(output("inspect model --summary"), fit.out);
  const std::string model = output("inspect model");
  EXPECT_NEAR(json_number(model, "/coefficients/x"), 2, 1e-9);
  EXPECT_NEAR(json_number(model, "/standard_errors/intercept"), std::sqrt(0.5), 1e-9);
  EXPECT_NEAR(json_number(model, "/deviance"), 4, 1e-9);

  EXPECT_EQ(output(fit_line + "--statistics false --out model"), "");
  EXPECT_EQ(output(fit_line + "--l2 1 --out model"), "");
  EXPECT_NEAR(coefficient("model", "x"), 1, 1e-7);
  EXPECT_THAT(output("inspect model --summary"), mentions("intercept"));
}

TEST_F(GlmTool, PredictsAndScoresNumbers) {
  output(fit_line + "--out model");
  write("new.csv", "x,id\n10,7\n-3,8\n");
  EXPECT_THAT(numbers(output("predict model new.csv --keep id"), "id,prediction"), close_to({7, 21, 8, -5}));
  EXPECT_NEAR(json_number(output("evaluate model line.csv"), "/rmse"), 1, 1e-9);
}

TEST_F(GlmTool, PredictsEachClass) {
  output("fit glm pets.csv --target pet --out model");
  write("new.csv", "home\nflat\nfarm\n");
  const std::string csv = output("predict model new.csv --header yes --margins");
  EXPECT_THAT(csv, StartsWith("prediction,p_cat,p_dog,p_eel,margin_cat,margin_dog,margin_eel\ncat,"));
  EXPECT_THAT(numbers_after(csv, "cat,"), close_to({0.5, 0.25, 0.25, 0, std::log(0.5), std::log(0.5)}));
  EXPECT_THAT(numbers_after(csv, "dog,"), close_to({0.2, 0.6, 0.2, 0, std::log(3), 0}));
  output("export model --out estimates.csv");
  EXPECT_THAT(file("estimates.csv"), StartsWith("term,label,coefficient,"));
  EXPECT_NEAR(numbers_after(file("estimates.csv"), "home=flat,dog,").at(0), -std::log(6), 1e-6);
}

TEST_F(GlmTool, FindsItsOffsetsInEveryFile) {
  write("valid.csv", "claims,log_years,area\n2,0,north\n10,0.6931471805599453,south\n");
  const Outcome fit = run(fit_claims + "--columns area --valid valid.csv --out model");
  EXPECT_THAT(fit.err, mentions("1 input (1 categorical)", "valid.csv: deviance"));
  EXPECT_NEAR(coefficient("model", "area=south"), std::log(2.5), 1e-7);
  EXPECT_THAT(numbers(output("predict model valid.csv --margins"), "prediction,margin"),
              close_to({2, std::log(2), 10, std::log(10)}));
  EXPECT_NEAR(json_number(output("evaluate model valid.csv"), "/deviance"), 0, 1e-9);

  write("other.csv", "area,shift\nsouth,1\n");
  EXPECT_THAT(numbers(output("predict model other.csv --offset shift"), "prediction"),
              close_to({5 * std::exp(1)}));
  EXPECT_THAT(refusal("predict model other.csv"), mentions("other.csv", "offsets", "'log_years'"));
  write("bare.csv", "south,1\nnorth,0\n");
  EXPECT_THAT(numbers(output("predict model bare.csv --header no"), "prediction"),
              close_to({5 * std::exp(1), 2}));
}

TEST_F(GlmTool, TakesWeightsBesideOffsets) {
  write("claims.csv", "area,log_years,claims,w\nnorth,0,1,3\nnorth,0,5,1\nsouth,1,4,1\n");
  output(fit_claims + "--weight w --out model");
  EXPECT_NEAR(coefficient("model", "intercept"), std::log(2), 1e-7);
  EXPECT_NEAR(coefficient("model", "area=south"), std::log(2) - 1, 1e-7);
}

TEST_F(GlmTool, StartsFromASavedModelWithItsColumns) {
  output(fit_claims + "--out model");
  output("fit glm claims.csv --from model --max-iterations 1 --out more");
  EXPECT_NEAR(coefficient("more", "area=south"), std::log(2.5), 1e-7);
  output(fit_claims + "--max-iterations 1 --out cold");
  EXPECT_GT(std::abs(coefficient("cold", "area=south") - std::log(2.5)), 1e-4);

  output(fit_line + "--path 5 --out path");
  output("fit glm line.csv --from path --l1 0.5 --out lasso");
  EXPECT_NEAR(coefficient("lasso", "x"), 1.5, 1e-7);
}

TEST_F(GlmTool, MissingTakesSpellingsAndAPolicy) {
  write("gaps.csv", "x,y\n-1,-2\n-1,0\n-99,11\n1,2\n1,4\n");
  const std::string fit = "fit glm gaps.csv --target y --out model --missing -99";
  EXPECT_THAT(refusal(fit), mentions("column 'x'", "row", "--missing"));
  output(fit + ",fill");
  EXPECT_NEAR(coefficient("model", "intercept"), 3, 1e-9);
  output(fit + " --missing drop");
  EXPECT_NEAR(coefficient("model", "intercept"), 1, 1e-9);

  const std::string predict = "predict model gaps.csv --keep y --missing -99";
  EXPECT_EQ(split(output(predict), '\n').at(3), "11,");
  EXPECT_THAT(numbers_after(output(predict + ",fill"), "11,"), close_to({1}));
  EXPECT_THAT(refusal(predict + ",error"), mentions("column 'x'"));

  // The policy is not also a spelling.
  write("words.csv", "act,y\ndrop,1\ndrop,3\nkeep,7\nkeep,9\n");
  output("fit glm words.csv --target y --missing drop --out model");
  EXPECT_NEAR(coefficient("model", "act=keep"), 6, 1e-9);
}

TEST_F(GlmTool, ExportsEstimatesAndPaths) {
  output(fit_line + "--out model");
  output("export model --out estimates.csv");
  EXPECT_THAT(
      file("estimates.csv"),
      StartsWith("term,coefficient,standard_error,statistic,p_value,low,high,robust_error,robust_p_value\n"));
  // Student's distribution has a closed form on two degrees of freedom.
  const double error = std::sqrt(0.5);
  const double reach = error * 0.95 * std::sqrt(2 / (1 - 0.95 * 0.95));
  EXPECT_THAT(
      numbers_after(file("estimates.csv"), "x,"),
      close_to({2, error, 2 / error, 1 - std::sqrt(0.8), 2 - reach, 2 + reach, 0.5, std::erfc(4 * error)}));
  output("export model --out arrays");
  EXPECT_THAT(file("arrays/covariance.npy"), mentions("'shape': (2,2,)"));
  EXPECT_THAT(refusal("export model --table path --out path.csv"), mentions("no table 'path'"));

  output(fit_line + "--path 3 --path-ratio 0.25 --out model");
  output("export model --table path --out path.csv");
  EXPECT_THAT(numbers(file("path.csv"), "step,l1,l2,nonzero,deviance"),
              close_to({0, 2, 0, 0, 20, 1, 1, 0, 1, 8, 2, 0.5, 0, 1, 5}));
  output("export model --table path_coefficients --out steps.csv");
  EXPECT_THAT(file("steps.csv"), StartsWith("step,term,coefficient\n"));
  EXPECT_THAT(numbers_after(file("steps.csv"), "2,x,"), close_to({1.5}));

  output("fit glm train.csv --target late --ignore id --path 3 --folds 3 --out model");
  output("export model --table path --out path.csv");
  EXPECT_EQ(numbers(file("path.csv"), "step,l1,l2,nonzero,deviance,held_out,held_out_error").size(), 3 * 7);
}

TEST_F(GlmTool, TermNamesStayText) {
  write("names.csv", "=cmd(),\"a,\x1B[2Jb\",y\n0,0,1\n1,0,2\n0,1,4\n1,1,6\n");
  EXPECT_THAT(output("fit glm names.csv --target y --out model"),
              testing::AllOf(mentions("=cmd()"), testing::Not(mentions("\x1B"))));
  output("export model --out estimates.csv");
  EXPECT_THAT(file("estimates.csv"), mentions("\n\"'=cmd()\",", "\n\"a,"));
}

TEST_F(GlmTool, RefusesWhatDoesNotSuitIt) {
  EXPECT_THAT(refusal(fit_line + "--family poisson --out model"), mentions("column 'y'", "row", "-2"));
  EXPECT_THAT(refusal(fit_line + "--family poison --out model"), mentions("--family", "'poisson'"));
  EXPECT_THAT(refusal(fit_line + "--l2 -1 --out model"), mentions("--l2", "-1"));
  EXPECT_THAT(refusal(fit_line + "--kernel rbf --out model"), mentions("no flag --kernel"));
  EXPECT_THAT(refusal(fit_line + "--offset y --out model"), mentions("--offset", "target"));
  EXPECT_THAT(refusal(fit_late + "--offset size --out model"), mentions("no flag --offset"));

  output(fit_line + "--out model");
  EXPECT_THAT(refusal("predict model line.csv --offset x"), mentions("--offset", "without"));
  EXPECT_THAT(refusal("sample model --rows 3"), mentions("glm"));
  output(fit_late + "--rounds 1 --out trees");
  EXPECT_THAT(refusal("evaluate trees train.csv --offset size"), mentions("--offset", "gbdt"));
  EXPECT_THAT(refusal("predict trees train.csv --margins"), mentions("--margins", "gbdt"));
  EXPECT_THAT(refusal("inspect trees --summary"), mentions("--summary", "gbdt"));
}

/// The widest margin of sides.csv is x - 3, and its objective is 1 / 2.
class SvmTool : public Tool {
 protected:
  SvmTool() { write("sides.csv", "x,side\n0,left\n2,left\n4,right\n7,right\n"); }

  const std::string fit_sides = "fit svm sides.csv --target side ";
};

TEST_F(SvmTool, FitsPredictsAndExports) {
  const Outcome fit = run(fit_sides + "--c 10 --out model");
  EXPECT_EQ(fit.out, "");
  EXPECT_THAT(fit.err,
              mentions("2 classes of column 'side'", "hinge, objective 0.5, duality_gap", "converged"));
  const std::string model = output("inspect model");
  EXPECT_NEAR(json_number(model, "/objective"), 0.5, 1e-8);
  EXPECT_LE(json_number(model, "/duality_gap"), 1e-8);

  EXPECT_EQ(output("predict model sides.csv"), "prediction\nleft\nleft\nright\nright\n");
  EXPECT_THAT(numbers_after(output("predict model sides.csv --keep x --margins"), "7,right,"), close_to({4}));
  write("test.csv", "x,side\n1,left\n2.5,right\n5,right\n6,right\n");
  EXPECT_EQ(json_number(output("evaluate model test.csv"), "/accuracy"), 0.75);

  output("export model --out weights.csv");
  EXPECT_THAT(file("weights.csv"), StartsWith("term,coefficient\n"));
  EXPECT_THAT(numbers_after(file("weights.csv"), "intercept,"), close_to({-3}));
  EXPECT_THAT(numbers_after(file("weights.csv"), "x,"), close_to({1}));
}

TEST_F(SvmTool, RegressesWithinItsTube) {
  write("ramp.csv", "x,y\n-1,-3\n0,0\n1,3\n");
  output("fit svm ramp.csv --target y --epsilon 1 --c 100 --out model");
  EXPECT_THAT(numbers(output("predict model ramp.csv"), "prediction"), close_to({-2, 0, 2}));
}

TEST_F(SvmTool, TakesAListOfClassWeights) {
  write("sides.csv", "x,side\n0,left\n0,right\n");
  output(fit_sides + "--class-weights 3,1 --loss squared_hinge --out model");
  EXPECT_THAT(numbers_after(output("predict model sides.csv --margins"), "left,"), close_to({-0.5}));
  EXPECT_THAT(refusal(fit_sides + "--class-weights -1,2 --out other"), mentions("--class-weights", "-1"));
}

TEST_F(SvmTool, KernelsTakeNegativeNumbersAndGiveProbabilities) {
  output(fit_sides + "--kernel polynomial --degree 1 --gamma 1 --coef0 -1e-1 --c 10 --out model");
  EXPECT_EQ(json_number(output("inspect model"), "/options/coef0"), -0.1);
  EXPECT_NEAR(json_number(output("inspect model"), "/objective"), 0.5, 1e-3);
  output("export model --out vectors.csv");
  EXPECT_THAT(split(file("vectors.csv"), '\n'),
              ElementsAre("row,label,weight", StartsWith("1,left,-"), StartsWith("2,right,")));
  EXPECT_THAT(numbers_after(file("vectors.csv"), "2,right,"), ElementsAre(DoubleNear(0.5, 1e-3)));

  output(
      "fit svm --probabilities train.csv --target late --ignore id --kernel rbf --gamma 0.05 --c 10 --out "
      "model");
  write("new.csv", "size,town\n95,Lyon\n10,Nice\n");
  const std::string csv = output("predict model new.csv");
  EXPECT_THAT(split(csv, '\n'), ElementsAre("prediction,p_no,p_yes", StartsWith("yes,"), StartsWith("no,")));
  EXPECT_THAT(numbers_after(csv, "yes,"), ElementsAre(DoubleNear(0, 0.2), DoubleNear(1, 0.2)));
}

TEST_F(SvmTool, RefusesWhatDoesNotSuitIt) {
  output(fit_sides + "--out model");
  EXPECT_THAT(refusal(fit_sides + "--from model --out more"), mentions("no flag --from"));
  EXPECT_THAT(refusal(fit_sides + "--offset x --out more"), mentions("no flag --offset"));
  EXPECT_THAT(refusal(fit_sides + "--l2 1 --out more"), mentions("no flag --l2"));
  EXPECT_THAT(refusal("predict model sides.csv --offset x"), mentions("--offset", "svm"));
  EXPECT_THAT(refusal("inspect model --summary"), mentions("--summary", "svm"));
  EXPECT_THAT(refusal("fit glm sides.csv --from model --out more"), mentions("svm"));
}

}  // namespace
}  // namespace lockstep::test
