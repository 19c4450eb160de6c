// The host's part in reading sequences: from texts or ids to rows of a model's vectors.
#pragma once

#include "lockstep/gru.hpp"

namespace lockstep::gru {

/// Row i reads the vectors ids[offsets[i]] to ids[offsets[i + 1] - 1]. For a Series they are its steps.
struct Corpus {
  std::vector<Index> offsets{0};
  std::vector<std::int32_t> ids;

  [[nodiscard]] Index rows() const { return std::ssize(offsets) - 1; }
  [[nodiscard]] Index length(Index row) const { return offsets[row + 1] - offsets[row]; }

  [[nodiscard]] Corpus take(std::span<const Index> chosen) const {
    Corpus taken;
    for (const Index row : chosen) {
      taken.ids.insert(taken.ids.end(), ids.begin() + offsets[row], ids.begin() + offsets[row + 1]);
      taken.offsets.push_back(std::ssize(taken.ids));
    }
    return taken;
  }
};

struct Extent {
  Index rows = 0;
  Index steps = 0;  ///< Of texts, an estimate.
};

/// Checks the offsets of ids or a Series.
Extent extent_of(const Inputs& x);

/// The columns of text, and the target's name and place. The weights' column is no input.
Schema choose_text(const Inputs& x, const Values& y, const Values& weights, const Options& options);

/// What a model's words are chosen from.
struct WordSources {
  const Inputs& x;
  std::span<const Index> training_rows;  ///< Those of x that are not held out.
  const Inputs* validation;
  const text::WordVectors* vectors;
};

/// Sets the words, the vectors and options.dimension of a model that has its schema and options, and reads
/// texts or ids. With no vectors given, it draws them.
void choose_words(Model& model, const WordSources& sources, int threads);

/// Applies the model's splitting, its rule for unknown tokens and max_tokens. Throws where the model cannot
/// read this kind of input. It looks at a Series' shape alone.
Corpus encode(const Model& model, const Inputs& x, int threads, text::Coverage* coverage = nullptr);

}  // namespace lockstep::gru
