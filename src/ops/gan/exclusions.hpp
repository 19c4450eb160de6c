// Drawing a row's tokens. Near a border in the noise, columns are drawn each on its own, and so may pair
// tokens that never go together in the data. Such a token is drawn again.
#pragma once

#include "ops/gan/tokens.hpp"

namespace lockstep::ops {

template <class T>
struct TokenChooser : TokenSpans<T> {
  const std::uint32_t* excluded;  ///< A bit for each two tokens.
  const std::int32_t* suspects;   ///< The pairs of columns that have any.
  int suspect_count;
  const std::int32_t* given;  ///< Each column's token, from 0 within it, or -1.

  /// A row's tokens, counting among all, in the scratch: as first drawn, and in the end.
  struct Choice {
    std::int32_t* first;
    std::int32_t* kept;
  };

  [[nodiscard]] LOCKSTEP_SHARED bool excludes(int a, int b) const {
    const int bit = a * this->tokens + b;
    return (excluded[bit / 32] >> bit % 32 & 1) != 0;
  }

  /// A draw in proportion to weight(token), or `otherwise` if all are 0.
  template <class Weight>
  [[nodiscard]] LOCKSTEP_SHARED int draw(int column, std::uint32_t bits, int otherwise,
                                         const Weight& weight) const {
    const T wanted = uniform_of<T>(bits) * this->sum(column, weight);
    int token = this->starts[column];
    T below = 0;
    for (int j = token; j + 1 < this->starts[column + 1]; ++j) token += (below += weight(j)) < wanted ? 1 : 0;
    return wanted > 0 ? token : otherwise;
  }

  template <class Team>
  LOCKSTEP_SHARED Choice choose(Team& team, const T* p, const RandomBits& bits) const {
    auto* first = reinterpret_cast<std::int32_t*>(team.scratch());
    std::int32_t* kept = first + this->columns;
    team.for_each(this->columns, [&](int c) {
      first[c] = kept[c] = given[c] >= 0
                               ? this->starts[c] + given[c]
                               : draw(c, keyed_bits(bits, c), this->starts[c], [&](int j) { return p[j]; });
    });
    const auto clashes = [&](int pair) {
      return excludes(kept[suspects[2 * pair]], kept[suspects[2 * pair + 1]]);
    };
    if (team.count(suspect_count, clashes) == 0) return {first, kept};
    team.once([&] {
      for (int pair = 0; pair < suspect_count; ++pair) {
        if (!clashes(pair)) continue;
        const int a = suspects[2 * pair];
        const int b = suspects[2 * pair + 1];
        const int c = given[b] >= 0 || (given[a] < 0 && p[kept[a]] < p[kept[b]]) ? a : b;
        if (given[c] < 0)
          kept[c] =
              draw(c, keyed_bits(bits, pair, 2), kept[c], [&](int j) { return suits(j, kept) ? p[j] : 0; });
      }
    });
    return {first, kept};
  }

 private:
  [[nodiscard]] LOCKSTEP_SHARED bool suits(int token, const std::int32_t* row) const {
    bool clashes = false;
    for (int c = 0; c < this->columns; ++c) clashes |= excludes(row[c], token);
    return !clashes;
  }
};

}  // namespace lockstep::ops
