// A tensor file with its mask, as the commands pass it to a family.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lockstep/io.hpp"

namespace lockstep::cli {

class TensorInput {
 public:
  /// `mask` may be empty. FROSTT text does not state its shape, so it grows to a model's `shape`, if any.
  TensorInput(const std::string& path, const std::string& mask, std::span<const Index> shape);

  /// Valid until this is changed or moved.
  [[nodiscard]] AnyTensor view() const;

 private:
  io::TensorData data_;
  std::vector<std::uint8_t> mask_;
};

/// "5 x 201 x 61"
std::string shape_text(std::span<const Index> shape);

}  // namespace lockstep::cli
