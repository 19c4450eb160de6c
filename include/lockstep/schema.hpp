#pragma once

#include <string>
#include <vector>

#include "lockstep/table.hpp"

namespace lockstep {

/// One column of the training data, as a model remembers it.
struct Field {
  std::string name;                 ///< Empty where the data had no names.
  Index position = -1;              ///< Its place in the training data; -1 for a target given apart.
  bool categorical = false;         ///< For the target: whether the model classifies.
  std::vector<std::string> levels;  ///< Categories or class labels: ascending, by value if all are numbers.

  bool operator==(const Field&) const = default;
};

/// What a model needs to read new data: it matches columns by name and categories by value.
/// Where either side has no names, columns match by position, with or without the target.
struct Schema {
  std::vector<Field> inputs;
  Field target;
  Index width = 0;  ///< Columns of the training data, the target and ignored ones included.

  bool operator==(const Schema&) const = default;
};

/// The column of `table` that holds the schema's target. Throws where there is none.
LOCKSTEP_API const Column& find_target(const Schema& schema, const Table& table);

}  // namespace lockstep
