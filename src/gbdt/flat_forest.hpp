#pragma once

#include "lockstep/gbdt/model.hpp"
#include "ops/gbdt/forest.hpp"

namespace lockstep::gbdt {

/// A checked model's trees in the form that prediction walks, in host memory.
struct FlatForest {
  explicit FlatForest(const Model& model);

  /// place(vector) gives the address of a vector's values where they will be read.
  template <class Place>
  [[nodiscard]] ops::Forest view(const Place& place) const {
    return {place(nodes),
            place(roots),
            sets.empty() ? nullptr : place(sets),
            place(base_scores),
            static_cast<int>(roots.size()),
            static_cast<int>(base_scores.size()),
            static_cast<int>(inputs.size())};
  }

  std::vector<ops::ForestNode> nodes;
  std::vector<std::uint32_t> roots;
  std::vector<std::uint32_t> sets;
  std::vector<double> base_scores;
  std::vector<std::int32_t> inputs;  ///< The schema's input for each of the forest's columns, ascending.
};

}  // namespace lockstep::gbdt
