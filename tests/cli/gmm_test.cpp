#include <array>
#include <cmath>
#include <cstring>
#include <numbers>
#include <set>

#include "tool.hpp"

namespace lockstep::test {
namespace {

using testing::DoubleNear, testing::ElementsAre, testing::Pointwise;

/// two.csv has id, x, y and w, in two clusters so far apart that the fit is their own moments. A quarter of
/// the rows have the mean (0, 0) and the covariance [1 1; 1 2]; the rest have (100, 50) and [4 0; 0 9].
/// Weighted by w, the two are equal.
class GmmTool : public Tool {
 protected:
  GmmTool() {
    std::ostringstream text;
    text << "id,x,y,w\n";
    for (int i = 0; i < 32; ++i) {
      const int a = i % 2 * 2 - 1;
      const int b = i / 2 % 2 * 2 - 1;
      const int x = i < 8 ? a : 100 + 2 * a;
      const int y = i < 8 ? a + b : 50 + 3 * b;
      text << 'r' << i << ',' << x << ',' << y << ',' << (i < 8 ? 3 : 1) << '\n';
      cells.insert(cells.end(), {static_cast<double>(x), static_cast<double>(y)});
    }
    write("two.csv", text.str());
  }

  /// The number of the component about the origin.
  int near_component(const std::string& model = "model") {
    return json_number(output("inspect " + model), "/means/0/0") < 50 ? 0 : 1;
  }

  static auto close_to(const std::vector<double>& values) { return Pointwise(DoubleNear(1e-6), values); }

  static std::vector<double> npy_values(const std::string& npy) {
    constexpr std::size_t header = 128;
    std::vector<double> values((npy.size() - header) / sizeof(double));
    std::memcpy(values.data(), &npy.at(header), values.size() * sizeof(double));
    return values;
  }

  const std::string fit_two = "fit gmm two.csv --columns x,y --components 2 ";
  const double log_tau = std::log(2 * std::numbers::pi);
  /// The log-density at each cluster's mean. Every row is lower by 1.
  const double near_peak = std::log(0.25) - log_tau;
  const double far_peak = std::log(0.75 / 6) - log_tau;
  const double log_likelihood = 0.25 * near_peak + 0.75 * far_peak - 1;
  std::vector<double> cells;
};

/// The mean and variance of column j of rows of two numbers, over those whose x is below `limit`; and their
/// count.
std::array<double, 3> moments_below(const std::vector<double>& rows, int j, double limit) {
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (std::size_t i = 0; i < rows.size(); i += 2) {
    if (rows[i] >= limit) continue;
    count += 1;
    sum += rows[i + j];
    squares += rows[i + j] * rows[i + j];
  }
  return {sum / count, squares / count - sum * sum / count / count, count};
}

TEST_F(GmmTool, FitsEvaluatesAndInspects) {
  const Outcome fitted = run(fit_two + "--valid two.csv --out model");
  EXPECT_EQ(fitted.status, 0);
  EXPECT_EQ(fitted.out, "");
  EXPECT_THAT(fitted.err, mentions("2 components, from 32 rows and 2 inputs", "converged",
                                   "two.csv: log_likelihood -4.74"));

  const std::string model = output("inspect model");
  EXPECT_NEAR(json_number(model, "/weights/" + std::to_string(near_component())), 0.25, 1e-9);
  EXPECT_NEAR(json_number(model, "/log_likelihood"), log_likelihood, 1e-9);
  const std::string scores = output("evaluate model two.csv");
  EXPECT_EQ(json_number(scores, "/rows"), 32);
  EXPECT_NEAR(json_number(scores, "/log_likelihood"), log_likelihood, 1e-9);
  EXPECT_NEAR(json_number(scores, "/bic"), -64 * log_likelihood + 11 * std::log(32), 1e-7);
  EXPECT_NEAR(json_number(scores, "/aic"), -64 * log_likelihood + 22, 1e-7);
}

TEST_F(GmmTool, WeighsRows) {
  output("fit gmm two.csv --ignore id --weight w --components 2 --out weighted");
  EXPECT_NEAR(json_number(output("inspect weighted"), "/weights/0"), 0.5, 1e-9);
  output(fit_two + "--out model");
  EXPECT_NEAR(json_number(output("evaluate model two.csv --weight w"), "/log_likelihood"),
              (near_peak + far_peak) / 2 - 1, 1e-9);
}

TEST_F(GmmTool, PredictsFromTheCellsThatARowHas) {
  output(fit_two + "--out model");
  write("new.csv", "y,key,x\n0,7,0\n50,8,\n");
  const double near = near_component();
  const double far = 1 - near;
  EXPECT_THAT(numbers(output("predict model new.csv --keep key"), "key,prediction,p_0,p_1,log_density"),
              close_to({7, near, far, near, near_peak, 8, far, near, far, std::log(0.75 / 3) - log_tau / 2}));
}

TEST_F(GmmTool, StartsFromAModelOfEitherKind) {
  output(fit_two + "--min-components 1 --covariance diagonal --out swept");
  output("fit gmm two.csv --from swept --covariance full --out model");
  EXPECT_NEAR(json_number(output("inspect model"), "/log_likelihood"), log_likelihood, 1e-9);
  EXPECT_THAT(refusal("fit gmm two.csv --from model --components 3 --out more"),
              mentions("--components", "--from"));
  EXPECT_THAT(refusal("fit gmm two.csv --from model --per-column --out more"), mentions("gmm_columns"));

  output(fit_two + "--per-column --out columns");
  output("fit gmm two.csv --from columns --weight w --out more");
  EXPECT_NEAR(json_number(output("inspect more"), "/columns/1/weights/0"), 0.5, 1e-9);
}

TEST_F(GmmTool, ExportsTablesAndArrays) {
  output(fit_two + "--out model");
  const int near = near_component();
  output("export model --out centroids.csv");
  output("export model --table clusters --out clusters.csv");
  output("export model --out arrays");
  EXPECT_THAT(files(),
              ElementsAre("arrays", "centroids.csv", "clusters.csv", "model", "train.csv", "two.csv"));

  const std::vector<std::string> centroids = split(file("centroids.csv"), '\n');
  ASSERT_EQ(centroids.size(), 5);
  EXPECT_EQ(centroids[0], "column,weight,mean,standard_deviation");
  EXPECT_THAT(centroids[4 - near], testing::StartsWith("y,"));
  EXPECT_THAT(numbers("far\n" + centroids[4 - near].substr(2), "far"), close_to({0.75, 50, 3}));

  const auto in_order = [&](std::vector<double> first, std::vector<double> second) {
    if (near == 1) std::swap(first, second);
    first.insert(first.end(), second.begin(), second.end());
    return close_to(first);
  };
  EXPECT_THAT(numbers(file("clusters.csv"), "cluster,weight,mean_x,variance_x,mean_y,variance_y"),
              in_order({1.0 * near, 0.25, 0, 1, 0, 2}, {1.0 - near, 0.75, 100, 4, 50, 9}));
  EXPECT_THAT(npy_values(file("arrays/weights.npy")), in_order({0.25}, {0.75}));
  EXPECT_THAT(npy_values(file("arrays/means.npy")), in_order({0, 0}, {100, 50}));
  EXPECT_THAT(npy_values(file("arrays/covariances.npy")), in_order({1, 1, 1, 2}, {4, 0, 0, 9}));
}

TEST_F(GmmTool, ExportsEachCovarianceInItsOwnShape) {
  const std::vector<std::pair<std::string, std::string>> shapes{
      {"full", "(3,2,2,)"}, {"tied", "(2,2,)"}, {"diagonal", "(3,2,)"}, {"spherical", "(3,)"}};
  for (const auto& [covariance, shape] : shapes) {
    output("fit gmm two.csv --columns x,y --components 3 --out model --covariance " + covariance);
    output("export model --out model.npy");
    EXPECT_THAT(file("model.covariances.npy"), mentions(shape));
  }
}

TEST_F(GmmTool, SamplesOneSequenceForEachSeed) {
  output(fit_two + "--out model");
  // More than one piece.
  output("sample model --rows 140000 --seed 5 --device cpu --out rows.csv");
  const std::string rows = file("rows.csv");
  const std::vector<std::string> lines = split(rows, '\n');
  EXPECT_EQ(lines.size(), 140'001);
  EXPECT_EQ(std::set(lines.begin(), lines.end()).size(), lines.size());
  const auto [mean, variance, count] = moments_below(numbers(rows, "x,y"), 1, 50);
  EXPECT_NEAR(count / 140'000, 0.25, 0.005);
  EXPECT_NEAR(mean, 0, 0.04);
  EXPECT_NEAR(variance, 2, 0.08);

  const std::string few = output("sample model --rows 3 --seed 5 --device cpu");
  EXPECT_EQ(split(few, '\n'), std::vector(lines.begin(), lines.begin() + 4));
  EXPECT_NE(output("sample model --rows 3 --seed 6 --device cpu"), few);
  EXPECT_EQ(output("sample model --rows 0"), "x,y\n");
}

TEST_F(GmmTool, SamplesGivenAColumn) {
  output(fit_two + "--out model");
  const std::string text = output("sample model --rows 10000 --where x=2");
  const std::vector<double> rows = numbers(text, "x,y");
  EXPECT_THAT(moments_below(rows, 0, 50), ElementsAre(2, 0, 10'000));
  EXPECT_THAT(moments_below(rows, 1, 50), ElementsAre(DoubleNear(2, 0.05), DoubleNear(1, 0.07), 10'000));
  // A position counts the training file's columns.
  EXPECT_TRUE(output("sample model --rows 10000 --where 1=2") == text);
}

TEST_F(GmmTool, FitsEachColumnOnItsOwn) {
  EXPECT_THAT(run(fit_two + "--per-column --out model").err,
              mentions("4 components in 2 columns, from 32 rows"));
  EXPECT_NEAR(json_number(output("inspect model"), "/columns/1/means/1/0"), 50, 1e-9);
  const double x = 0.25 * std::log(0.25) + 0.75 * std::log(0.75 / 2);
  const double y = 0.25 * std::log(0.25 / std::sqrt(2)) + 0.75 * std::log(0.75 / 3);
  const std::string scores = output("evaluate model two.csv");
  EXPECT_NEAR(json_number(scores, "/log_likelihood"), x + y - log_tau - 1, 1e-9);
  EXPECT_NEAR(json_number(scores, "/aic"), -64 * (x + y - log_tau - 1) + 20, 1e-7);

  write("new.csv", "y,id,x\n50,a,0\n0,b,\n");
  EXPECT_EQ(output("predict model new.csv --keep id"),
            "id,cluster_x,p_x,cluster_y,p_y\na,0,1,1,1\nb,,,0,1\n");
  write("inputs.npy", npy_array<double>("f8", "1, 2", {100, 0}));
  EXPECT_EQ(output("predict model inputs.npy"), "cluster_x,p_x,cluster_y,p_y\n1,1,0,1\n");
  write("x.csv", "x\n1\n");
  EXPECT_THAT(refusal("predict model x.csv"), mentions("no column 'y'"));

  output("export model --table clusters --out clusters.csv");
  const std::vector<std::string> clusters = split(file("clusters.csv"), '\n');
  EXPECT_EQ(clusters.at(0), "column,cluster,weight,mean,variance");
  EXPECT_THAT(numbers("far\n" + clusters.at(4).substr(2), "far"), close_to({1, 0.75, 50, 9}));
  output("export model --out arrays");
  EXPECT_THAT(npy_values(file("arrays/means_2.npy")), close_to({0, 50}));
}

TEST_F(GmmTool, SamplesItsColumnsIndependently) {
  output(fit_two + "--per-column --out model");
  // Where x is near 0, y still has its overall mean.
  const std::vector<double> rows = numbers(output("sample model --rows 10000"), "x,y");
  EXPECT_THAT(moments_below(rows, 1, 50),
              ElementsAre(DoubleNear(37.5, 2), testing::_, DoubleNear(2500, 200)));
  EXPECT_THAT(moments_below(numbers(output("sample model --rows 9 --where y=3"), "x,y"), 1, 200),
              ElementsAre(3, 0, 9));
}

TEST_F(GmmTool, TakesArraysAndSparseRows) {
  write("two.npy", npy_array("f8", "32, 2", cells));
  std::ostringstream sparse;
  for (std::size_t i = 0; i < cells.size(); i += 2) {
    sparse << "1 0:" << cells[i];
    if (cells[i + 1] != 0) sparse << " 1:" << cells[i + 1];
    sparse << '\n';
  }
  write("two.svm", sparse.str());
  for (const std::string fit :
       {"fit gmm --components 2 --out model ", "fit gmm --components 2 --out model --per-column "}) {
    output(fit + "two.npy");
    const double dense = json_number(output("evaluate model two.npy"), "/log_likelihood");
    output(fit + "two.svm");
    EXPECT_NEAR(json_number(output("evaluate model two.svm"), "/log_likelihood"), dense, 1e-9) << fit;
    EXPECT_EQ(output("sample model --rows 0"), "column_0,column_1\n");
  }
}

TEST_F(GmmTool, NamesTheCauseOfBadInput) {
  EXPECT_THAT(refusal("fit gmm two.csv --out model"), mentions("column 'id'", "only numbers"));
  EXPECT_THAT(refusal(fit_two + "--target y --out model"), mentions("no flag --target"));
  EXPECT_THAT(refusal(fit_two + "--labels two.csv --out model"), mentions("no flag --labels"));
  EXPECT_THAT(refusal(fit_late + "--per-column --out model"), mentions("no flag --per-column"));

  output(fit_two + "--out model");
  EXPECT_THAT(refusal("evaluate model two.csv --target y"), mentions("--target", "no target"));
  EXPECT_THAT(refusal("export model --table cluster --out a.csv"), mentions("did you mean 'clusters'"));
  EXPECT_THAT(refusal("export model --table clusters --out a.npy"), mentions("--table", "CSV"));
  EXPECT_THAT(refusal("export model --table clusters --out model"), mentions("overwrite"));
  EXPECT_THAT(refusal("sample model"), mentions("--rows"));
  EXPECT_THAT(refusal("sample model --rows -1"), mentions("--rows", "-1"));
  const std::string sample = "sample model --rows 1 ";
  EXPECT_THAT(refusal(sample + "--out model"), mentions("overwrite"));
  EXPECT_THAT(refusal(sample + "--where x"), mentions("COLUMN=VALUE"));
  EXPECT_THAT(refusal(sample + "--where z=1"), mentions("no column 'z'"));
  EXPECT_THAT(refusal(sample + "--where 0=1"), mentions("column 0", "not in the model"));
  EXPECT_THAT(refusal(sample + "--where x=nan"), mentions("column 'x'", "'nan'"));
  EXPECT_THAT(refusal(sample + "--where x=1 --where X=2"), mentions("column 'x'", "twice"));
  EXPECT_THAT(refusal(sample + "--where x=1 --where y=2"), mentions("every column"));

  output(fit_late + "--rounds 1 --out trees");
  EXPECT_THAT(refusal("sample trees --rows 1"), mentions("gbdt", "cannot sample"));
  EXPECT_THAT(refusal("export trees --table clusters --out a.csv"), mentions("--table", "gbdt"));
}

}  // namespace
}  // namespace lockstep::test
