// Drawing rows from a trained generator. Each row's numbers are keyed by its place in the seed's sequence.
#pragma once

#include "ops/gan/exclusions.hpp"

namespace lockstep::ops {

struct RowKeys {
  std::uint64_t seed;
  Index first;
  int stream;

  [[nodiscard]] LOCKSTEP_SHARED RandomBits draw(Purpose purpose, Index row) const {
    return ops::draw(seed, purpose, first + row, stream);
  }
};

template <class T>
struct DrawNoise {
  static constexpr int cost = 3;
  RowKeys keys;
  const std::int32_t* picks;  ///< If not null, row i takes the noise of row picks[i].
  int rows;
  int noise_size;
  int hint;
  T* noise;
  const T* kept = nullptr;    ///< If not null, only some values are new and the others are these.
  std::uint32_t redrawn = 0;  ///< That share, of 2^32.

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return rows; }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 64; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int row) const {
    const RandomBits bits = keys.draw(Purpose::gan_noise, picks != nullptr ? picks[row] : row);
    const Index first = Index{row} * noise_stride(noise_size);
    T* z = noise + first;
    write_noise(team, bits, noise_size, hint, z);
    if (kept == nullptr) return;
    team.for_each(noise_size,
                  [&](int j) { z[j] = keyed_bits(bits, j, 2) < redrawn ? z[j] : kept[first + j]; });
  }
};

/// Draws each column's token from its softmax, unless it is given.
template <class T>
struct DrawTokens : TokenChooser<T> {
  RowKeys keys;
  int rows;
  T* logits;
  std::uint16_t* drawn;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return rows; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int row) const {
    const RandomBits bits = keys.draw(Purpose::gan_tokens, row);
    T* p = logits + Index{row} * this->stride();
    this->softmax(team, p, p);
    const std::int32_t* chosen = this->choose(team, p, bits).kept;
    team.for_each(this->columns, [&](int c) {
      drawn[Index{row} * this->columns + c] = static_cast<std::uint16_t>(chosen[c] - this->starts[c]);
    });
  }
};

/// Finds the likelihood of the given tokens under each row's noise. With `kept` noise it is a step of
/// Metropolis's method: the new noise replaces that with the chance of their likelihoods' ratio.
template <class T>
struct WeighNoise : TokenSpans<T> {
  RowKeys keys;
  int rows;
  T* logits;
  const std::int32_t* given;
  double* log_likelihoods;
  int noise_size = 0;
  const T* noise = nullptr;
  T* kept = nullptr;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return rows; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int row) const {
    const T* own = logits + Index{row} * this->stride();
    const double found = team.sum(this->columns, [&](int c) {
      if (given[c] < 0) return 0.0;
      const T largest = own[this->greatest(c, own)];
      return own[this->starts[c] + given[c]] - largest -
             log(this->sum(c, [&](int j) { return exp(own[j] - largest); }));
    });
    if (kept != nullptr) {
      if (log(uniform_of<double>(keys.draw(Purpose::gan_noise, row)[3])) >= found - log_likelihoods[row])
        return;
      const Index first = Index{row} * noise_stride(noise_size);
      team.for_each(noise_size, [&](int j) { kept[first + j] = noise[first + j]; });
    }
    team.once([&] { log_likelihoods[row] = found; });
  }
};

/// Each row's softmax, with offsets added to its logits. Where a draw from it must be mended, that moves a
/// whole unit of chance, so that the sums are those of a sample with little of its noise.
template <class T>
struct FindTokenChances : TokenChooser<T> {
  RowKeys keys;
  int rows;
  const T* logits;
  const T* offsets;
  T* p;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return rows; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int row) const {
    const T* in = logits + Index{row} * this->stride();
    T* out = p + Index{row} * this->stride();
    team.for_each(this->tokens, [=, added = offsets](int j) { out[j] = in[j] + added[j]; });
    this->softmax(team, out, out);
    if (this->suspect_count == 0) return;
    const auto choice = this->choose(team, out, keys.draw(Purpose::gan_tokens, row));
    team.for_each(this->columns, [&](int c) {
      if (choice.first[c] == choice.kept[c]) return;
      out[choice.first[c]] -= 1;
      out[choice.kept[c]] += 1;
    });
  }
};

/// Moves each offset by the logarithm of how much too rare its token is.
template <class T>
struct MoveOffsets {
  static constexpr int cost = 20;
  int tokens;
  const double* wanted;
  const T* found;
  T* offsets;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return tokens; }
  LOCKSTEP_SHARED void operator()(Index j) const {
    constexpr double largest_ratio = 8;
    offsets[j] += static_cast<T>(
        log(clamped(wanted[j] / greater<double>(found[j], 1e-30), 1 / largest_ratio, largest_ratio)));
  }
};

}  // namespace lockstep::ops
