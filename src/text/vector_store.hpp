#pragma once

#include "lockstep/text.hpp"

namespace lockstep::text {

/// Where vectors lie: in a file, or in memory.
class WordVectors::Store {
 public:
  virtual ~Store() = default;

  /// Writes the vectors of rows that exist, one after another.
  virtual void read(std::span<const std::int32_t> rows, float* out) const = 0;

  Index size = 0;
  Index dimension = 0;
  Vocabulary words;
};

}  // namespace lockstep::text
