// Arrow returns its errors, and lockstep throws them.
#pragma once

#include <arrow/result.h>

#include "core/text.hpp"

namespace lockstep::io {

inline void check(const arrow::Status& status, ErrorCode code = ErrorCode::invalid_data) {
  if (!status.ok()) fail(status.IsOutOfMemory() ? ErrorCode::out_of_memory : code, status.message());
}

template <class T>
T value_of(arrow::Result<T> result, ErrorCode code = ErrorCode::invalid_data) {
  check(result.status(), code);
  return std::move(result).ValueUnsafe();
}

}  // namespace lockstep::io
