// The tensor times the Khatri-Rao product, against a sum over its entries.
#ifdef LOCKSTEP_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

#include "support/cp_checks.hpp"
#include "support/process.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_DEVICE_SUITE(CpMttkrp);

/// The right answer for each mode, with random factors.
class Oracle {
 public:
  Oracle(const Entries& x, int rank) : factors_(random_model(x.shape, rank, 1).factors) {
    const Index order = std::ssize(x.shape);
    std::vector<double> row;
    for (Index mode = 0; mode < order; ++mode) {
      Matrix<double>& sums = sums_.emplace_back(x.shape[mode], rank);
      Matrix<double>& magnitudes = magnitudes_.emplace_back(x.shape[mode], rank);
      for (Index n = 0; n < std::ssize(x.values); ++n) {
        khatri_rao_row(factors_, x, n, mode, row);
        for (Index i = x.coordinates[n * order + mode], r = 0; r < rank; ++r) {
          sums(i, r) += x.values[n] * row[r];
          magnitudes(i, r) += std::abs(x.values[n] * row[r]);
        }
      }
    }
  }

  /// `place` makes a view of a copy of a factor, and keeps the copy.
  template <class T, class Place>
  void check(Context& context, const AnyTensor& x, const Place& place) const {
    // A share of the terms' magnitudes. One lost term in 100,000 exceeds it, and so does TF32.
    const double tolerance = sizeof(T) == 4 ? 3e-6 : 1e-14;
    for (int mode = 0; mode < std::ssize(factors_); ++mode) {
      SCOPED_TRACE(testing::Message() << sizeof(T) << "-byte values, mode " << mode);
      std::vector<MatrixView<T>> views;
      for (const Matrix<double>& factor : factors_) {
        const bool unread = std::ssize(views) == mode;
        views.push_back(place(matrix_of<T>(factor.rows(), factor.columns(),
                                           [&](Index i, Index r) { return unread ? NAN : factor(i, r); })));
      }
      const Matrix<T> found = cp::mttkrp(context, x, views, mode);
      const Matrix<double>& sums = sums_[mode];
      ASSERT_EQ(std::pair(found.rows(), found.columns()), std::pair(sums.rows(), sums.columns()));
      for (Index n = 0; n < std::ssize(sums.values()); ++n) {
        ASSERT_NEAR(found.data()[n], sums.data()[n], tolerance * magnitudes_[mode].data()[n])
            << "row " << n / sums.columns() << ", column " << n % sums.columns();
      }
    }
  }

  template <class T>
  void check(Context& context, const AnyTensor& x) const {
    std::vector<Matrix<T>> kept;
    check<T>(context, x,
             [&](Matrix<T> factor) -> MatrixView<T> { return kept.emplace_back(std::move(factor)); });
  }

 private:
  std::vector<Matrix<double>> factors_;
  std::vector<Matrix<double>> sums_;
  std::vector<Matrix<double>> magnitudes_;
};

void check_dense(Context& context, const Dense& x, int rank) {
  const Oracle oracle(observed(x), rank);
  for (const Layout layout : both_layouts) {
    SCOPED_TRACE(testing::Message() << testing::PrintToString(x.shape) << ", rank " << rank << ", layout "
                                    << static_cast<int>(layout));
    oracle.check<float>(context, Stored<float>(x, layout));
    oracle.check<double>(context, Stored<double>(x, layout));
  }
}

void check_sparse(Context& context, const Entries& x, int rank) {
  SCOPED_TRACE(testing::Message() << testing::PrintToString(x.shape) << ", rank " << rank << ", "
                                  << x.values.size() << " entries");
  const Oracle oracle(x, rank);
  oracle.check<float>(context,
                      SparseTensor<float>{x.shape, x.coordinates, {x.values.begin(), x.values.end()}});
  oracle.check<double>(context, x);
}

/// In no order, and repeated where chance has it. The share `heavy` of each mode's indices are its middle
/// one.
Entries scattered(const Shape& shape, Index count, double heavy = 0) {
  Random random;
  Entries x{shape, {}, random_tensor({count}, -1, 1).values};
  for (Index n = 0; n < count; ++n) {
    for (const Index side : shape)
      x.coordinates.push_back(random.uniform() < heavy ? static_cast<int>(side / 2) : random.below(side));
  }
  return x;
}

constexpr std::array ranks{1, 7, 10, 17, 32, 64, 70, 200};

TEST_P(CpMttkrp, IsRightForOrdersTwoToSixAndAwkwardSides) {
  const std::vector<Shape> shapes{{1, 1},          {31, 33},           {257, 64},         {1, 1, 1},
                                  {1, 33, 1},      {3, 1, 31},         {31, 33, 3},       {37, 13, 41},
                                  {16, 48, 32},    {12, 20, 132},      {3, 5, 7, 11},     {8, 4, 16, 12},
                                  {5, 3, 1, 7, 4}, {2, 3, 4, 5, 3, 2}, {4, 4, 4, 4, 4, 4}};
  for (const Shape& shape : shapes) {
    for (const int rank : {3, 10}) check_dense(context(), random_tensor(shape), rank);
  }
}

TEST_P(CpMttkrp, IsRightForEveryWidthOfRank) {
  for (const Shape& shape : {Shape{33, 5, 31}, Shape{16, 12, 32}, Shape{3, 4, 5, 6}, Shape{67, 36}}) {
    for (const int rank : ranks) check_dense(context(), random_tensor(shape), rank);
  }
}

TEST_P(CpMttkrp, IsRightWhereverOneSideIsVeryLong) {
  for (const Shape& shape : {Shape{20000, 3, 2}, Shape{2, 20011, 2}, Shape{70001, 1}}) {
    check_dense(context(), random_tensor(shape), 7);
  }
}

template <class T>
void check_masked(Context& context, const Dense& x, Layout layout) {
  const std::vector<std::uint8_t> mask = mask_of(Stored<double>(x, layout).values);
  Stored<T> stored(x, layout);
  for (std::size_t n = 0; n < mask.size(); ++n) {
    if (mask[n] == 0) stored.values[n] = std::array{1e30F, missing_value, infinite_value}[n % 3];
  }
  Oracle(observed(x), 10)
      .check<T>(context, TensorView<T>{stored.values.data(), x.shape, layout, Memory::host, mask.data()});
}

TEST_P(CpMttkrp, CountsMissingEntriesAsZeroWhateverAMaskHides) {
  for (const Shape& shape : {Shape{33, 7, 31}, Shape{8, 4, 4, 16}, Shape{31, 20}}) {
    const Dense x = with_share(random_tensor(shape), 0.3, NAN);
    check_dense(context(), x, 10);
    check_masked<float>(context(), x, Layout::column_major);
    check_masked<double>(context(), x, Layout::row_major);
  }
}

/// Puts the tensor one element past an aligned address, and the factors in every arrangement. The gaps are
/// NaN.
template <class T, class Keep>
void check_unaligned_and_strided(Context& context, Memory memory, const Keep& keep) {
  const Dense x = random_tensor({16, 12, 32});
  std::vector<T> shifted(x.values.size() + 1, missing_value);
  std::ranges::copy(x.values, shifted.begin() + 1);
  const TensorView<T> view{keep(shifted) + 1, x.shape, Layout::row_major, memory};
  const Oracle oracle(observed(x), 8);
  for (const auto& [row_stride, column_stride] : {std::pair(8, 1), {1, 32}, {11, 1}, {17, 2}, {2, 67}}) {
    oracle.check<T>(context, view, [&, down = row_stride, across = column_stride](const Matrix<T>& factor) {
      std::vector<T> cells(factor.rows() * down + factor.columns() * across, missing_value);
      for (Index i = 0; i < factor.rows(); ++i) {
        for (Index r = 0; r < factor.columns(); ++r) cells[1 + i * down + r * across] = factor(i, r);
      }
      return MatrixView<T>(keep(cells) + 1, factor.rows(), factor.columns(), down, across, memory);
    });
  }
}

TEST_P(CpMttkrp, ReadsUnalignedTensorsAndStridedOrColumnMajorFactors) {
  std::vector<std::shared_ptr<void>> kept;
  const auto keep = [&]<class T>(const std::vector<T>& values) {
    const auto copy = std::make_shared<std::vector<T>>(values);
    kept.push_back(copy);
    return copy->data();
  };
  check_unaligned_and_strided<float>(context(), Memory::host, keep);
  check_unaligned_and_strided<double>(context(), Memory::host, keep);
}

TEST_P(CpMttkrp, AddsUpRepeatedSparseEntriesAtEveryRankAndOrder) {
  for (const int rank : ranks) check_sparse(context(), scattered({7, 33, 5}, 2000), rank);
  for (const Shape& shape :
       {Shape{1, 1}, Shape{31, 33}, Shape{3, 1, 31, 4}, Shape{5, 4, 3, 2, 7}, Shape{2, 3, 4, 5, 3, 2}}) {
    check_sparse(context(), scattered(shape, 1021), 10);
  }
}

TEST_P(CpMttkrp, IsRightForEmptySlicesOneHeavySliceAndNoEntries) {
  for (const Index count : {0, 1, 31, 33, 257}) check_sparse(context(), scattered({1021, 3, 300}, count), 7);
  check_sparse(context(), scattered({257, 100, 4099}, 30000, 0.8), 10);
  check_sparse(context(), scattered({5, 6, 7}, 4096, 1), 17);
}

TEST_P(CpMttkrp, TakesASparseTensorOfMoreThanTwoToTheSixtyFourCells) {
  check_sparse(context(), scattered({70001, 8192, 8191, 8193, 8192}, 500), 1);
}

TEST_F(OnCuda, CpMttkrpIsRightOnThePathsForOlderGpus) {
  const ScopedVariable portable("LOCKSTEP_CUDA_PORTABLE", "1");
  Context gpu("cuda");
  for (const int rank : ranks) {
    check_dense(gpu, random_tensor({33, 5, 31}), rank);
    check_dense(gpu, random_tensor({16, 48, 32}), rank);
    check_sparse(gpu, scattered({7, 33, 5}, 2000, 0.5), rank);
  }
}

#ifdef LOCKSTEP_HAS_CUDA

TEST_F(OnCuda, CpReadsTensorsMasksAndFactorsInDeviceMemory) {
  std::vector<std::shared_ptr<void>> kept;
  const auto keep = [&]<class T>(const std::vector<T>& values) {
    void* memory = nullptr;
    EXPECT_EQ(cudaMalloc(&memory, values.size() * sizeof(T)), cudaSuccess);
    kept.emplace_back(memory, cudaFree);
    EXPECT_EQ(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice),
              cudaSuccess);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);  // a copy from pageable memory may return early
    return static_cast<const T*>(memory);
  };
  Context automatic;
  check_unaligned_and_strided<float>(automatic, Memory::device, keep);
  check_unaligned_and_strided<double>(automatic, Memory::device, keep);
  EXPECT_EQ(automatic.device(), "cuda:0");

  Context gpu("cuda");
  const auto fit = [&](const AnyTensor& x) {
    return to_bytes(cp::fit(gpu, x, {.rank = 3, .max_sweeps = 5}));
  };
  const Dense holed = with_share(random_tensor({9, 16, 11}), 0.2, NAN);
  const TensorView<double> masked{keep(random_tensor(holed.shape).values), holed.shape, Layout::row_major,
                                  Memory::device, keep(mask_of(holed.values))};
  Oracle(observed(holed), 7).check<double>(gpu, masked);
  EXPECT_TRUE(fit(masked) == fit(holed));

  const Entries x = scattered({7, 33, 5}, 500);
  const SparseTensorView<double> sparse{keep(x.coordinates), keep(x.values), 500, x.shape, Memory::device};
  Oracle(x, 7).check<double>(gpu, sparse);
  EXPECT_TRUE(fit(sparse) == fit(x));
}

#endif

}  // namespace
}  // namespace lockstep::test
