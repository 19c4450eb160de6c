#include "cli/tensor_input.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace lockstep::cli {
namespace {

/// Where the cell at `position` of the array lies when it is stored in the other order.
Index transposed_position(Index position, const io::Array& array) {
  const Index order = std::ssize(array.shape);
  Index transposed = 0;
  for (Index n = 0; n < order; ++n) {
    const Index size = array.shape[array.fortran_order ? n : order - 1 - n];
    transposed = transposed * size + position % size;
    position /= size;
  }
  return transposed;
}

/// The mask in the order in which `data` is stored.
std::vector<std::uint8_t> read_mask(const std::string& path, const io::Array& data) {
  const io::Array mask = io::read_npy(path);
  if (mask.shape != data.shape) {
    fail(ErrorCode::invalid_data, "the mask ", path, " is ", shape_text(mask.shape), ", but the tensor is ",
         shape_text(data.shape));
  }
  return std::visit(
      [&](const auto& values) {
        std::vector<std::uint8_t> observed(values.size());
        for (Index i = 0; i < std::ssize(values); ++i) {
          if (values[i] != 0 && values[i] != 1) {
            fail(ErrorCode::invalid_data, "the mask ", path, " holds ", values[i],
                 ", but must be 1 where an entry is observed and 0 elsewhere");
          }
          observed[mask.fortran_order == data.fortran_order ? i : transposed_position(i, mask)] =
              values[i] == 1;
        }
        return observed;
      },
      mask.values);
}

}  // namespace

TensorInput::TensorInput(const std::string& path, const std::string& mask, std::span<const Index> shape)
    : data_(io::read_tensor(path)) {
  if (auto* sparse = std::get_if<SparseTensor<double>>(&data_)) {
    if (!mask.empty()) {
      fail(ErrorCode::invalid_argument, "--mask needs a .npy tensor, but ", path,
           " is sparse, and its absent entries are zeros");
    }
    if (shape.size() != sparse->shape.size()) return;
    std::ranges::transform(sparse->shape, shape, sparse->shape.begin(), std::ranges::max);
  } else if (!mask.empty()) {
    mask_ = read_mask(mask, std::get<io::Array>(data_));
  }
}

AnyTensor TensorInput::view() const {
  if (const auto* sparse = std::get_if<SparseTensor<double>>(&data_)) return *sparse;
  AnyTensor dense = std::get<io::Array>(data_).tensor();
  if (mask_.empty()) return dense;
  if (auto* floats = std::get_if<TensorView<float>>(&dense)) floats->mask = mask_.data();
  if (auto* doubles = std::get_if<TensorView<double>>(&dense)) doubles->mask = mask_.data();
  return dense;
}

std::string shape_text(std::span<const Index> shape) {
  std::vector<std::string> sizes;
  sizes.reserve(shape.size());
  for (const Index size : shape) sizes.push_back(number_text(size));
  return shape.empty() ? "one number" : join(sizes, " x ");
}

}  // namespace lockstep::cli
