// What the options and a model's schema ask of each column.
#pragma once

#include <string>
#include <vector>

#include "lockstep/io.hpp"

namespace lockstep::io {

struct Role {
  enum Kind { inferred, number, text, verbatim };  ///< Verbatim text has no spelling for a missing value.

  [[nodiscard]] bool is_text() const { return kind == text || kind == verbatim; }

  Kind kind = inferred;
  const std::vector<std::string>* known_levels =
      nullptr;  ///< Of a column that the schema has as categorical.
};

/// One role for each of `names`, which are empty where the file has no header.
std::vector<Role> assign_roles(const std::vector<std::string>& names, const ReadOptions& options);

}  // namespace lockstep::io
