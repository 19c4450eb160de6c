// Generated texts and word vectors.
#pragma once

#include <filesystem>

#include "lockstep/gru/inputs.hpp"
#include "lockstep/text.hpp"

namespace lockstep::bench {

/// Like those of SAS's reviews, which have a median of 71 tokens, a mean of 86.5 and a maximum of 264.
std::vector<Index> review_lengths(Index count);

/// With a variance of 1.
Matrix<float> random_vectors(Index words, Index dimension);

/// Rows that take the lengths in turn, with ids that are drawn evenly and two classes that alternate.
struct RandomIds {
  RandomIds(std::span<const Index> lengths, Index rows, Index words);

  [[nodiscard]] gru::TokenIds view() const { return {offsets, ids}; }

  std::vector<Index> offsets{0};
  std::vector<std::int32_t> ids;
  std::vector<double> labels;
};

/// Texts of reviews' lengths whose words follow Zipf's law, and a vector for every word.
struct RandomReviews {
  RandomReviews(Index count, Index dimension);

  text::WordVectors vectors;
  std::vector<std::string> texts;
  std::vector<double> labels;
  Index tokens = 0;
};

/// Vectors as GloVe writes them, in a temporary file that is removed with this object.
class GloveFile {
 public:
  GloveFile(Index words, Index dimension);
  GloveFile(const GloveFile&) = delete;
  GloveFile& operator=(const GloveFile&) = delete;
  ~GloveFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace lockstep::bench
