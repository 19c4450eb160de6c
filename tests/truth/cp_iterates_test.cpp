// Plain ALS takes the steps of the textbook algorithm, whichever way the library orders the work.
#include "support/cp_checks.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_DEVICE_SUITE(CpIterates);

/// Gauss-Jordan on [A | b], where A is positive definite. The solution replaces b.
void solve(Matrix<double>& system) {
  for (Index pivot = 0; pivot < system.rows(); ++pivot) {
    for (Index i = 0; i < system.rows(); ++i) {
      const double multiple = (system(i, pivot) - (i == pivot ? 1 : 0)) / system(pivot, pivot);
      for (Index j = pivot; j < system.columns(); ++j) system(i, j) -= multiple * system(pivot, j);
    }
  }
}

/// Each row of the mode's factor solves the normal equations of its own observed entries.
void update_mode(cp::Model& model, const Entries& x, Index mode, double ridge) {
  const Index rank = model.rank();
  std::vector systems(
      x.shape[mode], matrix_of<double>(rank, rank + 1, [&](Index r, Index s) { return r == s ? ridge : 0; }));
  std::vector<double> row;
  for (Index n = 0; n < std::ssize(x.values); ++n) {
    khatri_rao_row(model.factors, x, n, mode, row);
    row.push_back(x.values[n]);
    Matrix<double>& system = systems[x.coordinates[n * model.order() + mode]];
    for (Index r = 0; r < rank; ++r) {
      for (Index s = 0; s <= rank; ++s) system(r, s) += row[r] * row[s];
    }
  }
  for (Matrix<double>& system : systems) solve(system);
  model.factors[mode] =
      matrix_of<double>(x.shape[mode], rank, [&](Index i, Index r) { return systems[i](r, rank); });
}

/// The textbook's iterates, from a start with unit columns and weights.
class NaiveAls {
 public:
  NaiveAls(const Dense& x, const cp::Options& options)
      : x_(observed(x)),
        options_(options),
        start_(with_unit_columns(random_model(x.shape, options.rank, 1))),
        model_(start_) {
    for (int sweep = 0; sweep < options.max_sweeps; ++sweep) {
      double squares = 0;
      for (int mode = 0; mode < model_.order(); ++mode) {
        if (std::ranges::count(options.fixed_modes, mode) > 0) continue;
        update_mode(model_, x_, mode, options.ridge);
        for (const double value : model_.factors[mode].values()) squares += value * value;
      }
      errors_.push_back(naive_error(model_, x_, options.ridge * squares));
    }
  }

  void expect_followed(Context& context, const AnyTensor& x, double tolerance) const {
    SCOPED_TRACE(testing::Message() << testing::PrintToString(x_.shape) << ", rank " << options_.rank << ", "
                                    << options_.max_sweeps << " sweeps");
    const cp::Model found = cp::fit(context, x, options_, {.start = &start_});
    EXPECT_THAT(history_of(found), testing::Pointwise(testing::DoubleNear(tolerance), errors_));
    EXPECT_LT(largest_difference(naive_values(found, x_), naive_values(model_, x_)), 100 * tolerance);
    EXPECT_NEAR(found.relative_error, naive_error(model_, x_), tolerance);
    EXPECT_NEAR(found.loss / naive_loss(model_, x_), 1, 10 * tolerance);
    EXPECT_TRUE(in_normal_form(found));
  }

 private:
  Entries x_;
  cp::Options options_;
  cp::Model start_;
  cp::Model model_;
  std::vector<double> errors_;
};

constexpr double in_double = 1e-11;
constexpr double in_float = 1e-5;

void expect_dense_followed(Context& context, const Dense& x, const cp::Options& options) {
  const NaiveAls naive(x, options);
  for (const Layout layout : both_layouts) {
    SCOPED_TRACE(layout == Layout::row_major ? "row-major" : "column-major");
    naive.expect_followed(context, Stored<double>(x, layout), in_double);
    naive.expect_followed(context, Stored<float>(x, layout), in_float);
  }
}

Dense noise(const Shape& shape) { return random_tensor(shape, -1, 1); }

TEST_P(CpIterates, AreTheTextbooksForEveryShapeOfDimensionTree) {
  const std::vector<Shape> shapes{{33, 20},        {5, 300},         {32, 32, 32},   {5, 201, 61},
                                  {700, 5, 6},     {5, 700, 6},      {6, 5, 700},    {4, 3, 5},
                                  {40, 1, 37},     {13, 12, 11, 14}, {3, 90, 4, 31}, {130, 3, 4, 5},
                                  {3, 4, 3, 4, 5}, {7, 6, 40, 3, 5}};
  for (const Shape& shape : shapes) {
    for (const int sweeps : {3, 4}) expect_dense_followed(context(), noise(shape), plain_als(3, sweeps));
  }
}

// Sides that are long beside the rank let one contraction serve the end of a sweep and the start of the next.
TEST_P(CpIterates, AreTheTextbooksWhereverATreeThatSpansSweepsIsStopped) {
  for (const int sweeps : {1, 2, 3, 4, 5, 7}) {
    expect_dense_followed(context(), noise({24, 25, 26}), plain_als(2, sweeps));
    expect_dense_followed(context(), noise({10, 11, 9, 12}), plain_als(1, sweeps));
  }
}

TEST_P(CpIterates, AreTheTextbooksAtHighRanks) {
  for (const int rank : {10, 17, 33, 70})
    expect_dense_followed(context(), noise({15, 16, 17}), plain_als(rank, 2));
}

TEST_P(CpIterates, AreTheTextbooksForSparseTensors) {
  for (const Shape& shape : {Shape{33, 20}, Shape{31, 12, 17}, Shape{300, 4, 5}, Shape{5, 6, 4, 7, 3}}) {
    const Dense x = with_share(noise(shape), 0.9, 0);
    const NaiveAls naive(x, plain_als(3, 5));
    naive.expect_followed(context(), nonzeros(x), in_double);
    naive.expect_followed(context(), nonzeros<float>(x), in_float);
  }
}

TEST_P(CpIterates, AreTheTextbooksWithMissingEntries) {
  for (const Shape& shape : {Shape{63, 50}, Shape{21, 12, 17}, Shape{7, 6, 9, 8}}) {
    for (const double share : {0.01, 0.6})
      expect_dense_followed(context(), with_share(noise(shape), share, NAN), plain_als(3, 5));
  }
}

TEST_P(CpIterates, AreTheTextbooksWithARidgeOrFixedModes) {
  const Dense x = noise({21, 22, 17});
  const Dense sparse = with_share(x, 0.5, 0);
  for (const std::vector<int>& fixed : std::vector<std::vector<int>>{{}, {0}, {1}, {2}, {2, 0}, {1, 2}}) {
    for (const double ridge : {0.0, 0.05}) {
      SCOPED_TRACE(testing::Message() << "ridge " << ridge << ", fixed " << testing::PrintToString(fixed));
      cp::Options options = plain_als(2, 3);
      options.fixed_modes = fixed;
      options.ridge = ridge;
      expect_dense_followed(context(), x, options);
      expect_dense_followed(context(), with_share(x, 0.2, NAN), options);
      NaiveAls(sparse, options).expect_followed(context(), nonzeros(sparse), in_double);
    }
  }
}

// The values are TensorLy 0.9.0's:
//   n = np.arange(np.prod(shape)); x = (n * n % 101 / 101 + np.sin(n / 7)).reshape(shape)
//   start = [np.cos(1 + mode + np.outer(np.arange(side) + 1, np.arange(rank) + 1))
//            for mode, side in enumerate(shape)]
//   model, errors = parafac(x, rank, init=(np.ones(rank), start), n_iter_max=25, tol=0, return_errors=True)
//   errors[[0, 1, 2, 9, 24]], cp_to_tensor(model).ravel()[[0, 100, 200, 300]]
TEST_P(CpIterates, AreTensorLys) {
  struct Certified {
    Shape shape;
    int rank;
    std::vector<double> errors;
    std::vector<double> entries;
  };
  const std::vector<Certified> runs{
      {{6, 7, 8},
       3,
       {0.887439865394018, 0.4846392580908634, 0.361280776146869, 0.3356521631815663, 0.3147015722291564},
       {0.38888280588931284, 1.187116825476662, -0.5026376772142276, -0.7878285456030895}},
      {{5, 4, 6, 7},
       4,
       {0.9722728979328629, 0.7492765746532098, 0.5661759448944677, 0.33662867068755825, 0.3235427882719903},
       {0.410635526309782, 1.4031741789888004, -0.015303864802614434, -0.644320360178576}}};
  for (const Certified& run : runs) {
    const Dense x = tensor_of(run.shape, [](Index n) { return n * n % 101 / 101.0 + std::sin(n / 7.0); });
    cp::Model start{.weights = std::vector<double>(run.rank, 1)};
    for (const Index side : run.shape) {
      start.factors.push_back(matrix_of<double>(
          side, run.rank, [&](Index i, Index r) { return std::cos(1 + start.order() + (i + 1) * (r + 1)); }));
    }
    const cp::Model model = cp::fit(context(), x, plain_als(run.rank, 25), {.start = &start});
    const std::vector<double>& errors = history_of(model);
    ASSERT_EQ(errors.size(), 25U);
    EXPECT_LT(
        largest_difference(std::array{errors[0], errors[1], errors[2], errors[9], errors[24]}, run.errors),
        1e-10);
    const std::vector<double> values = cp::reconstruct(context(), model).values;
    EXPECT_LT(largest_difference(vector_of(4, [&](Index i) { return values[100 * i]; }), run.entries), 1e-9);
  }
}

}  // namespace
}  // namespace lockstep::test
