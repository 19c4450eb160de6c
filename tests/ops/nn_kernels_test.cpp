// The products of dense layers, against naive sums.
#include <numeric>

#include "ops/nn.hpp"
#include "support/network_bench.hpp"

namespace lockstep::test {
namespace {

using ops::Flow;

LOCKSTEP_DEVICE_SUITE(LayerKernels);

struct Shape {
  int rows;
  int columns;
  int terms;
};

/// The row that row i repeats, or i. Row 0 is common, and some others come twice.
Index original(Index i) { return i % 7 == 5 ? 0 : i % 7 == 6 ? i / 14 * 7 + 1 : i; }

void repeat_rows(Numbers& matrix, Index rows, Index columns) {
  for (Index at = 0; at < rows * columns; ++at)
    matrix[at] = matrix[original(at / columns) * columns + at % columns];
}

/// a (rows x terms), b (terms x columns) and their product, however a flow lays them out. Like the tokens of
/// a text, some rows of each repeat an earlier one.
struct Factors : Shape {
  explicit Factors(const Shape& shape) : Shape(shape), product(Index{rows} * columns) {
    Random random(rows + columns + terms);
    a = draw_floats(random, Index{rows} * terms);
    b = draw_floats(random, Index{terms} * columns);
    repeat_rows(a, rows, terms);
    repeat_rows(b, terms, columns);
    start = draw_floats(random, Index{rows + 1} * columns);
    for (Index i = 0; i < rows; ++i) {
      for (Index k = 0; k < terms; ++k) {
        const double factor = a[i * terms + k];
        for (Index j = 0; j < columns; ++j) product[i * columns + j] += factor * b[k * columns + j];
      }
    }
  }

  Numbers a;
  Numbers b;
  Numbers start;  ///< What c holds before it is added to. Its first row is also the bias.
  Numbers product;
};

struct Setting {
  Flow flow;
  bool extras;  ///< Chosen rows, gaps between rows, and the flow's bias, adding or sums.
  bool exact = true;
  bool parts = false;
};

/// A product in the backend's memory, of c's rows from `first` on. All gaps are NaN.
template <class T>
class Product {
 public:
  Product(Arena& arena, const Factors& factors, const Setting& setting, int first = 0)
      : arena_(&arena), factors_(&factors), setting_(setting), gap_(setting.extras ? ops::width_step : 0) {
    const auto [flow, extras, exact, parts] = setting;
    const int rows = factors.rows - first;
    const int columns = factors.columns;
    const int terms = factors.terms;
    const double* a = factors.a.data() + Index{first} * terms;
    const double* b = factors.b.data();
    Numbers c(Index{rows + 1} * (columns + gap_), NAN);
    const bool adds = extras && flow == Flow::backward;
    for (Index i = 0; adds && i < rows; ++i)
      std::copy_n(factors.start.begin() + (first + i) * columns, columns, c.begin() + i * (columns + gap_));
    view = {flow == Flow::gradient ? lay_out(a, terms, rows, true, false)
                                   : lay_out(a, rows, terms, false, extras && flow == Flow::forward),
            flow == Flow::forward ? lay_out(b, columns, terms, true, false)
                                  : lay_out(b, terms, columns, false, extras && flow == Flow::gradient),
            upload_as<T>(arena, c),
            columns + gap_,
            rows,
            columns,
            terms,
            extras && flow == Flow::forward ? upload_as<T>(arena, factors.start) : nullptr,
            adds,
            extras && flow == Flow::gradient ? poisoned<T>(arena, rows + 1) : nullptr};
  }

  /// c with its gaps and one more row, and then the sums and one more value.
  [[nodiscard]] Numbers results(Runtime& runtime) const {
    Numbers all = download_numbers(runtime, view.c, Index{view.rows + 1} * view.stride);
    for (const double sum : download_numbers(runtime, view.sums, view.rows + 1)) all.push_back(sum);
    return all;
  }

  void check(Runtime& runtime) const {
    SCOPED_TRACE(testing::Message() << view.rows << " x " << view.columns << " of " << view.terms
                                    << " terms, flow " << static_cast<int>(setting_.flow) << ", extras "
                                    << setting_.extras << ", exact " << setting_.exact << ", parts "
                                    << setting_.parts << ", " << sizeof(T) << " bytes");
    const Numbers found = results(runtime);
    RelativeError entries;
    RelativeError sums;
    for (Index i = 0; i < view.rows; ++i) {
      for (Index j = 0; j < view.columns; ++j) {
        const Index at = i * view.columns + j;
        const double start = view.adds ? factors_->start[at] : view.bias != nullptr ? factors_->start[j] : 0;
        entries.add(found[i * view.stride + j], start + factors_->product[at]);
      }
      const auto row = factors_->a.begin() + i * view.terms;
      if (view.sums != nullptr)
        sums.add(found[Index{view.rows + 1} * view.stride + i], std::accumulate(row, row + view.terms, 0.0));
    }
    EXPECT_LT(entries.value(), network_tolerance<T>(runtime, setting_.exact));
    EXPECT_LT(sums.value(), network_tolerance<T>(runtime, setting_.exact));
    EXPECT_EQ(std::ranges::count_if(found, [](double value) { return !std::isnan(value); }),
              Index{view.rows} * (view.columns + (view.sums != nullptr ? 1 : 0)))
        << "values were written";
  }

  ops::LayerProduct<T> view{};

 private:
  /// Stores rows x columns, from a matrix that has that shape or is turned. Chosen rows that repeat are
  /// stored once.
  ops::LayerRows<T> lay_out(const double* values, int rows, int columns, bool turned, bool chosen) {
    std::vector<std::int32_t> places(rows + (chosen ? 3 : 0));
    std::iota(places.begin(), places.end(), 0);
    if (chosen) std::ranges::shuffle(places, Random().engine());
    for (int i = 0; chosen && i < rows; ++i) {
      const double* row = values + Index{i} * columns;
      if (std::equal(row, row + columns, values + original(i) * columns)) places[i] = places[original(i)];
    }
    const int stride = columns + gap_;
    Numbers stored(std::ssize(places) * stride, NAN);
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < columns; ++j)
        stored[Index{places[i]} * stride + j] = values[turned ? j * rows + i : i * columns + j];
    }
    return {upload_as<T>(*arena_, stored), stride, chosen ? arena_->upload(places) : nullptr};
  }

  Arena* arena_;
  const Factors* factors_;
  Setting setting_;
  int gap_;
};

/// Runs the products in one operation, and returns their results.
template <class T>
std::vector<Numbers> multiply(Runtime& runtime, std::span<const Factors> group, const Setting& setting,
                              int first = 0) {
  Arena arena(runtime);
  ops::MultiplyLayers<T> op{setting.flow, setting.exact};
  if (setting.parts) op.parts = arena.allocate<T>(op.gpu_workspace);
  std::vector<Product<T>> products;
  for (const Factors& factors : group) op.add(products.emplace_back(arena, factors, setting, first).view);
  runtime.run(op);
  std::vector<Numbers> results;
  for (const Product<T>& product : products) {
    if (first == 0) product.check(runtime);
    results.push_back(product.results(runtime));
  }
  return results;
}

/// Each shape alone, and then several at a time.
void check_flow(Runtime& runtime, Flow flow, const std::vector<Shape>& shapes) {
  const std::vector<Factors> all(shapes.begin(), shapes.end());
  std::vector<Setting> settings{{flow, false}, {flow, true}};
  if (runtime.traits().is_gpu)
    settings.insert(settings.end(),
                    {{flow, true, true, true}, {flow, true, false, false}, {flow, false, false, true}});
  for (const Setting& setting : settings) {
    for (const std::size_t count : {1, ops::MultiplyLayers<float>::most}) {
      for (std::size_t first = 0; first < all.size(); first += count) {
        const auto group = std::span(all).subspan(first, std::min(count, all.size() - first));
        multiply<float>(runtime, group, setting);
        if (setting.exact) multiply<double>(runtime, group, setting);
      }
    }
  }
}

std::vector<Shape> layer_shapes(const Runtime& runtime) {
  std::vector<Shape> shapes{{0, 8, 8},     {3, 0, 8},       {5, 16, 0},    {1, 8, 8},       {1, 168, 104},
                            {2, 104, 168}, {3, 40, 24},     {7, 56, 16},   {31, 8, 56},     {33, 120, 40},
                            {6, 200, 8},   {130, 168, 104}, {517, 24, 32}, {13, 136, 1032}, {70, 264, 256}};
  if (runtime.traits().is_gpu)
    shapes.insert(shapes.end(), {{1024, 256, 256}, {2051, 392, 104}, {67, 520, 1544}, {20'011, 136, 40}});
  return shapes;
}

TEST_P(LayerKernels, AForwardProductIsInputsByWeightsPlusTheBias) {
  check_flow(runtime(), Flow::forward, layer_shapes(runtime()));
}

TEST_P(LayerKernels, ABackwardProductIsSlopesByWeights) {
  check_flow(runtime(), Flow::backward, layer_shapes(runtime()));
}

TEST_P(LayerKernels, EntriesLeakWhereTheirOwnOrTheGivenSignsAreNotPositive) {
  for (const Factors& factors : {Factors({37, 24, 40}), Factors({9, 16, 2000})}) {
    for (const bool by_own : {true, false}) {
      Arena arena(runtime());
      const ops::LayerProduct<double> plain = Product<double>(arena, factors, {Flow::backward, false}).view;
      ops::MultiplyLayers<double> op{Flow::backward, true,
                                     arena.allocate<double>(ops::MultiplyLayers<double>::gpu_workspace)};
      op.add(plain.leaking_by(by_own ? plain.c : arena.upload(factors.start)));
      runtime().run(op);
      const Numbers found = download_numbers(runtime(), plain.c, std::ssize(factors.product));
      RelativeError error;
      for (std::size_t i = 0; i < found.size(); ++i)
        error.add(found[i],
                  factors.product[i] * ((by_own ? factors.product : factors.start)[i] > 0 ? 1 : 0.2));
      EXPECT_LT(error.value(), 1e-14);
    }
  }
}

TEST_P(LayerKernels, AGradientSumsOverTheRowsOfSlopesAndInputs) {
  std::vector<Shape> shapes{{0, 8, 5},     {8, 0, 5},      {16, 24, 0},    {8, 8, 1},
                            {8, 56, 2},    {24, 8, 31},    {40, 16, 33},   {168, 104, 87},
                            {56, 40, 257}, {16, 24, 4099}, {776, 40, 130}, {8, 8, 40'001}};
  if (runtime().traits().is_gpu)
    shapes.insert(shapes.end(), {{168, 104, 8191}, {256, 256, 1024}, {776, 304, 601}, {72, 40, 33'001}});
  check_flow(runtime(), Flow::gradient, shapes);
}

TEST_P(LayerKernels, ARowHasTheSameBitsWhateverTheOtherRowsAre) {
  const std::vector<Factors> group{Factors({runtime().traits().is_gpu ? 3001 : 301, 104, 136})};
  for (const Flow flow : {Flow::forward, Flow::backward}) {
    for (const bool exact : {true, false}) {
      const Numbers all = multiply<float>(runtime(), group, {flow, true, exact})[0];
      for (const int rows : {1, 2, 3, 6, 70}) {
        const Numbers last = multiply<float>(runtime(), group, {flow, true, exact}, group[0].rows - rows)[0];
        EXPECT_TRUE(same_numbers(last, Numbers(all.end() - std::ssize(last), all.end())))
            << rows << " rows, flow " << static_cast<int>(flow) << ", exact " << exact;
      }
    }
  }
}

TEST_P(LayerKernels, ProductsRepeatBitForBitOnAnyNumberOfThreads) {
  const std::vector<Factors> group{Factors({72, 56, 2504}), Factors({200, 264, 256})};
  for (const Flow flow : {Flow::forward, Flow::backward, Flow::gradient}) {
    const auto run = [&](Runtime& runtime) {
      return multiply<float>(runtime, group, {flow, true, false, true});
    };
    EXPECT_TRUE(
        std::ranges::equal(with_threads(GetParam(), 1, run), with_threads(GetParam(), 3, run), same_numbers))
        << "flow " << static_cast<int>(flow);
  }
}

}  // namespace
}  // namespace lockstep::test
