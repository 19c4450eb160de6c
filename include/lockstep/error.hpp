#pragma once

#include <stdexcept>
#include <string>

#include "lockstep/api.hpp"

namespace lockstep {

enum class ErrorCode {
  invalid_argument,     ///< An option, a column name or a shape is wrong.
  invalid_data,         ///< A value in the data is wrong, or a limit is passed.
  file,                 ///< A file cannot be read or written.
  damaged_model,        ///< A model is cut short, altered, or not a model.
  backend_unavailable,  ///< The device that was asked for does not start.
  out_of_memory,
  backend_failure,  ///< The device or its driver reported a fault.
};

/// The one exception type. Its message names the call, the column or option, and the bad value.
class LOCKSTEP_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace lockstep
