#pragma once

#include <span>

#include "lockstep/api.hpp"

namespace lockstep {

enum class Reduction { sum, max };

/// The ranks that share a fit, each with some of the rows. This base class is one rank alone.
class Communicator {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  [[nodiscard]] virtual int rank() const { return 0; }
  [[nodiscard]] virtual int size() const { return 1; }

  /// Leaves every rank with the reduction of all ranks' values. Integers make it exact in any order.
  virtual void allreduce(std::span<std::int64_t> /*values*/, Reduction /*reduction*/) {}
};

}  // namespace lockstep
