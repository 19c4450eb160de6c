#pragma once

#include "gan/layout.hpp"
#include "ops/gan/exclusions.hpp"

namespace lockstep::gan {

/// Pairs of tokens that no row has, though by chance many would. `counts` is ops::CountTokenPairs' result.
std::vector<std::int32_t> find_exclusions(const Layout& layout, const std::vector<std::int32_t>& counts);

/// `given` has a token or -1 for each column.
template <class T>
ops::TokenChooser<T> upload_chooser(Arena& arena, const Model& model, const Layout& layout,
                                    const std::vector<std::int32_t>& given);

}  // namespace lockstep::gan
