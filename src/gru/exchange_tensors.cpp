#include "gru/exchange_tensors.hpp"

#include <Eigen/Core>
#include <cstring>

#include "text/finite.hpp"

namespace lockstep::gru {
namespace {

template <class Stored>
void convert(const StoredTensor& tensor, Matrix<float>& weight) {
  for (std::size_t i = 0; i < weight.values().size(); ++i) {
    Stored value{};
    std::memcpy(static_cast<void*>(&value), &tensor.bytes[i * sizeof value], sizeof value);
    weight.data()[i] = static_cast<float>(value);
  }
}

}  // namespace

StoredTensor tensor_of(const Matrix<float>& weight, Role role) {
  const auto bytes = std::as_bytes(weight.values());
  StoredTensor tensor{"F32", {weight.rows()}, {bytes.begin(), bytes.end()}};
  if (role == Role::matrix) tensor.shape.push_back(weight.columns());
  return tensor;
}

bool is_floating(const StoredTensor& tensor) { return tensor.type.starts_with('F') || tensor.type == "BF16"; }

Matrix<float> weight_of(const std::string& name, const StoredTensor& tensor, Role role) {
  const std::size_t dimensions = role == Role::matrix ? 2 : 1;
  if (!is_floating(tensor))
    fail(ErrorCode::invalid_data, "'", name, "' has the type ", tensor.type,
         ", and not F32, F64, F16 or BF16");
  if (tensor.shape.size() != dimensions)
    fail(ErrorCode::invalid_data, "'", name, "' has ", tensor.shape.size(), " dimensions, and not ",
         dimensions);
  if (tensor.bytes.empty()) fail(ErrorCode::invalid_data, "'", name, "' is empty");
  Matrix<float> weight(tensor.shape[0], role == Role::matrix ? tensor.shape[1] : 1);
  if (tensor.type == "F32") convert<float>(tensor, weight);
  if (tensor.type == "F64") convert<double>(tensor, weight);
  if (tensor.type == "F16") convert<Eigen::half>(tensor, weight);
  if (tensor.type == "BF16") convert<Eigen::bfloat16>(tensor, weight);
  return weight;
}

void check_finite(const Weights<float>& weights, int directions) {
  for_each_named(weights, directions, [](const std::string& name, const Matrix<float>& weight, Role) {
    if (!text::all_finite(weight.values()))
      fail(ErrorCode::invalid_data, "'", name, "' has a value that is not finite");
  });
}

}  // namespace lockstep::gru
