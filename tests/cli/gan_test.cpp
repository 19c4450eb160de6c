// The commands on a GAN. The networks are tiny, so these test the files and flags and not the fit's quality.
#include <array>
#include <set>

#include "tool.hpp"

namespace lockstep::test {
namespace {

using testing::AnyOf;
using testing::Each;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::StartsWith;

/// Adds people.csv, and the same rows without a header in bare.csv.
class GanTool : public Tool {
 protected:
  GanTool() {
    const std::array<std::string, 3> towns{"Lyon", "=Nice", "Pau"};
    std::string rows;
    for (int i = 0; i < 600; ++i) {
      const int age = 20 + i * 37 % 70;
      const std::string hired = std::to_string(10 + i * 7 % 19) + ".0" + std::to_string(1 + i % 9) + ".2021";
      rows += std::to_string(age) + "," + (i % 10 == 3 ? "NA" : hired) + "," + towns.at(i % 3) +
              (age < 50 ? ",<=50K\n" : ",>50K\n");
    }
    write("people.csv", "age,hired,town,income\n" + rows);
    write("bare.csv", rows);
  }

  /// The cells of one column of CSV whose cells hold no commas, below the heading.
  static std::vector<std::string> column(const std::string& csv, std::size_t j) {
    std::vector<std::string> cells;
    for (const std::string& line : split(csv, '\n')) {
      std::istringstream row(line + ",");
      std::string& cell = cells.emplace_back();
      for (std::size_t k = 0; k <= j; ++k) std::getline(row, cell, ',');
    }
    cells.erase(cells.begin());
    return cells;
  }

  const std::string small = " --noise 8 --width 16 --steps 20 --batch 64 --device cpu --threads 1 ";
  const std::string fit_people = "fit gan people.csv" + small;
  const std::string sample = "sample model --device cpu --threads 1 ";
  const std::string date_or_gap = "([0-3][0-9]\\.0[1-9]\\.2021)?";
};

TEST_F(GanTool, FitsEvaluatesAndInspects) {
  const Outcome fit = run(fit_people + "--valid people.csv --out model");
  ASSERT_EQ(fit.status, 0) << fit.err;
  EXPECT_THAT(fit.err, mentions("4 columns as ", "60 held-out rows: shapes 0.", "trends 0.", "detection ",
                                "memorised ", "20 steps", "people.csv: shapes 0."));
  EXPECT_EQ(json_number(output("inspect model"), "/options/width"), 16);
  const std::string scores = output("evaluate model people.csv --device cpu");
  EXPECT_EQ(json_number(scores, "/rows"), 600);
  EXPECT_GT(json_number(scores, "/shapes"), 0.9);
  EXPECT_THAT(scores, mentions("trends", "detection"));

  std::string strangers = "income,town,hired,age\n";
  for (int i = 0; i < 100; ++i) strangers += ">50K,Pau,10.01.2021," + std::to_string(20 + i % 2) + "\n";
  write("strangers.csv", strangers);
  EXPECT_LT(json_number(output("evaluate model strangers.csv --device cpu"), "/shapes"), 0.5);
}

TEST_F(GanTool, SamplesKeepTheFilesDatesAndGaps) {
  EXPECT_THAT(run(fit_people + "--holdout 0 --out model").err, HasSubstr("no quality report"));
  const std::string csv = output(sample + "--rows 1000");
  EXPECT_THAT(csv, StartsWith("age,hired,town,income\n"));
  EXPECT_THAT(column(csv, 0), Each(MatchesRegex("[2-8][0-9]")));
  const std::vector<std::string> dates = column(csv, 1);
  EXPECT_EQ(dates.size(), 1000);
  EXPECT_THAT(dates, Each(MatchesRegex(date_or_gap)));
  EXPECT_NEAR(static_cast<double>(std::ranges::count(dates, "")), 100, 40);
  EXPECT_GT(std::set(dates.begin(), dates.end()).size(), 100);
  EXPECT_THAT(column(csv, 2), Each(AnyOf("Lyon", "\"'=Nice\"", "Pau")));

  // A row of one missing cell must not be a blank line, which a reader would drop.
  output(fit_people + "--columns hired --holdout 0 --out model");
  output(sample + "--rows 200 --out dates.csv");
  EXPECT_THAT(file("dates.csv"), HasSubstr("\n\"\"\n"));
  EXPECT_EQ(json_number(output("evaluate model dates.csv --device cpu"), "/rows"), 200);
}

TEST_F(GanTool, ASeedGivesOneSequenceAcrossPieces) {
  output(fit_people + "--out model");
  const std::string many = output(sample + "--rows 70000 --seed 3");
  const std::vector<std::string> lines = split(many, '\n');
  ASSERT_EQ(lines.size(), 70001);
  constexpr int piece = 65536;
  EXPECT_FALSE(std::equal(lines.begin() + 1, lines.begin() + 11, lines.begin() + 1 + piece));
  EXPECT_TRUE(many.starts_with(output(sample + "--rows 10 --seed 3")));
  EXPECT_FALSE(many.starts_with(output(sample + "--rows 10 --seed 4")));
  EXPECT_EQ(output(sample + "--rows 0"), "age,hired,town,income\n");
}

TEST_F(GanTool, ConditionsMayHoldEqualsSigns) {
  write("people.csv", "age,hired,income=town,income\n" + file("bare.csv"));
  output(fit_people + "--out model");
  const std::string csv = output(sample + "--rows 50 --where income=<=50K --where income=town==Nice");
  EXPECT_EQ(column(csv, 2), std::vector<std::string>(50, "\"'=Nice\""));
  EXPECT_EQ(column(csv, 3), std::vector<std::string>(50, "<=50K"));
  EXPECT_EQ(column(output(sample + "--rows 5 --where hired="), 1), std::vector<std::string>(5, ""));
  EXPECT_THAT(refusal(sample + "--rows 5 --where income=<=60K"), mentions("'income'", "'<=60K'"));
  EXPECT_THAT(refusal(sample + "--rows 5 --where pay=<=50K"), HasSubstr("no column 'pay'"));
}

TEST_F(GanTool, ColumnsWithoutNamesGoByPosition) {
  output("fit gan bare.csv --ignore 0 --out model" + small);
  const std::string csv = output(sample + "--rows 50 --where 2=Pau");
  EXPECT_THAT(csv, StartsWith("column_1,column_2,column_3\n"));
  EXPECT_THAT(column(csv, 0), Each(MatchesRegex(date_or_gap)));
  EXPECT_EQ(column(csv, 1), std::vector<std::string>(50, "Pau"));
  EXPECT_GT(json_number(output("evaluate model bare.csv --device cpu"), "/shapes"), 0.9);

  std::vector<double> values(400);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i * i % 7);
  write("x.npy", npy_array("f8", "200, 2", values));
  output("fit gan x.npy --out model" + small);
  EXPECT_THAT(numbers(output(sample + "--rows 20"), "column_0,column_1"), Each(AnyOf(0, 1, 2, 4)));
}

TEST_F(GanTool, TakesExportedCentroidsAndTrainsOn) {
  output("fit gmm people.csv --columns age --per-column --components 3 --device cpu --out mixture");
  output("export mixture --out centroids.csv");
  const Outcome fit =
      run(fit_people + "--columns age,hired,income --bins 20 --centroids centroids.csv --out first");
  ASSERT_EQ(fit.status, 0) << fit.err;
  output(fit_people + "--columns age,hired,income --bins 20 --out plain");
  EXPECT_FALSE(file("first") == file("plain"));
  write("towns.csv", "column,weight,mean,standard_deviation\ntown,1,0,1\n");
  EXPECT_THAT(refusal(fit_people + "--centroids towns.csv --out other"), mentions("centroids", "'town'"));

  output("fit gan people.csv --from first --steps 5 --device cpu --out model");
  EXPECT_EQ(json_number(output("inspect model"), "/report/steps"), 25);
  EXPECT_THAT(output(sample + "--rows 1"), StartsWith("age,hired,income\n"));
  const std::string train_on = "fit gan people.csv --from first --out other ";
  EXPECT_THAT(refusal(train_on + "--width 32"), mentions("--width", "--from"));
  EXPECT_THAT(refusal(train_on + "--centroids centroids.csv"), mentions("--centroids", "--from"));
  EXPECT_THAT(refusal(fit_people + "--centroids centroids.csv --out centroids.csv"), HasSubstr("overwrite"));
}

TEST_F(GanTool, EncodingIsOfTheNumbersOrOfTheFile) {
  write("people.csv", "\xC2ge,hired,town,income\n" + file("bare.csv"));
  output(fit_people + "--encoding centroids --encoding iso-8859-7 --out model");
  EXPECT_THAT(output("inspect model"), HasSubstr(R"("encoding": "centroids")"));
  EXPECT_THAT(output(sample + "--rows 1"), StartsWith("\u0392ge,"));
}

TEST_F(GanTool, RefusesWhatDoesNotApply) {
  output(fit_people + "--out model");
  EXPECT_THAT(refusal("predict model people.csv"), mentions("predicts nothing", "sample"));
  EXPECT_THAT(refusal("export model --out weights"), mentions("gan", "nothing to export"));
  EXPECT_THAT(refusal("evaluate model people.csv --weight age"), mentions("--weight", "gan"));
  EXPECT_THAT(refusal(fit_people + "--weight age --out other"), HasSubstr("--weight"));
  EXPECT_THAT(refusal(fit_people + "--categorical twon --out other"), mentions("'twon'", "'town'"));
  write("sparse.svm", "+1 2:1 5:1\n-1 3:1\n");
  EXPECT_THAT(refusal("fit gan sparse.svm --out other"), HasSubstr("LIBSVM"));
}

}  // namespace
}  // namespace lockstep::test
