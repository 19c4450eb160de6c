#include "tool.hpp"

namespace lockstep::test {
namespace {

using testing::ElementsAre;
using testing::Not;
using testing::StartsWith;

TEST_F(Tool, FitsPredictsEvaluatesAndInspects) {
  const Outcome fit = run(fit_late + "--out model --max-leaves 4 --valid train.csv");
  ASSERT_EQ(fit.status, 0) << fit.err;
  EXPECT_EQ(fit.out, "");
  EXPECT_THAT(fit.err, mentions("2 classes of column 'late'", "300 rows", "100 rounds", "accuracy 1"));
  EXPECT_THAT(fit.err, Not(mentions("\r")));

  const std::string scores = output("evaluate model train.csv");
  EXPECT_EQ(json_number(scores, "/rows"), 300);
  EXPECT_EQ(json_number(scores, "/auc"), 1);
  EXPECT_EQ(json_number(output("inspect model"), "/options/max_leaves"), 4);

  const std::vector<std::string> lines = split(output("predict model train.csv --keep id"), '\n');
  ASSERT_EQ(lines.size(), 301U);
  EXPECT_EQ(lines[0], "id,prediction,p_no,p_yes");
  const std::vector<std::string> cells = split(lines[2], ',');
  EXPECT_THAT(lines[2], StartsWith("r1,yes,"));
  EXPECT_GT(std::stod(cells[3]), 0.99);
  EXPECT_DOUBLE_EQ(std::stod(cells[2]) + std::stod(cells[3]), 1);
}

TEST_F(Tool, RegressesAndNamesEachOfManyClasses) {
  output("fit gbdt train.csv --target size --columns late --out numbers");
  EXPECT_THAT(output("predict numbers train.csv"), StartsWith("prediction\n3"));
  output("fit gbdt train.csv --target town --columns late,size --out towns");
  EXPECT_THAT(output("predict towns train.csv"), StartsWith("prediction,p_7,p_Lyon,p_Nice\n"));
}

TEST_F(Tool, MatchesColumnsByNameOrPositionAndCategoriesByValue) {
  output(fit_late + "--out model");
  write("named.csv", "TOWN;other;size\n7;x;1,5\n");
  write("whole.csv", "r0,1.5,7,no\n");
  write("no_target.csv", "r0,1.5,7\n");
  const std::string expected = output("predict model named.csv");
  EXPECT_THAT(expected, mentions("\nyes,"));
  EXPECT_EQ(output("predict model whole.csv"), expected);
  EXPECT_EQ(output("predict model no_target.csv"), expected);
}

TEST_F(Tool, ColumnsAndIgnoreChooseTheSameInputs) {
  output("fit gbdt --ignore 0 train.csv --target 3 --out ignoring");
  output("fit gbdt train.csv --target late --columns size,town --out choosing");
  EXPECT_EQ(file("ignoring"), file("choosing"));
}

TEST_F(Tool, WeightsCountAndAreNotAnInput) {
  write("weighted.csv", "x,w,y\n1,3,0\n1,1,8\n1,0,100\n");
  output("fit gbdt weighted.csv --target y --weight w --out model");
  write("new.csv", "x\n1\n");
  EXPECT_NEAR(std::stod(split(output("predict model new.csv"), '\n').at(1)), 2, 1e-6);
  EXPECT_NEAR(json_number(output("evaluate model weighted.csv --weight w"), "/rmse"), std::sqrt(12.0), 1e-6);
}

TEST_F(Tool, AValidationFileWithoutNamesMayLackTheTarget) {
  write("rows.csv", "r0,1.5,Lyon\nr1,2.5,Nice\n");
  write("labels.txt", "no\nyes\n");
  const Outcome labelled = run(fit_late + "--valid rows.csv --valid-labels labels.txt --out model");
  EXPECT_EQ(labelled.status, 0) << labelled.err;
  EXPECT_EQ(run(fit_late + "--valid rows.csv --out model").status, 2);
}

TEST_F(Tool, TheWeightsAreOneColumnHoweverTheyAreNamed) {
  write("weighted.csv", "x,w,y\n1,3,0\n1,1,8\n1,0,100\n");
  write("moved.csv", "w,y,x\n3,0,1\n1,8,1\n0,100,1\n");
  write("unweighted.csv", "x,y\n1,0\n");
  const std::string fit = "fit gbdt weighted.csv --target y --out model ";
  EXPECT_THAT(run(fit + "--weight 1 --valid moved.csv").err, mentions("rmse 3.4641"));
  EXPECT_THAT(run(fit + "--weight 1 --valid unweighted.csv").err, mentions("lacks the weights, column 'w'"));
  EXPECT_THAT(run(fit + "--weight y").err, mentions("which is the target"));
  output(fit + "--weight w --ignore w");
}

TEST_F(Tool, TrainingOnGivesTheTreesOfOneLongerFit) {
  output(fit_late + "--rounds 12 --learning-rate 0.3 --out whole");
  output(fit_late + "--rounds 5 --learning-rate 0.3 --out first");
  output("fit gbdt train.csv --from first --rounds 7 --out second");
  EXPECT_EQ(output("predict second train.csv"), output("predict whole train.csv"));
}

TEST_F(Tool, ReadsLibsvmWhoseFilesDifferInWidth) {
  write("train.svm", "+1 2:1 5:1\n-1 3:1\n+1 2:1\n-1 1:1\n");
  write("test.svm", "+1 2:1 9:4\n-1 1:1\n");
  output("fit gbdt train.svm --valid test.svm --min-leaf-rows 1 --out model");
  EXPECT_EQ(json_number(output("evaluate model test.svm"), "/accuracy"), 1);
  EXPECT_THAT(output("predict model test.svm"), mentions("prediction,p_-1,p_1\n1,", "\n-1,"));
}

TEST_F(Tool, ReadsAnArrayWithItsLabelsApartOrInside) {
  write("x.npy", npy_file<float>("{'descr': '<f4', 'fortran_order': False, 'shape': (4, 2)}",
                                 {1, 0, 2, 0, 3, 1, 4, 1}));
  write("y.txt", "cat\ncat\ndog\ndog\n");
  output("fit gbdt x.npy --labels y.txt --valid x.npy --valid-labels y.txt --min-leaf-rows 1 --out apart");
  EXPECT_EQ(json_number(output("evaluate apart x.npy --labels y.txt"), "/accuracy"), 1);
  output("fit gbdt x.npy --target 1 --min-leaf-rows 1 --out inside");
  EXPECT_EQ(json_number(output("evaluate inside x.npy"), "/accuracy"), 1);
}

TEST_F(Tool, TheNumberOfRowsTellsWhetherLabelsHaveAHeader) {
  write("x.csv", "x\n1\n2\n3\n");
  write("bare.txt", "owl\ncat\ncat\n");
  write("headed.txt", "kind\nowl\ncat\ndog\n");
  EXPECT_THAT(run("fit gbdt x.csv --labels bare.txt --out model").err, mentions("2 classes"));
  EXPECT_THAT(run("fit gbdt x.csv --labels headed.txt --out model").err, mentions("3 classes"));
}

TEST_F(Tool, KeptTextStaysText) {
  output(fit_late + "--out model");
  write("new.csv",
        "=id,size,town\n=1+1,1.50,Lyon\n-1,2,Lyon\n\"a,\"\"b\"\"\",3,Lyon\n007,4,Lyon\n@x,5,Lyon\n");
  EXPECT_EQ(output("predict model new.csv --keep =id,size --out predictions.csv"), "");
  EXPECT_THAT(split(file("predictions.csv"), '\n'),
              ElementsAre(StartsWith("\"'=id\",size,prediction"), StartsWith("\"'=1+1\",1.50,no"),
                          StartsWith("-1,2,"), StartsWith("\"a,\"\"b\"\"\",3,"), StartsWith("\"007\",4,"),
                          StartsWith("\"'@x\",5,")));
  EXPECT_THAT(files(), ElementsAre("model", "new.csv", "predictions.csv", "train.csv"));
}

TEST_F(Tool, AKeptInputIsCopiedAsWritten) {
  write("days.csv", "day,y\n29.02.2024,1\n01.03.2024,5\n02.03.2024,7\n");
  output("fit gbdt days.csv --target y --categorical day --out model");
  EXPECT_THAT(output("predict model days.csv --keep day"), mentions("\n29.02.2024,"));
}

TEST_F(Tool, AnUndefinedScoreIsNull) {
  output(fit_late + "--out model");
  write("one_class.csv", "size,town,late\n1,Lyon,no\n");
  EXPECT_THAT(output("evaluate model one_class.csv"), mentions("\"auc\": null"));
}

TEST_F(Tool, ListsDevicesAndEachOptionOfAFamily) {
  EXPECT_THAT(output("devices"), testing::ContainsRegex("cpu:[a-z0-9]+ +available"));
  EXPECT_THAT(output("fit gbdt --help"), mentions("--max-bins", "an integer from 2 to 256; by default 255"));
}

}  // namespace
}  // namespace lockstep::test
