// One EM step and each kind of score against the naive oracle, on shapes that take every path of the kernels.
#ifdef LOCKSTEP_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

#include "support/devices.hpp"
#include "support/gmm_naive.hpp"
#include "support/process.hpp"

namespace lockstep::test {
namespace {

using enum gmm::Covariance;

LOCKSTEP_DEVICE_SUITE(GmmStep);

constexpr double in_double = 1e-9;
constexpr double in_float = 1e-4;

struct Case {
  Index rows;
  Index columns;
  Index components;
  gmm::Covariance type = full;
  bool weighted = false;
  double incomplete = 0;  ///< The share of rows that lose cells.
  double gap = 0;         ///< Added to the means of every other component.
  Index copies = 1;       ///< Of all the rows, which makes data too long for the oracle to read.
};

/// With the ridge, no variance nears a floor however few rows a component has.
gmm::Options one_step(gmm::Covariance type) {
  return {.covariance = type, .max_iterations = 1, .tolerance = 0, .variance_floor = 0, .ridge = 0.05};
}

/// Data, a start, and what the oracle makes of them.
class Oracle {
 public:
  explicit Oracle(const Case& shape)
      : shape_(shape), start_(overlapping_mixture(shape.components, shape.columns, shape.type)) {
    for (Index k = 1; k < shape.components; k += 2) {
      for (Index j = 0; j < shape.columns; ++j) start_.means(k, j) += shape.gap;
    }
    Matrix<double> distinct = with_holes(draw_from(start_, shape.rows).rows, shape.incomplete);
    // Far from the origin, rounding to float makes different data.
    if (shape.gap > 0) distinct = stored_as<double>(stored_as<float>(distinct));
    // A sparse matrix then has something to leave out.
    for (Index i = 3; shape.gap == 0 && i < shape.rows; i += 7) distinct(i, i % shape.columns) = 0;
    const std::vector<double> own = uneven_weights(shape.weighted ? shape.rows : 0);
    x = matrix_of<double>(shape.rows * shape.copies, shape.columns,
                          [&](Index i, Index j) { return distinct(i % shape.rows, j); });
    weights = vector_of(std::ssize(own) * shape.copies, [&](Index i) { return own[i % shape.rows]; });
    scores_ = naive_scores(start_, distinct, own);
    if (!can_fit()) return;
    next_ = naive_em_step(start_, distinct, own, one_step(shape.type).ridge);
    next_.log_likelihood = naive_scores(next_, distinct, own).log_likelihood;
  }

  void expect_followed(Context& context) const {
    expect_followed(context, "double", x, given_weights(), in_double);
    expect_followed(context, "float", stored_as<float>(x), given_weights(), in_float);
  }

  void expect_followed(Context& context, const char* storage, const Features& rows, const Values& row_weights,
                       double tolerance, const std::vector<ColumnId>& ignore = {}) const {
    SCOPED_TRACE(testing::Message() << shape_.rows * shape_.copies << " rows, " << shape_.columns
                                    << " columns, " << shape_.components << " components, "
                                    << name_of(shape_.type) << (shape_.weighted ? ", weighted" : "")
                                    << ", incomplete " << shape_.incomplete << ", gap " << shape_.gap << ", "
                                    << storage);
    gmm::Model scored = start_;
    if (can_fit()) {
      const gmm::Model found = gmm::fit(context, rows, one_step(shape_.type),
                                        {.weights = row_weights, .ignore = ignore, .start = &start_});
      EXPECT_LT(largest_difference(found, next_), tolerance);
      EXPECT_NEAR(found.log_likelihood, next_.log_likelihood, tolerance);
      EXPECT_THAT(found.report.history.at(0).values, testing::ElementsAre(found.log_likelihood));
      EXPECT_NEAR(found.total_weight / total_weight(), 1, tolerance / 100);
      EXPECT_THAT(found.collapsed, testing::IsEmpty());
      scored.schema = found.schema;
    }
    expect_row_scores(context, scored, rows, tolerance);
    expect_evaluation(gmm::evaluate(context, scored, rows, row_weights), tolerance);
  }

  [[nodiscard]] Values given_weights() const { return shape_.weighted ? Values(weights) : Values(); }

  Matrix<double> x;
  std::vector<double> weights;

 private:
  [[nodiscard]] bool can_fit() const { return shape_.rows * shape_.copies >= shape_.components; }
  [[nodiscard]] double total_weight() const { return scores_.total_weight * shape_.copies; }

  void expect_row_scores(Context& context, const gmm::Model& model, const Features& rows,
                         double tolerance) const {
    const std::vector<std::int32_t> labels = gmm::predict(context, model, rows);
    const std::vector<double> log_densities = gmm::log_density(context, model, rows);
    const Matrix<double> probabilities = gmm::probabilities(context, model, rows);
    ASSERT_THAT((std::array<Index, 3>{std::ssize(labels), std::ssize(log_densities), probabilities.rows()}),
                testing::Each(x.rows()));
    for (Index i = 0; i < x.rows(); ++i) {
      const std::span<const double> expected = scores_.probabilities.row(i % shape_.rows);
      const double top = std::ranges::max(expected);
      const double log_density = scores_.log_densities[i % shape_.rows];
      ASSERT_NEAR(log_densities[i], log_density, tolerance * std::max(1.0, std::abs(log_density) / 10))
          << "row " << i;
      ASSERT_LT(largest_difference(probabilities.row(i), expected), tolerance * top) << "row " << i;
      ASSERT_TRUE(labels[i] >= 0 && labels[i] < shape_.components) << "row " << i;
      ASSERT_GT(expected[labels[i]], (1 - tolerance) * top) << "row " << i;
    }
  }

  void expect_evaluation(const std::vector<Score>& found, double tolerance) const {
    const Index k = shape_.components;
    const Index d = shape_.columns;
    const Index parameters =
        k - 1 + k * d +
        std::array{k * d * (d + 1) / 2, d * (d + 1) / 2, k * d, k}[static_cast<int>(shape_.type)];
    const double deviance = -2 * total_weight() * scores_.log_likelihood;
    const auto score = [](const char* name, double value, double slack) {
      return testing::FieldsAre(name, testing::DoubleNear(value, slack));
    };
    const double slack = tolerance * (2 * total_weight() + parameters / 100.0);
    EXPECT_THAT(found,
                testing::ElementsAre(score("log_likelihood", scores_.log_likelihood, tolerance),
                                     score("bic", deviance + parameters * std::log(total_weight()), slack),
                                     score("aic", deviance + 2 * parameters, slack)));
  }

  Case shape_;
  gmm::Model start_;
  NaiveScores scores_;
  gmm::Model next_;
};

void expect_followed(Context& context, const std::vector<Case>& cases) {
  for (const Case& shape : cases) Oracle(shape).expect_followed(context);
}

void expect_followed_for_each_type(Context& context, const std::vector<Case>& cases) {
  for (Case shape : cases) {
    for (const gmm::Covariance type : covariance_types) {
      shape.type = type;
      Oracle(shape).expect_followed(context);
    }
  }
}

TEST_P(GmmStep, IsTheOraclesForAnyNumberOfRows) {
  for (const Index rows : awkward_sizes) {
    expect_followed_for_each_type(
        context(), {{rows, 3, std::min<Index>(rows, 3)},
                    {.rows = rows, .columns = 2, .components = 2, .weighted = true, .incomplete = 0.3}});
  }
}

TEST_P(GmmStep, IsTheOraclesForAnyNumberOfColumns) {
  for (const Index columns : {1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 17, 37}) {
    expect_followed_for_each_type(
        context(), {{131, columns, 2}, {.rows = 67, .columns = columns, .components = 9, .weighted = true}});
  }
}

// Over 240 correlated columns, a GPU inverts a covariance outside its fast memory.
TEST_P(GmmStep, IsTheOraclesForWideRows) {
  expect_followed(context(), {{161, 130, 2, full},
                              {67, 130, 9, tied, true},
                              {131, 130, 17, diagonal, true},
                              {131, 130, 33, spherical},
                              {67, 300, 2, full, true},
                              {33, 300, 1, tied},
                              {131, 300, 9, diagonal},
                              {131, 300, 2, spherical, true}});
}

TEST_P(GmmStep, IsTheOraclesForAnyNumberOfComponents) {
  for (const Index components : {1, 2, 8, 9, 17, 25, 33, 41, 70}) {
    expect_followed_for_each_type(context(),
                                  {{.rows = 131, .columns = 4, .components = components, .weighted = true}});
    expect_followed(context(),
                    {{97, 1, components}, {97, 9, components, full}, {97, 17, components, diagonal}});
  }
}

// Where columns and components together pass about 430, a GPU's tile leaves shared memory, and the pass takes
// two kernels. Before that, its tiles shorten.
TEST_P(GmmStep, IsTheOraclesWhereATileOutgrowsFastMemory) {
  expect_followed(context(), {{257, 3, 150, full},
                              {307, 7, 300, diagonal, true},
                              {521, 3, 500, full, true},
                              {521, 2, 500, tied, false, 0.1},
                              {521, 1, 500, spherical},
                              {.rows = 131, .columns = 9, .components = 1000, .type = diagonal, .copies = 9},
                              {.rows = 67, .columns = 300, .components = 150, .type = diagonal, .copies = 3},
                              {67, 500, 2, diagonal},
                              {67, 500, 9, spherical, true},
                              {33, 450, 1, full}});
}

TEST_P(GmmStep, ScoresFewerRowsThanComponents) {
  expect_followed_for_each_type(
      context(), {{1, 4, 9}, {.rows = 33, .columns = 3, .components = 1000, .incomplete = 0.3}});
}

// Tiles are at their longest, each block takes several, and two kernels take several waves.
TEST_P(GmmStep, IsTheOraclesForLongData) {
  expect_followed(
      context(),
      {{80'021, 2, 3, full, true, 0.05},
       {.rows = 401, .columns = 8, .components = 17, .type = full, .copies = 201},
       {.rows = 401, .columns = 17, .components = 41, .type = diagonal, .weighted = true, .copies = 201},
       {.rows = 101, .columns = 2, .components = 450, .type = full, .weighted = true, .copies = 347}});
}

// A GPU reads many uncorrelated columns straight from the data, with sums that stay in registers or do not.
// Some blocks take several tiles.
TEST_P(GmmStep, IsTheOraclesWhereCellsAreStreamed) {
  for (const auto& [columns, components] :
       {std::pair(101, 3), {397, 10}, {83, 29}, {70, 41}, {64, 64}, {77, 59}, {9, 140}}) {
    expect_followed(context(), {{.rows = 151,
                                 .columns = columns,
                                 .components = components,
                                 .type = diagonal,
                                 .weighted = columns % 2 == 1,
                                 .copies = 241}});
  }
}

// On long data, a CPU rounds the shares that rows have in distant components.
TEST_P(GmmStep, IsTheOraclesWhereSmallSharesAreRounded) {
  expect_followed(context(),
                  {{.rows = 1021, .columns = 24, .components = 8, .type = full, .gap = 1, .copies = 97},
                   {.rows = 1021,
                    .columns = 40,
                    .components = 8,
                    .type = diagonal,
                    .weighted = true,
                    .gap = 0.8,
                    .copies = 97}});
}

TEST_P(GmmStep, IsTheOraclesWithMissingCells) {
  for (const auto& [columns, components] :
       {std::pair(1, 3), {2, 1}, {3, 70}, {4, 8}, {7, 33}, {8, 9}, {9, 2}, {17, 17}, {37, 2}})
    expect_followed_for_each_type(context(), {{131, columns, components, full, columns % 2 == 1, 0.3}});
  expect_followed_for_each_type(
      context(),
      {{1021, 5, 3, full, false, 1}, {4099, 5, 3, full, true, 0.002}, {33, 130, 2, full, false, 0.3}});
  expect_followed(context(), {{17, 300, 1, full, false, 0.3}, {131, 300, 9, diagonal, true, 0.3}});
}

// Sums about one centre lose float's digits at the first gap, and double's at the second.
TEST_P(GmmStep, IsTheOraclesWhenComponentsLieFarApart) {
  for (const double gap : {60.0, 1e6}) {
    expect_followed_for_each_type(context(), {{257, 1, 2, full, false, 0, gap},
                                              {1021, 3, 9, full, true, 0, gap},
                                              {131, 17, 4, full, false, 0.3, gap},
                                              {131, 4, 41, full, true, 0.1, gap}});
    expect_followed(context(),
                    {{101, 2, 450, diagonal, false, 0, gap, 5}, {401, 3, 4, full, true, 0.05, gap, 201}});
  }
}

/// The same cells, in every other column of every other row. Any read between them is refused as infinite.
template <class T>
Matrix<T> spaced_out(const Matrix<double>& x) {
  return matrix_of<T>(2 * x.rows(), 2 * x.columns(),
                      [&](Index i, Index j) { return i % 2 + j % 2 == 0 ? x(i / 2, j / 2) : HUGE_VAL; });
}

/// `place` gives an array's address in `memory`.
template <class T, class Place>
void expect_layouts_followed(Context& context, const Oracle& oracle, Memory memory, const Place& place) {
  const double tolerance = std::is_same_v<T, float> ? in_float : in_double;
  const Matrix<double>& x = oracle.x;
  const Index rows = x.rows();
  const Index d = x.columns();
  const auto own =
      vector_of<double>(2 * rows, [&](Index i) { return i % 2 == 0 ? oracle.weights[i / 2] : -1; });
  const Values weights = VectorView<double>(place(std::span(own)), rows, 2, memory);
  const auto expect = [&](const char* storage, const Features& cells,
                          const std::vector<ColumnId>& ignore = {}) {
    oracle.expect_followed(context, storage, cells, weights, tolerance, ignore);
  };
  const Matrix<T> plain = stored_as<T>(x);
  expect("row-major", row_major(place(plain.values()), rows, d, memory));
  const Matrix<T> transposed = matrix_of<T>(d, rows, [&](Index j, Index i) { return x(i, j); });
  expect("column-major", column_major(place(transposed.values()), rows, d, memory));
  const Matrix<T> spaced = spaced_out<T>(x);
  expect("strided", MatrixView<T>(place(spaced.values()), rows, d, 4 * d, 2, memory));
  expect("evenly chosen columns", MatrixView<T>(place(spaced.values()), rows, 2 * d, 4 * d, 1, memory),
         vector_of<ColumnId>(d, [](Index j) { return 2 * j + 1; }));
  const Matrix<T> wider = matrix_of<T>(
      rows, d + 2, [&](Index i, Index j) { return j == 0 || j == 2 ? HUGE_VAL : x(i, j == 1 ? 0 : j - 2); });
  expect("unevenly chosen columns", row_major(place(wider.values()), rows, d + 2, memory), {0, 2});
  const CsrMatrix<T> sparse = without_zeros(plain);
  expect("CSR", CsrView<T>{place(std::span(sparse.offsets)), place(std::span(sparse.indices)),
                           place(std::span(sparse.values)), rows, d, memory});
}

const std::array stored_cases{Case{257, 1, 3, full, true, 0.1}, Case{1021, 5, 3, full, true},
                              Case{257, 9, 9, diagonal, true, 0.2}, Case{131, 99, 9, diagonal, true}};

TEST_P(GmmStep, IsTheOraclesHoweverTheRowsAreStored) {
  const auto in_place = [](auto values) { return values.data(); };
  for (const Case& shape : stored_cases) {
    const Oracle oracle(shape);
    expect_layouts_followed<double>(context(), oracle, Memory::host, in_place);
    expect_layouts_followed<float>(context(), oracle, Memory::host, in_place);
    const Table table =
        table_of(oracle.x, {Column::numeric("weight", oracle.weights),
                            Column::text("note", std::vector<std::string>(shape.rows, "text"))});
    oracle.expect_followed(context(), "Table", table, table["weight"], in_double, {"note"});
  }
}

TEST_P(GmmStep, IsTheOraclesForEachOfManyColumnsAtOnce) {
  for (const Case& shape : std::vector<Case>{{1, 3, 1},
                                             {33, 300, 2, diagonal},
                                             {1021, 7, 10, full, true, 0.3},
                                             {257, 2, 41, tied},
                                             {4099, 9, 2, spherical, false, 0.3},
                                             {457, 2, 450, diagonal, true},
                                             {257, 4, 4, diagonal, true, 0.1, 1e6}}) {
    SCOPED_TRACE(testing::Message() << shape.rows << " rows, " << shape.columns << " columns, "
                                    << shape.components << " components");
    const std::vector<double> weights = uneven_weights(shape.weighted ? shape.rows : 0);
    gmm::ColumnMixtures start;
    std::vector<Matrix<double>> columns;
    for (Index j = 0; j < shape.columns; ++j) {
      // Columns differ in their numbers of components, and in whether those lie far apart.
      gmm::Model& own = start.columns.emplace_back(
          overlapping_mixture(std::max<Index>(shape.components - j % 3, 1), 1, shape.type, j + 1));
      for (Index k = 1; j % 2 == 1 && k < own.components(); k += 2) own.means(k) += shape.gap;
      columns.push_back(draw_from(own, shape.rows, j + 7).rows);
    }
    const Matrix<float> x = stored_as<float>(with_holes(
        matrix_of<double>(shape.rows, shape.columns, [&](Index i, Index j) { return columns[j](i); }),
        shape.incomplete));
    const gmm::Extras<gmm::ColumnMixtures> extras{.weights = shape.weighted ? Values(weights) : Values(),
                                                  .start = &start};
    const gmm::ColumnMixtures floats = gmm::fit_columns(context(), x, one_step(shape.type), extras);
    const gmm::ColumnMixtures doubles =
        gmm::fit_columns(context(), stored_as<double>(x), one_step(shape.type), extras);
    for (Index j = 0; j < shape.columns; ++j) {
      const Matrix<double> column = matrix_of<double>(shape.rows, 1, [&](Index i, Index) { return x(i, j); });
      const gmm::Model expected =
          naive_em_step(start.columns[j], column, weights, one_step(shape.type).ridge);
      ASSERT_LT(largest_difference(doubles.columns.at(j), expected), in_double) << "column " << j;
      ASSERT_LT(largest_difference(floats.columns.at(j), expected), in_float) << "column " << j;
      ASSERT_NEAR(doubles.columns[j].log_likelihood, naive_scores(expected, column, weights).log_likelihood,
                  in_double)
          << "column " << j;
    }
  }
}

using GmmStepOnCuda = OnCuda;

TEST_F(GmmStepOnCuda, IsTheOraclesOnThePathsForOlderGpus) {
  const ScopedVariable portable("LOCKSTEP_CUDA_PORTABLE", "1");
  Context gpu("cuda");
  expect_followed_for_each_type(gpu,
                                {{33, 1, 2}, {1021, 8, 9, full, true, 0.1}, {131, 17, 41}, {257, 3, 150}});
  expect_followed(gpu, {{67, 130, 2}, {.rows = 401, .columns = 7, .components = 17, .copies = 201}});
}

#ifdef LOCKSTEP_HAS_CUDA
TEST_F(GmmStepOnCuda, IsTheOraclesForRowsInDeviceMemory) {
  Context gpu("cuda");
  std::vector<std::shared_ptr<void>> copies;
  const auto upload = [&]<class T>(std::span<const T> values) {
    void* memory = nullptr;
    EXPECT_EQ(cudaMalloc(&memory, values.size_bytes()), cudaSuccess);
    copies.emplace_back(memory, cudaFree);
    EXPECT_EQ(cudaMemcpy(memory, values.data(), values.size_bytes(), cudaMemcpyHostToDevice), cudaSuccess);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    return static_cast<const T*>(memory);
  };
  for (const Case& shape : stored_cases) {
    const Oracle oracle(shape);
    expect_layouts_followed<double>(gpu, oracle, Memory::device, upload);
    expect_layouts_followed<float>(gpu, oracle, Memory::device, upload);
  }
}
#endif

}  // namespace
}  // namespace lockstep::test
