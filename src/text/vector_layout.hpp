#pragma once

#include <optional>
#include <string_view>

#include "lockstep/api.hpp"

namespace lockstep::text {

/// How a file holds its word vectors.
struct VectorLayout {
  std::string_view body;  ///< All that follows the header.
  Index dimension = 0;
  std::optional<Index> stated_words{};
  bool binary = false;
  char line_end = '\n';
};

/// Judges by the file's first lines. Throws for a file of another kind.
VectorLayout find_layout(std::string_view file);

}  // namespace lockstep::text
