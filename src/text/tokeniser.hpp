#pragma once

#include "lockstep/text.hpp"
#include "text/normaliser.hpp"

namespace lockstep::text {

/// A model file records this. Rules that cut any text otherwise need a new number, and the old ones must
/// stay.
inline constexpr int tokeniser_version = 1;

/// Cuts one text after another. It allocates only for text that needs normalising, and reuses that memory.
class Tokeniser {
 public:
  explicit Tokeniser(Splitting splitting)
      : splitting_(splitting), normalise_(splitting == Splitting::words) {}

  void start(std::string_view text) { rest_ = normalise_(text); }
  /// Empty at the end of the text. The view lasts until the next start.
  std::string_view next();

  template <class Visit>
  void for_each(std::string_view text, const Visit& visit) {
    start(text);
    for (std::string_view token = next(); !token.empty(); token = next()) visit(token);
  }

 private:
  std::string_view take(std::size_t bytes);
  std::string_view take_punctuation();

  Splitting splitting_;
  Normaliser normalise_;
  std::string_view rest_;
};

}  // namespace lockstep::text
