// What a kernel SVM's calls promise: its Predictor, its file, and its errors.
#include "core/archive.hpp"
#include "support/process.hpp"
#include "support/svm_kernel_naive.hpp"

namespace lockstep::test::svm_kernel {
namespace {

using enum svm::Loss;

LOCKSTEP_DEVICE_SUITE(KernelModel);

/// The Predictor writes what predict does, and allocates nothing.
template <class T>
void expect_served(Context& context, const svm::Model& model, const Features& x, const Matrix<T>& rows) {
  const Matrix<double> decisions = svm::predict(context, model, x);
  const Matrix<double> chances = model.options.probabilities
                                     ? svm::predict(context, model, x, svm::Output::probability)
                                     : Matrix<double>();
  const Index outputs = model.outputs();
  const Predictor predictor(from_bytes<svm::Model>(to_bytes(model)));
  Matrix<double> served(rows.rows(), predictor.outputs());
  const Index before = allocations_by_this_thread();
  for (Index i = 0; i < rows.rows(); ++i)
    predictor.predict(rows.row(i), std::span(&served(i), predictor.outputs()));
  EXPECT_EQ(allocations_by_this_thread(), before);
  const auto expected = [&](Index i, Index k) {
    return k < outputs ? decisions(i, k) : chances(i, k - outputs);
  };
  EXPECT_LT(farthest(served, matrix_of<double>(rows.rows(), outputs + chances.columns(), expected)), 1e-10);
}

Matrix<Cell> cells_of(const Table& table) {
  return matrix_of<Cell>(table.rows(), std::ssize(table.columns()), [&](Index i, Index j) {
    const Column& column = table.columns()[j];
    return column.is_numeric()     ? Cell(column.numbers()[i])
           : column.codes()[i] < 0 ? Cell()
                                   : Cell(column.levels()[column.codes()[i]]);
  });
}

TEST_P(KernelModel, IsServedOneRowAtATime) {
  const Waves data(90);
  const Table table = data.table();
  const Matrix<double> spread = data.spread();
  const CsrMatrix<double> sparse = without_zeros(spread);
  const auto wide = matrix_of(90, 1100, [&](Index i, Index j) { return data.x((i + j / 5) % 90, j % 5); });
  for (const svm::Kernel kernel : {rbf, polynomial}) {
    const svm::Options classes{.loss = hinge, .kernel = kernel, .coef0 = 1, .probabilities = true};
    expect_served(context(), svm::fit(context(), table, data.grades, classes), table, cells_of(table));
    expect_served(context(), svm::fit(context(), wide, data.signs, classes), wide, wide);
    // A model of either form reads the other.
    expect_served(context(), svm::fit(context(), sparse, data.numbers, {.kernel = kernel}), spread, spread);
    expect_served(context(), svm::fit(context(), spread, data.grades, classes), sparse, spread);
  }
}

TEST_P(KernelModel, PredictsInPiecesAsItDoesWhole) {
  const Waves data(3000);
  svm::Model model = svm::fit(context(), Waves(400).x, Waves(400).grades,
                              {.loss = hinge, .kernel = rbf, .missing = Missing::drop});
  Matrix<double> x = data.x;
  x(2990, 1) = NAN;
  const Matrix<double> whole = svm::predict(context(), model, x);
  model.options.cache_megabytes = 1;
  EXPECT_LT(farthest(svm::predict(context(), model, x), whole), 1e-12);
  EXPECT_EQ(svm::predict(context(), model, Matrix<double>(0, 5)).rows(), 0);
}

TEST_P(KernelModel, MeetsMissingAndUnseenCells) {
  const Waves data(90);
  svm::Model model = svm::fit(context(), data.table(), data.numbers, {.kernel = rbf});
  const std::vector<double>& means = model.term_means;
  const std::string commonest(1,
                              static_cast<char>('p' + (std::max_element(&means[2], &means[6]) - &means[2])));
  const auto rows = [](double number, const std::string& category) {
    const std::vector<double> ones(3, 1);
    return Table({Column::numeric("a", {number, 1, 1}), Column::categorical("b", {"q", category, "new"}),
                  Column::numeric("c", ones), Column::categorical("d", std::vector<std::string>(3, "r")),
                  Column::numeric("e", ones)});
  };
  const Table gaps = rows(NAN, "");
  EXPECT_TRUE(
      refuses(ErrorCode::invalid_data, {"row 0", "'a'"}, [&] { svm::predict(context(), model, gaps); }));
  double out = 0;
  EXPECT_TRUE(refuses(ErrorCode::invalid_data, {"'b'", "missing"}, [&] {
    Predictor(model).predict(cells_of(gaps).row(1), {&out, 1});
  }));

  Matrix<double> expected = svm::predict(context(), model, rows(means[1], commonest));
  model.options.missing = Missing::fill;
  EXPECT_LT(farthest(svm::predict(context(), model, gaps), expected), 1e-12);
  expect_served(context(), model, gaps, cells_of(gaps));
  model.options.missing = Missing::drop;
  expected(0) = expected(1) = NAN;
  EXPECT_LT(farthest(svm::predict(context(), model, gaps), expected), 1e-12);
  expect_served(context(), model, gaps, cells_of(gaps));

  // An unseen category has none of its column's terms.
  const std::vector<double> terms{1, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1};
  const Matrix<double> training = data.one_hot();
  double sum = model.expansion.intercepts[0];
  for (Index v = 0; v < model.expansion.weights.rows(); ++v)
    sum += model.expansion.weights(v) *
           naive_kernel(model.options, terms, training.row(model.expansion.rows[v]));
  EXPECT_NEAR(expected(2), sum, 1e-12);
}

TEST_P(KernelModel, CopesWithDegenerateData) {
  const Waves data(12);
  const svm::Model flat = svm::fit(context(), data.x, data.numbers, {.epsilon = 100, .kernel = rbf});
  EXPECT_TRUE(flat.expansion.rows.empty());
  EXPECT_EQ(flat.objective, 0);
  expect_served(context(), flat, data.x, data.x);

  // Rows that are all the same, and a class so rare that a fold lacks it.
  const Matrix<double> zeros(12, 3);
  const auto rare = vector_of(12, [](Index i) { return i == 5; });
  for (const svm::Kernel kernel : {rbf, polynomial}) {
    const svm::Model model =
        svm::fit(context(), without_zeros(zeros), rare, {.kernel = kernel, .probabilities = true});
    expect_optimal(model, zeros, rare);
    EXPECT_LT(svm::predict(context(), model, zeros, svm::Output::probability)(0), 0.5);
  }
}

TEST_P(KernelModel, ReportsProgressAndCancels) {
  const Waves data(1500);
  std::vector<Index> steps;
  const auto watch = [&](const Progress& progress) {
    steps.push_back(progress.step);
    EXPECT_EQ(progress.scores[0].name, "violation");
    return steps.size() < 2;
  };
  const svm::Model model = svm::fit(context(), data.x, data.numbers,
                                    {.c = 100, .kernel = rbf, .cache_megabytes = 1}, {.on_progress = watch});
  EXPECT_EQ(model.report.stop_reason, StopReason::cancelled);
  EXPECT_THAT(steps, testing::ElementsAre(testing::Lt(model.report.steps), model.report.steps));
  EXPECT_NEAR(model.objective, Audit(model, data.x, data.numbers).primal, 1e-10 * model.objective);
}

TEST(KernelErrors, NameWhatAKernelCannotDo) {
  Context context("cpu");
  const Waves data(2100);
  const auto refused = [&](std::string_view phrase, const svm::Options& options) {
    return refuses(ErrorCode::invalid_argument, {phrase},
                   [&] { svm::fit(context, data.x, data.signs, options); });
  };
  EXPECT_TRUE(refused("'intercept'", {.intercept = svm::Intercept::none, .kernel = rbf}));
  EXPECT_TRUE(refused("'coef0'", {.loss = squared_hinge, .kernel = polynomial, .coef0 = -1}));
  const auto many = vector_of(2100, [](Index i) { return i / 2; });
  EXPECT_TRUE(refuses(ErrorCode::invalid_data, {"1024 classes", "1050"},
                      [&] { svm::fit(context, data.x, many, {.loss = hinge, .kernel = rbf}); }));
}

TEST(KernelFile, KeepsEveryBitAndRefusesDamage) {
  Context context("cpu");
  const Waves data(60);
  const svm::Model model =
      svm::fit(context, data.table(), data.grades, {.loss = hinge, .kernel = rbf, .probabilities = true});
  const std::vector<std::byte> bytes = to_bytes(model);
  EXPECT_TRUE(to_bytes(from_bytes<svm::Model>(bytes)) == bytes);
  EXPECT_THAT(describe(model),
              testing::HasSubstr(concat("\"support_vectors\": ", model.expansion.rows.size())));

  // Each vector is cut short, and then has each end replaced by each value.
  const auto damage = [&]<class T>(const std::string& name, std::initializer_list<T> values) {
    const auto expect_refused = [&](const auto& change) {
      Archive archive(bytes);
      std::vector<T> vector = archive.get<T>(name);
      change(vector);
      archive.put(name, vector);
      EXPECT_TRUE(refuses(ErrorCode::damaged_model, {"damaged"}, [&] {
        from_bytes<svm::Model>(archive.bytes());
      })) << name;
    };
    expect_refused([](auto& vector) { vector.pop_back(); });
    for (const T value : values) {
      expect_refused([&](auto& vector) { vector.front() = value; });
      expect_refused([&](auto& vector) { vector.back() = value; });
    }
  };
  for (const char* name :
       {"support.dense", "support.sparse.values", "support.weights", "pairs.intercepts", "pairs.sigmoids"})
    damage(name, {std::nan(""), HUGE_VAL});
  for (const char* name : {"support.group_sizes", "support.sparse.offsets", "support.sparse.width"})
    damage(name, {Index{-1}, Index{1}, std::numeric_limits<Index>::max()});
  damage("support.rows", std::initializer_list<Index>{});
  damage("support.dense_terms", {-1, 0, 2, 12});
  damage("support.sparse.terms", {-1, 0, 1, 12});
}

}  // namespace
}  // namespace lockstep::test::svm_kernel
