// The steps between the products of a training step. The critic's rows are the real ones and then the fakes.
#pragma once

#include "ops/gan/pairs.hpp"

namespace lockstep::ops {

/// A critic's row: a one-hot for each column, each column's rank, a 1 that stands in for biases, and another
/// if the row is hinted.
template <class T>
struct CriticRows {
  int batch;
  int plain;  ///< The first rows of the batch, which have no hint.
  int stride;
  const T* ranks;  ///< By token.
  T* rows;

  /// `token_of(column)` counts among all the tokens.
  template <class Team, class TokenOf>
  LOCKSTEP_SHARED void write(Team& team, const TokenSpans<T>& spans, int row, const TokenOf& token_of) const {
    T* x = rows + Index{row} * stride;
    const int one = spans.tokens + spans.columns;
    const int last_one = row % batch < plain ? one : one + 1;
    team.for_each(stride, [=](int j) { x[j] = j >= one && j <= last_one ? 1 : 0; });
    team.for_each(spans.columns, [&](int c) {
      const int token = token_of(c);
      x[token] = 1;
      x[spans.tokens + c] = ranks[token];
    });
  }
};

/// A hinted fake row's token, and the real row that was drawn for it.
struct HintedRow {
  int token;
  const std::uint16_t* real;
};

/// Draws a real row, and a fake row's noise.
template <class T>
struct DrawBatch : TokenSpans<T> {
  StepKey key;
  const std::uint16_t* data;
  Index data_rows;
  CriticRows<T> critic;
  const std::int32_t* hint_draws;  ///< Pairs of a row and its token.
  Index hint_draw_count;
  HintedRow* hints;
  int noise_size;
  T* noise;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return critic.batch; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int row) const {
    const RandomBits bits = key.draw(Purpose::gan_batch, row);
    const std::int32_t* hinted =
        row < critic.plain ? nullptr : hint_draws + 2 * (std::uint64_t{bits[3]} * hint_draw_count >> 32);
    const int hint = hinted != nullptr ? hinted[1] : -1;
    const std::uint16_t* real =
        data + (hinted != nullptr ? hinted[0] : std::uint64_t{bits[3]} * data_rows >> 32) * this->columns;
    team.once([&] { hints[row] = {hint, real}; });
    write_noise(team, bits, noise_size, hint, noise + Index{row} * noise_stride(noise_size));
    critic.write(team, *this, row, [&](int c) { return this->starts[c] + real[c]; });
  }
};

/// Gumbel-softmax at a temperature of 1. With E exponential, y is p / E scaled to a sum of 1, and its
/// greatest is a draw from p. The critic sees that draw, and slopes pass back as if it had seen y.
template <class T>
struct DrawFakes : TokenSpans<T> {
  StepKey key;
  const HintedRow* hints;
  T* p;  ///< Logits, until this.
  T* y;
  CriticRows<T> critic;
  PairWindows<T> windows;
  T* windowed;   ///< The window's part of p.
  bool relaxed;  ///< The critic does see y, so that finite differences can check the slopes.

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return critic.batch; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int row) const {
    const RandomBits bits = key.draw(Purpose::gan_tokens, row);
    const std::int32_t* window = windows.tokens_at(*key.step);
    T* own_p = p + Index{row} * this->stride();
    T* own_y = y + Index{row} * this->stride();
    T* by_column = reinterpret_cast<T*>(team.scratch());
    constexpr T certain = 1000;
    if (row >= critic.plain) team.once([&] { own_p[hints[row].token] += certain; });
    this->softmax(team, own_p, own_p);
    team.for_each(this->tokens,
                  [=](int j) { own_y[j] = own_p[j] / -std::log(uniform_of<T>(keyed_bits(bits, j))); });
    critic.write(team, *this, critic.batch + row, [&](int c) {
      by_column[c] = 1 / this->sum(c, [&](int j) { return own_y[j]; });
      return this->greatest(c, own_y);
    });
    team.for_each(this->tokens, [&](int j) { own_y[j] *= by_column[this->column_of[j]]; });
    team.for_each(windows.size, [&](int k) {
      windowed[Index{row} * windows.size + k] = window[k] < 0 ? 0 : own_p[window[k]];
    });
    if (!relaxed) return;
    T* x = critic.rows + Index{critic.batch + row} * critic.stride;
    team.for_each(this->tokens, [&](int j) { x[j] = own_y[j]; });
    team.for_each(this->columns, [&](int c) {
      x[this->tokens + c] = this->sum(c, [&](int j) { return own_y[j] * critic.ranks[j]; });
    });
  }
};

/// The critic's last layer, D = w . h, for a real row and its fake: their gap, and each one's slope below the
/// ReLU.
template <class T>
struct CompareRows {
  static constexpr int cost = 6;
  int batch;
  int units;
  const T* w;
  const T* h;
  T* slopes;
  double* gaps;  ///< D(fake) - D(real)
  T* doubts;     ///< sigmoid(gap): the slope of the critic's loss, softplus(gap).

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return batch; }
  [[nodiscard]] LOCKSTEP_SHARED int width() const { return lesser(units, 128); }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int row) const {
    const Index real = Index{row} * units;
    const Index fake = Index{batch + row} * units;
    const double gap =
        team.sum(units, [&](int j) { return static_cast<double>(w[j] * (h[fake + j] - h[real + j])); });
    for (const Index first : {real, fake}) {
      team.for_each(units, [out = slopes + first, in = h + first, weights = w](int j) {
        out[j] = weights[j] * (in[j] > 0 ? 1 : static_cast<T>(leak));
      });
    }
    team.once([&] {
      gaps[row] = gap;
      doubts[row] = static_cast<T>(sigmoid(gap));
    });
  }
};

/// g is the slope of D in each row, and the penalty is `weight` times the mean of |g|^2, the 1s' slopes
/// aside.
template <class T>
struct Penalty {
  CriticRows<T> critic;
  int inputs;  ///< Before the 1s.
  const T* g;
  double weight;
};

/// Replaces each row x by u = c x + t, where c is the loss's slope in D and t the penalty's in g. The critic
/// has no biases and is linear between its kinks, so u passed forward through the same kinks gives each
/// layer's gradient.
template <class T>
struct BlendPenalty : Penalty<T> {
  static constexpr int cost = 2;
  const T* doubts;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return 2 * this->critic.batch; }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 128; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int row) const {
    const int batch = this->critic.batch;
    const T c = (row < batch ? -doubts[row] : doubts[row - batch]) / static_cast<T>(batch);
    const auto t = static_cast<T>(this->weight / batch);
    T* x = this->critic.rows + Index{row} * this->critic.stride;
    const T* slope = this->g + Index{row} * this->critic.stride;
    team.for_each(this->inputs + 2,
                  [=, last = this->inputs](int j) { x[j] = c * x[j] + (j < last ? t : 0) * slope[j]; });
  }
};

template <class T>
struct SumPenalty : Penalty<T> {
  using Value = LossSum;
  double* result;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return 2 * Index{this->critic.batch} * this->inputs; }
  [[nodiscard]] LOCKSTEP_SHARED LossSum term(Index i) const {
    const double slope = this->g[i / this->inputs * this->critic.stride + i % this->inputs];
    return {slope * slope};
  }
  LOCKSTEP_SHARED void finish(const LossSum& sum) const {
    *result = this->weight * sum.value / (2 * this->critic.batch);
  }
};

/// The pairs' loss leaves out hinted rows, and the critic alone lets them lose some of their values. So each
/// also has a light cross-entropy against its real row.
template <class T>
struct SumHintLoss {
  using Value = LossSum;
  TokenSpans<T> spans;
  CriticRows<T> critic;
  const HintedRow* hints;
  const T* p;
  double weight;
  double* result;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const {
    return Index{critic.batch - critic.plain} * spans.columns;
  }
  [[nodiscard]] LOCKSTEP_SHARED LossSum term(Index i) const {
    const Index row = critic.plain + i / spans.columns;
    const Index column = i % spans.columns;
    return {-log(p[row * spans.stride() + spans.starts[column] + hints[row].real[column]])};
  }
  LOCKSTEP_SHARED void finish(const LossSum& sum) const { *result = weight * sum.value / critic.batch; }
};

/// The slopes in the logits of the generator's loss: softplus(-gap) through y, and the other terms through p.
template <class T>
struct FindLogitSlopes : TokenSpans<T> {
  const Index* step;
  const T* p;
  const T* y;
  CriticRows<T> critic;
  const T* g;
  const T* doubts;
  PairWindows<T> windows;
  const T* window_slopes;
  const HintedRow* hints;
  T hint_weight;
  T* slopes;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return critic.batch; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int row) const {
    const Index first = Index{row} * this->stride();
    const T* own_p = p + first;
    const T* own_y = y + first;
    T* out = slopes + first;
    const T* own_g = g + Index{critic.batch + row} * critic.stride;
    const std::int32_t* places = windows.places_at(*step);
    const T share = (doubts[row] - 1) / static_cast<T>(critic.batch);
    const auto in_y = [&](int j) {
      return share * (own_g[j] + own_g[this->tokens + this->column_of[j]] * critic.ranks[j]);
    };
    const auto in_p = [&](int j) {
      return places[j] < 0 ? 0 : window_slopes[Index{row} * windows.size + places[j]];
    };
    // A softmax's slope is y (s - y . s), so each token's first part is summed to give the second.
    T* by_y = reinterpret_cast<T*>(team.scratch());
    T* by_p = by_y + this->columns;
    team.for_each(this->tokens, [&](int j) { out[j] = own_p[j] * in_p(j); });
    team.for_each(this->columns, [&](int c) { by_p[c] = this->sum(c, [&](int j) { return out[j]; }); });
    team.for_each(this->tokens, [&](int j) { out[j] += own_y[j] * in_y(j); });
    team.for_each(this->columns,
                  [&](int c) { by_y[c] = this->sum(c, [&](int j) { return out[j]; }) - by_p[c]; });
    team.for_each(this->tokens, [&](int j) {
      out[j] -= own_y[j] * by_y[this->column_of[j]] + own_p[j] * by_p[this->column_of[j]];
    });
    if (row < critic.plain) return;
    team.for_each(this->tokens, [&](int j) {
      const int column = this->column_of[j];
      const T is_real = this->starts[column] + hints[row].real[column] == j ? 1 : 0;
      out[j] += hint_weight / static_cast<T>(critic.batch) * (own_p[j] - is_real);
    });
  }
};

}  // namespace lockstep::ops
