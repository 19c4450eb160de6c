// The heavy kernels that read a linear model's rows, against naive sums.
#include "support/linear_bench.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_DEVICE_SUITE(LinearKernels);

/// Every width in each type and storage. The other choices take turns.
std::vector<DesignCase> dense_cases(const Runtime& runtime) {
  std::vector<DesignCase> cases;
  for (const bool single : {false, true}) {
    const int widest = ops::widest_panel(runtime.traits().shared_bytes, single ? 4 : 8);
    for (const int columns : {0, 1, 3, 8, 31, 33, 64, 128, 250, 257, 512, 1000, widest - 1, widest}) {
      for (const Storage storage :
           {Storage::packed, Storage::padded, Storage::misaligned, Storage::by_column}) {
        const std::size_t turn = cases.size();
        const Index rows = std::array{33, 1, 257, 31, 4099}[turn % 5];
        cases.push_back({.rows = std::min<Index>(rows, 100'000 / (columns + 1)),
                         .dense = columns,
                         .single = single,
                         .storage = storage,
                         .picks = turn % 3 == 1,
                         .parts = std::array{1, 2, 7, 3, 40, 1, 5}[turn % 7]});
      }
    }
    cases.push_back({.rows = 0, .dense = 3, .single = single, .parts = 2});
    cases.push_back({.rows = 1021, .dense = 250, .single = single});
  }
  return cases;
}

std::vector<DesignCase> sparse_cases(std::initializer_list<int> widths) {
  std::vector<DesignCase> cases;
  for (const EntryKind entries : {EntryKind::categories, EntryKind::floats, EntryKind::doubles}) {
    for (const int columns : widths) {
      for (const Index rows : {0, 1, 33, columns > 100 ? 67 : 1021}) {
        const std::size_t turn = cases.size();
        cases.push_back({rows, std::array{0, 3, 33}[turn % 3], turn % 5 == 0,
                         static_cast<Storage>(turn / 3 % 4), columns, entries, turn % 5 < 2,
                         std::array{1, 3, 2, 8, 1, 5, 4}[turn % 7]});
      }
    }
  }
  return cases;
}

/// With `extras` there are weights, offsets, anchors, an intercept and earlier margins.
void check_pass(Runtime& runtime, const DesignCase& shape, ops::RowLoss loss, bool extras) {
  DesignBench bench(runtime, shape);
  const Index all_rows = bench.cells.rows();
  const auto labels = vector_of(all_rows, [&](Index) {
    return bench.random.below(2) == 0 ? 1 : loss.is_hinge ? -1 : 0;
  });
  const std::vector<double> weights = uneven_weights(extras ? all_rows : 0);
  const std::vector<double> offsets = bench.draw(extras ? all_rows : 0);
  const std::vector<double> anchors = bench.draw(extras ? all_rows : 0);
  const std::vector<double> earlier = bench.draw(shape.rows);
  const double size = 1 / std::sqrt(shape.dense + 1);
  const std::vector<double> coefficients = bench.draw(shape.dense + 1, -size, size);
  loss.y = {labels.data(), weights.data(), offsets.data()};
  loss.anchors = anchors.data();
  std::vector<double> margins, slopes, curvatures, sums(shape.dense + ops::RowSums::size);
  for (Index i = 0; i < shape.rows; ++i) {
    double margin = extras ? earlier[i] + coefficients.back() : 0;
    for (int j = 0; j < shape.dense; ++j) margin += bench.at(i, j) * coefficients[j];
    const ops::LossTerm term = loss.at(bench.picked[i], margin);
    margins.push_back(margin);
    slopes.push_back(term.slope);
    curvatures.push_back(term.curvature);
    for (int j = 0; j <= shape.dense; ++j) sums[j] += term.slope * bench.at(i, j);
    sums[shape.dense + 1] += term.value;
    sums[shape.dense + 2] += term.curvature;
    sums[shape.dense + 3] += std::abs(term.slope);
  }
  Arena& arena = bench.arena;
  loss.y = {arena.upload(labels), arena.upload(weights), arena.upload(offsets)};
  loss.anchors = arena.upload(anchors);
  const double* uploaded = arena.upload(coefficients);
  for (const bool sums_wanted : {true, false}) {
    const bool terms_wanted = sums_wanted && shape.parts != 2;
    const ops::DensePass pass{
        bench.x.dense,
        bench.rows,
        uploaded,
        extras ? uploaded + shape.dense : nullptr,
        extras,
        arena.upload(earlier),
        loss,
        terms_wanted ? bench.blank(shape.rows) : nullptr,
        terms_wanted ? bench.blank(shape.rows) : nullptr,
        {sums_wanted ? bench.blank(shape.parts * std::ssize(sums)) : nullptr, shape.parts}};
    runtime.run(pass);
    bench.expect_holds("margins", pass.margins, margins);
    if (sums_wanted) bench.expect_total(pass.parts, sums);
    if (terms_wanted) bench.expect_holds("slopes", pass.slopes, slopes);
    if (terms_wanted) bench.expect_holds("curvatures", pass.curvatures, curvatures);
  }
}

TEST_P(LinearKernels, ADensePassGivesMarginsLossesAndTheGradient) {
  using enum glm::Family;
  const std::vector<ops::RowLoss> losses{{.y = {}},
                                         {.y = {}, .likelihood = {binomial, glm::Link::logit}},
                                         {.y = {}, .likelihood = {tweedie, glm::Link::log, 1.5}},
                                         {.y = {}, .likelihood = {binomial, glm::Link::probit}},
                                         {.y = {}, .is_hinge = true, .hinge = {.smoothing = 0.5}}};
  Random random(5);
  for (const DesignCase& shape : dense_cases(runtime())) {
    const ops::RowLoss& loss = losses[random.below(5)];
    check_pass(runtime(), shape, loss, random.below(2) == 0);
  }
}

TEST_P(LinearKernels, DenseMomentsSumEachColumnAndItsSquare) {
  for (const DesignCase& shape : dense_cases(runtime())) {
    DesignBench bench(runtime(), shape);
    const std::vector<double> factors = bench.draw(shape.parts % 2 * shape.rows);
    std::vector<double> sums(2 * shape.dense);
    for (Index i = 0; i < shape.rows; ++i) {
      for (int j = 0; j < shape.dense; ++j) {
        const double term = (factors.empty() ? 1 : factors[i]) * bench.at(i, j);
        sums[j] += term;
        sums[shape.dense + j] += term * bench.at(i, j);
      }
    }
    const ops::Parts parts{bench.blank(shape.parts * std::ssize(sums)), shape.parts};
    runtime().run(ops::DenseMoments{bench.x.dense, bench.rows, bench.arena.upload(factors), parts});
    bench.expect_total(parts, sums);
  }
}

TEST_P(LinearKernels, SparseProductsGiveMarginsAndSums) {
  int turn = 0;
  for (const DesignCase& shape : sparse_cases({3, 31, 257, 7001})) {
    DesignBench bench(runtime(), shape);
    const int outputs = std::array{1, 3, 1, 33, 2}[turn++ % 5];
    const std::vector<double> coefficients = bench.draw(shape.sparse * outputs);
    const std::vector<double> factors = bench.draw(turn % 3 == 0 && outputs == 1 ? 0 : shape.rows * outputs);
    std::vector<double> margins(shape.rows * outputs), sums(coefficients.size()),
        squares(coefficients.size());
    for (Index i = 0; i < shape.rows; ++i) {
      for (int j = 0; j < shape.sparse; ++j) {
        const double value = bench.at(i, shape.dense + 1 + j);
        for (int k = 0; value != 0 && k < outputs; ++k) {
          const double term = value * (factors.empty() ? 1 : factors[i * outputs + k]);
          margins[i * outputs + k] += value * coefficients[j * outputs + k];
          sums[j * outputs + k] += term;
          squares[j * outputs + k] += term * value;
        }
      }
    }
    const ops::SparseMargins product{bench.x.sparse, bench.rows, outputs, bench.arena.upload(coefficients),
                                     bench.blank(std::ssize(margins))};
    runtime().run(product);
    bench.expect_holds("margins", product.margins, margins);
    for (const bool squared : {false, true}) {
      const ops::ScatterRows op{bench.x.sparse,
                                bench.rows,
                                outputs,
                                bench.arena.upload(factors),
                                squared,
                                bench.arena.upload(std::vector<double>(1, shape.rows)),
                                {bench.blank(shape.parts * std::ssize(sums)), shape.parts},
                                bench.blank(std::ssize(sums))};
      runtime().run(op);
      bench.expect_holds(squared ? "squares" : "sums", op.sums, squared ? squares : sums);
    }
  }
}

/// Lifted rows, and the same on the host. Unless it is `plain`, they have factors and scales, and leave
/// columns out.
struct Lift {
  Lift(DesignBench& bench, int outputs, bool plain) {
    for (int j = 0; j < bench.x.columns(); ++j) {
      const bool is_chosen = plain || bench.random.below(4) > 0 || j == bench.x.columns() - 1;
      if (j > bench.x.ones()) places.push_back(is_chosen ? static_cast<int>(chosen.size()) : -1);
      if (is_chosen) chosen.push_back(j);
    }
    const std::vector<double> factors = bench.draw(plain ? 0 : bench.rows.count * outputs);
    const std::vector<double> scales = bench.draw(plain ? 0 : bench.x.columns(), 0.5, 2);
    const auto dense = static_cast<int>(std::ranges::upper_bound(chosen, bench.x.ones()) - chosen.begin());
    view = {bench.x,
            bench.rows,
            outputs,
            bench.arena.upload(factors),
            plain && places.empty() ? nullptr : bench.arena.upload(chosen),
            dense,
            bench.arena.upload(scales)};
    rows = matrix_of<double>(bench.rows.count, std::ssize(chosen) * outputs, [&](Index i, Index at) {
      const int j = chosen[at / outputs];
      return bench.at(i, j) * (plain ? 1 : factors[i * outputs + at % outputs] * scales[j]);
    });
  }

  std::vector<std::int32_t> chosen;
  std::vector<std::int32_t> places;
  ops::LiftedRows view;
  Matrix<double> rows;
};

template <class T>
void check_packing(Runtime& runtime, DesignBench& bench, const Lift& lift) {
  const Index stride = lift.rows.columns() + 3;
  T* out = bench.blank<T>(lift.rows.rows() * stride);
  runtime.run(ops::PackRows<T>{lift.view, out, stride});
  const std::vector<T> packed = runtime.download(out, lift.rows.rows() * stride);
  const auto found = matrix_of<double>(lift.rows.rows(), lift.rows.columns(),
                                       [&](Index i, Index j) { return packed[i * stride + j]; });
  EXPECT_LT(scaled_difference(found, lift.rows), 4 * std::numeric_limits<T>::epsilon());
}

TEST_P(LinearKernels, PackedRowsAreTheLiftedOnes) {
  Random random(5);
  for (const DesignCase& shape : dense_cases(runtime())) {
    DesignBench bench(runtime(), shape);
    const int choice = random.below(3);
    const Lift lift(bench, choice == 2 ? 3 : 1, choice == 0);
    random.below(2) == 0 ? check_packing<float>(runtime(), bench, lift)
                         : check_packing<double>(runtime(), bench, lift);
  }
}

TEST_P(LinearKernels, TheSparseRowsOfAGramMatrixAreSumsOfOuterProducts) {
  Random random(5);
  for (const DesignCase& shape : sparse_cases({3, 31, 257})) {
    DesignBench bench(runtime(), shape);
    const int choice = random.below(3);
    const Lift lift(bench, choice == 2 ? 3 : 1, choice == 0);
    ops::SparseGram op{lift.view,     bench.arena.upload(lift.places), static_cast<int>(lift.chosen.size()),
                       bench.largest, static_cast<double>(shape.rows), {},
                       nullptr};
    op.copies = {bench.blank(shape.parts * op.sum_count()), shape.parts};
    op.sums = bench.blank(op.sum_count());
    runtime().run(op);
    std::vector<double> found = runtime().download(op.sums, op.sum_count());
    std::vector<double> expected(found.size());
    const Index first = lift.view.chosen_dense * lift.view.outputs;
    for (Index a = first; a < op.order(); ++a) {
      const Index start = (a - first) * op.order();
      std::fill(found.begin() + start + a + 1, found.begin() + start + op.order(), 0);
      for (Index i = 0; i < shape.rows; ++i) {
        for (Index b = 0; lift.rows(i, a) != 0 && b <= a; ++b)
          expected[start + b] += lift.rows(i, a) * lift.rows(i, b);
      }
    }
    EXPECT_LT(scaled_difference(found, expected), kernel_tolerance) << "choice " << choice;
  }
}

}  // namespace
}  // namespace lockstep::test
