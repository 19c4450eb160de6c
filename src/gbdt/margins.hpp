#pragma once

#include "data/reader.hpp"
#include "lockstep/gbdt/model.hpp"
#include "ops/margins.hpp"

namespace lockstep::gbdt {

/// Writes the model's margins for each row of `x`.
void compute_margins(Runtime& runtime, const Model& model, Reader& x, const ops::Margins& out);

/// Allocates [output][row] margins, and computes them.
ops::Margins margins_by_output(Runtime& runtime, Arena& arena, const Model& model, Reader& x);

}  // namespace lockstep::gbdt
