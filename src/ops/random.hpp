// Counter-based random numbers: a draw depends on what it is for, never on who draws it or when.
#pragma once

#include <array>

#include "ops/shared.hpp"

namespace lockstep::ops {

using RandomBits = std::array<std::uint32_t, 4>;

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
LOCKSTEP_SHARED RandomBits philox(RandomBits counter, std::uint64_t seed) {
  auto key_low = static_cast<std::uint32_t>(seed);
  auto key_high = static_cast<std::uint32_t>(seed >> 32);
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t a = std::uint64_t{0xD2511F53} * counter[0];
    const std::uint64_t b = std::uint64_t{0xCD9E8D57} * counter[2];
    counter = {static_cast<std::uint32_t>(b >> 32) ^ counter[1] ^ key_low, static_cast<std::uint32_t>(b),
               static_cast<std::uint32_t>(a >> 32) ^ counter[3] ^ key_high, static_cast<std::uint32_t>(a)};
    key_low += 0x9E3779B9;
    key_high += 0xBB67AE85;
  }
  return counter;
}

enum class Purpose : std::uint32_t {
  bin_sample,
  gradient_rounding,
  row_sample,
  column_sample,
  cp_start,
  gmm_rows,
  gmm_seeds,
  gmm_component,
  gmm_normal,
  linear_rows,
  folds,
  svm_order,
  svm_folds,
  first_weights,
  first_vectors,
  held_out_rows,
  batch_order,
  dropout,
  gan_batch,
  gan_noise,
  gan_tokens,
  gan_windows,
  gan_encoding,
  gan_cells,
  gan_quality
};

LOCKSTEP_SHARED RandomBits draw(std::uint64_t seed, Purpose purpose, Index step, Index stream = 0) {
  return philox({static_cast<std::uint32_t>(step), static_cast<std::uint32_t>(step >> 32),
                 static_cast<std::uint32_t>(stream), static_cast<std::uint32_t>(purpose)},
                seed);
}

/// A permutation of the 32-bit integers in which each bit affects all others: MurmurHash3's finaliser.
LOCKSTEP_SHARED std::uint32_t mix(std::uint32_t x) {
  x = (x ^ x >> 16) * 0x85EBCA6BU;
  x = (x ^ x >> 13) * 0xC2B2AE35U;
  return x ^ x >> 16;
}

/// The same for 64 bits: SplitMix64's finaliser.
LOCKSTEP_SHARED std::uint64_t mix(std::uint64_t x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9U;
  x = (x ^ x >> 27) * 0x94D049BB133111EBU;
  return x ^ x >> 31;
}

/// Word `word` (1 to 3) for an item, under a key that Philox drew. It costs a fifth of Philox itself,
/// which matters in passes that draw for every row, and distinct items below 2^32 get distinct words.
LOCKSTEP_SHARED std::uint32_t keyed_bits(const RandomBits& key, std::uint32_t item, int word = 1) {
  return mix(mix(item ^ key[0]) + key[word]);
}

}  // namespace lockstep::ops
