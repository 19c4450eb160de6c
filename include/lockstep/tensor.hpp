// Tensors: views of the caller's, and ones that own their host memory.
#pragma once

#include <variant>
#include <vector>

#include "lockstep/views.hpp"

namespace lockstep {

/// Whether the last index varies fastest in memory, or the first.
enum class Layout { row_major, column_major };

/// Contiguous entries. NaN is a missing one, unless there is a mask.
template <class T>
struct TensorView {
  const T* data = nullptr;
  std::vector<Index> shape{};
  Layout layout = Layout::row_major;
  Memory memory = Memory::host;
  /// Laid out as the data, in the same memory. Where it is 0 the entry is missing, whatever it holds.
  const std::uint8_t* mask = nullptr;
};

/// Entries in any order. An absent one is zero, and repeated ones add up.
template <class T>
struct SparseTensorView {
  const std::int32_t* coordinates = nullptr;  ///< [entry][mode], from 0.
  const T* values = nullptr;
  Index entries = 0;
  std::vector<Index> shape{};
  Memory memory = Memory::host;
};

/// Row-major.
template <class T>
struct Tensor {
  std::vector<Index> shape;
  std::vector<T> values;

  operator TensorView<T>() const { return {values.data(), shape}; }
};

template <class T>
struct SparseTensor {
  std::vector<Index> shape;
  std::vector<std::int32_t> coordinates;
  std::vector<T> values;

  operator SparseTensorView<T>() const {
    return {coordinates.data(), values.data(), std::ssize(values), shape};
  }
};

/// Any of the above converts to this.
using AnyTensor =
    std::variant<TensorView<float>, TensorView<double>, SparseTensorView<float>, SparseTensorView<double>>;

}  // namespace lockstep
