#pragma once

#include <functional>
#include <vector>

#include "io/typing.hpp"

namespace lockstep::io {

/// Calls `make(j)` for each column, on several threads. Notes and errors come in the order of the columns.
Table build_table(Index width, const ReadOptions& options, const std::function<TypedColumn(Index)>& make);

}  // namespace lockstep::io
