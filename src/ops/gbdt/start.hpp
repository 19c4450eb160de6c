#pragma once

#include "ops/gbdt/gradients.hpp"

namespace lockstep::ops {

/// Gives each tree its scales, random keys and first task. All of that depends on this round alone,
/// so a fit that goes on from a saved model grows the same trees.
struct StartTrees {
  Growth growth;
  Magnitudes magnitudes;
  const Index* rounds;  ///< Finished, for each output.
  SplitRules rules;     ///< In the user's units.
  std::uint64_t seed;
  std::uint32_t first_row;
  int row_bits;  ///< All ranks together have at most 2^row_bits rows.
  int sampled_rows;
  int sampled_features;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return growth.trees; }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 256; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int tree) const {
    TreeState& state = growth.states[tree];
    const int output = growth.first_output + tree;
    const Index round = rounds[output];
    std::int32_t* largest = magnitudes.largest + Index{2} * tree;
    std::int32_t* counts = magnitudes.counts + Index{2} * Magnitudes::exponents * tree;
    const RandomBits column_key = draw(seed, Purpose::column_sample, round, output);
    const auto column_bits = [&](int f) { return keyed_bits(column_key, growth.data.features[f].input); };
    const int features = growth.data.feature_count;
    const std::uint32_t least_column_bits =
        sampled_features < features ? team.kth_largest(features, sampled_features, 32, column_bits) : 0;

    team.for_each(state.used_nodes, [&](int node) { growth.keys[growth.node_index(tree, node)] = 0; });
    team.once([&] {
      const Gradient scale{scale_for(largest[0], counts),
                           scale_for(largest[1], counts + Magnitudes::exponents)};
      state = {.root = {},
               .rounding = {scale, draw(seed, Purpose::gradient_rounding, round, output), first_row},
               .rules = in_units(scale),
               .row_key = draw(seed, Purpose::row_sample, round),
               .column_key = column_key,
               .least_column_bits = least_column_bits,
               .used_nodes = 1,
               .last_weakest_key = state.last_weakest_key};
      growth.tasks[Index{tree} * growth.task_capacity] = {0,    0, 0,         none,     0, {true, false},
                                                          none, 0, {0, none}, {0, none}};
      growth.task_counts[tree] = 1;
      largest[0] = largest[1] = 0;
    });
    team.for_each(2 * Magnitudes::exponents, [&](int i) { counts[i] = 0; });
  }

  /// The largest values take all 15 bits, unless that would leave the top sixteenth of the rows fewer than 9:
  /// then the largest escape. No sum may pass 2^61, nor one value with its remainder.
  [[nodiscard]] LOCKSTEP_SHARED float scale_for(int largest, const std::int32_t* counts) const {
    constexpr int headroom_bits = 6;
    int typical = largest;
    for (int above = counts[typical]; typical > 0 && above * 16 < sampled_rows;) above += counts[--typical];
    const int top = typical > 0 ? lesser(largest, typical + headroom_bits) : largest;
    const int widest = lesser(61 - row_bits, 61 - rounded_bits);
    // A value of biased exponent e is under 2^(e - 126).
    const int bits = lesser(rounded_bits - (top - 126), widest - (largest - 126));
    return static_cast<float>(power_of_two(clamped(bits, -126, 126)));
  }

  [[nodiscard]] LOCKSTEP_SHARED SplitRules in_units(Gradient scale) const {
    const double g = scale.gradient;
    const double h = scale.hessian;
    SplitRules scaled = rules;
    scaled.l1 *= g;
    scaled.l2 *= h;
    scaled.min_hessian = greater(rules.min_hessian * h, 1.0);
    scaled.min_gain *= g * g / h;
    scaled.category_l2 *= h;
    scaled.category_smoothing *= h;
    return scaled;
  }
};

}  // namespace lockstep::ops
