// How GLMs and SVMs see their inputs. Term 0 is the intercept. After it, in the order of Schema::inputs, a
// numeric input is one term, and a categorical input has one for each of its levels.
#pragma once

#include "lockstep/options.hpp"
#include "lockstep/schema.hpp"

namespace lockstep {

/// What becomes of a row with a missing cell.
enum class Missing {
  error,  ///< The error names the row and the column.
  drop,   ///< A fit leaves it out, as it does a row with no usable label. Its prediction is NaN.
  fill,   ///< The cell takes its column's mean in the training data, or its commonest category.
};

/// "intercept", "age", "job=clerk"; a column without a name has its position. All are distinct.
LOCKSTEP_API std::vector<std::string> term_names(const Schema& schema);

inline Option missing_option(Missing* member) {
  return {"missing",
          Choice(member, {"error", "drop", "fill"}),
          {},
          "What becomes of a row with a missing cell. drop also drops rows whose label is missing or out of "
          "range. fill takes the column's mean, or its commonest category."};
}

}  // namespace lockstep
