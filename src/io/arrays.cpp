// The readings of an Array other than as a matrix.
#include "core/text.hpp"
#include "io/formats.hpp"

namespace lockstep::io {

AnyTensor Array::tensor() const {
  const Layout layout = fortran_order ? Layout::column_major : Layout::row_major;
  return std::visit(
      [&]<class T>(const std::vector<T>& stored) -> AnyTensor {
        return TensorView<T>{stored.data(), shape, layout};
      },
      values);
}

std::vector<std::int32_t> coordinates_in(const Array& array, std::span<const Index> shape) {
  const Index order = std::ssize(shape);
  if (array.shape.size() != 2 || array.shape[1] != order) {
    fail(ErrorCode::invalid_data, "the array must have a row for each entry, of ", order, " indices");
  }
  const Index entries = array.shape[0];
  std::vector<std::int32_t> coordinates;
  coordinates.reserve(entries * order);
  for (Index row = 0; row < entries; ++row) {
    for (Index mode = 0; mode < order; ++mode) {
      const Index cell = array.fortran_order ? mode * entries + row : row * order + mode;
      const double index =
          std::visit([&](const auto& stored) -> double { return stored[cell]; }, array.values);
      if (index != std::trunc(index) || index < 0 || index >= static_cast<double>(shape[mode])) {
        fail(ErrorCode::invalid_data, "row ", row, " has the index ", index, " in mode ", mode,
             ", which must be an integer from 0 to ", shape[mode] - 1);
      }
      coordinates.push_back(static_cast<std::int32_t>(index));
    }
  }
  return coordinates;
}

}  // namespace lockstep::io
