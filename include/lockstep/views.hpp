// Non-owning views of the caller's arrays. The arrays must outlive the call that reads them.
#pragma once

#include <concepts>
#include <ranges>

#include "lockstep/api.hpp"

namespace lockstep {

/// Where a view's data lies. Device data is read in place by the CUDA backend.
enum class Memory { host, device };

/// Shaped like a dense Eigen matrix, map or block of T.
template <class M, class T>
concept EigenLike = requires(const M& m) {
  { m.data() } -> std::convertible_to<const T*>;
  m.rows() + m.cols() + m.rowStride() + m.colStride();
};

/// Shaped like a strided std::mdspan of T with `Rank` dimensions.
template <class M, class T, int Rank>
concept MdspanLike = requires(const M& m) {
  { m.data_handle() } -> std::convertible_to<const T*>;
  m.extent(0) + m.stride(0);
  requires M::rank()
  == Rank;
};

template <class R, class T>
concept ContiguousOf = std::ranges::contiguous_range<R> && std::same_as<std::ranges::range_value_t<R>, T>;

template <class T>
struct VectorView {
  const T* data = nullptr;
  Index size = 0;
  Index stride = 1;
  Memory memory = Memory::host;

  VectorView() = default;
  VectorView(const T* first, Index count, Index step = 1, Memory where = Memory::host)
      : data(first), size(count), stride(step), memory(where) {}

  template <ContiguousOf<T> R>
  requires(!EigenLike<R, T>) VectorView(const R& range)
      : VectorView(std::ranges::data(range), std::ranges::ssize(range)) {}

  template <EigenLike<T> M>
  requires(M::IsVectorAtCompileTime != 0) VectorView(const M& m)
      : VectorView(m.data(), m.size(), m.innerStride()) {}

  template <MdspanLike<T, 1> M>
  VectorView(const M& m)
      : VectorView(m.data_handle(), static_cast<Index>(m.extent(0)), static_cast<Index>(m.stride(0))) {}

  const T& operator[](Index i) const { return data[i * stride]; }
};

/// Element (i, j) is data[i * row_stride + j * column_stride]. NaN is a missing value.
template <class T>
struct MatrixView {
  const T* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 0;
  Index column_stride = 1;
  Memory memory = Memory::host;

  MatrixView() = default;
  MatrixView(const T* first, Index row_count, Index column_count, Index row_step, Index column_step,
             Memory where = Memory::host)
      : data(first),
        rows(row_count),
        columns(column_count),
        row_stride(row_step),
        column_stride(column_step),
        memory(where) {}

  template <EigenLike<T> M>
  MatrixView(const M& m) : MatrixView(m.data(), m.rows(), m.cols(), m.rowStride(), m.colStride()) {}

  template <MdspanLike<T, 2> M>
  MatrixView(const M& m)
      : MatrixView(m.data_handle(), static_cast<Index>(m.extent(0)), static_cast<Index>(m.extent(1)),
                   static_cast<Index>(m.stride(0)), static_cast<Index>(m.stride(1))) {}

  const T& operator()(Index i, Index j) const { return data[i * row_stride + j * column_stride]; }
};

template <class T>
MatrixView<T> row_major(const T* data, Index rows, Index columns, Memory memory = Memory::host) {
  return {data, rows, columns, columns, 1, memory};
}

template <class T>
MatrixView<T> column_major(const T* data, Index rows, Index columns, Memory memory = Memory::host) {
  return {data, rows, columns, 1, rows, memory};
}

/// Compressed sparse rows. An absent entry is zero, and a stored NaN is missing.
template <class T>
struct CsrView {
  const Index* offsets = nullptr;         ///< Row i holds the entries offsets[i] to offsets[i + 1].
  const std::int32_t* indices = nullptr;  ///< Columns, from 0 and ascending within a row.
  const T* values = nullptr;
  Index rows = 0;
  Index columns = 0;
  Memory memory = Memory::host;
};

}  // namespace lockstep
