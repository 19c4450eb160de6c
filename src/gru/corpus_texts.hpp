// The strings of texts, a Column or a Table, whatever holds them.
#pragma once

#include <algorithm>

#include "gru/corpus.hpp"
#include "text/word_table.hpp"

namespace lockstep::gru {

/// Ids and Series have one input like this too.
Schema nameless_schema();

inline bool holds_text(const Inputs& x) {
  return !std::holds_alternative<TokenIds>(x.view()) && !std::holds_alternative<Series>(x.view());
}

/// Each row is one string for each column that the model reads. Rows of a Column share theirs.
class Texts {
 public:
  Texts(const Model& model, const Inputs& x);
  Texts(const Texts&) = delete;
  Texts& operator=(const Texts&) = delete;

  [[nodiscard]] Index rows() const { return std::ssize(cells_) / columns_; }
  /// The row's places among the strings, in the order of reading.
  [[nodiscard]] std::span<const Index> row(Index i) const {
    return std::span(cells_).subspan(i * columns_, columns_);
  }
  [[nodiscard]] const std::vector<std::string_view>& strings() const { return strings_; }
  [[nodiscard]] Index bytes() const { return bytes_; }

  /// How often each string occurs: in all the rows, or in these.
  [[nodiscard]] std::vector<Index> uses() const;
  [[nodiscard]] std::vector<Index> uses(std::span<const Index> rows) const;

 private:
  Index add(std::string_view string);
  void add_column(const Column& column, Index place);

  Index columns_ = 1;
  Index bytes_ = 0;
  std::vector<Index> cells_;
  std::vector<std::string_view> strings_;
  std::vector<std::vector<std::string>> numbers_;  // the texts of numeric columns
};

/// Distinct tokens, in the order in which they first occur.
struct TokenCounts {
  text::WordTable tokens;
  std::vector<Index> times;

  void add(std::string_view token, Index count) {
    const std::int32_t place = tokens.intern(token);
    if (place == std::ssize(times)) times.push_back(0);
    times[place] += count;
  }

  /// The first `most` of those that pass the test, by falling count and then by text.
  template <class Test>
  [[nodiscard]] std::vector<std::int32_t> commonest(std::size_t most, const Test& test) const {
    std::vector<std::int32_t> places;
    for (std::int32_t place = 0; place < tokens.size(); ++place) {
      if (test(place)) places.push_back(place);
    }
    const auto end = places.begin() + std::min(most, places.size());
    std::ranges::partial_sort(places, end, {},
                              [&](Index place) { return std::pair(-times[place], tokens[place]); });
    places.erase(end, places.end());
    return places;
  }
};

/// String i counts uses[i] times.
TokenCounts count_tokens(const Texts& texts, const std::vector<Index>& uses, text::Splitting splitting,
                         int threads);

}  // namespace lockstep::gru
