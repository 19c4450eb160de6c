// The safetensors layout: a header's length, the header in JSON, and the tensors' bytes.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lockstep/api.hpp"

namespace lockstep {

struct StoredTensor {
  std::string type;  ///< Such as "F32".
  std::vector<Index> shape;
  std::vector<std::byte> bytes;
};

struct Safetensors {
  using Texts = std::map<std::string, std::string>;
  using Tensors = std::map<std::string, StoredTensor>;

  Texts texts;  ///< The metadata.
  Tensors tensors;
};

/// Nothing if the bytes do not begin as this layout does. It checks every size before it allocates, and
/// throws damaged_model with the bare reason.
std::optional<Safetensors> parse_safetensors(std::span<const std::byte> bytes);

/// The same for a file, whose first bytes it looks at before it reads the rest.
std::optional<Safetensors> read_safetensors(const std::filesystem::path& path);

std::vector<std::byte> safetensors_bytes(const Safetensors::Texts& texts,
                                         const Safetensors::Tensors& tensors);

}  // namespace lockstep
