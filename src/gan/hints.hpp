// A token that few rows have is met too seldom for the generator to learn what goes with it. So the end of
// each batch is rows that have such tokens, and the generator is told which. Plain samples get no hint, and
// are not skewed.
#pragma once

#include "gan/encoding.hpp"

namespace lockstep::gan {

struct Hints {
  std::vector<std::int32_t> tokens;  ///< Ascending.
  int rows = 0;                      ///< Of each batch. It is even.
  std::vector<std::int32_t>
      draws;  ///< Pairs of a place among the training rows and its token, to take evenly.
};

Hints choose_hints(const Model& model, const Tokens& tokens, std::span<const Index> rows);

}  // namespace lockstep::gan
