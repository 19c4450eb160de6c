#include "gru/samples.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "core/text.hpp"
#include "files.hpp"

namespace lockstep::bench {
namespace {

/// The distinct tokens of SAS's reviews.
constexpr Index review_words = 20'840;

/// Letters alone, and more of them for a rarer word.
std::string word_of(Index rank) {
  std::string word;
  for (Index rest = rank + 26; rest > 0; rest /= 26) word += static_cast<char>('a' + rest % 26);
  return word;
}

std::vector<std::string> first_words(Index count) {
  std::vector<std::string> words(count);
  for (Index rank = 0; rank < count; ++rank) words[rank] = word_of(rank);
  return words;
}

}  // namespace

std::vector<Index> review_lengths(Index count) {
  std::mt19937 engine(1);
  std::lognormal_distribution<double> length(std::log(71), 0.67);
  std::vector<Index> lengths(count);
  for (Index& tokens : lengths) tokens = std::clamp<Index>(std::lround(length(engine)), 1, 264);
  return lengths;
}

Matrix<float> random_vectors(Index words, Index dimension) {
  // A quick engine, since some cases take thirty million.
  std::linear_congruential_engine<std::uint32_t, 1664525, 1013904223, 0> engine;
  Matrix<float> vectors(words, dimension);
  std::generate_n(vectors.data(), words * dimension, [&] {
    return static_cast<float>(static_cast<std::int32_t>(engine())) *
           (0x1p-31F * std::numbers::sqrt3_v<float>);
  });
  return vectors;
}

RandomIds::RandomIds(std::span<const Index> lengths, Index rows, Index words) {
  std::mt19937 engine(2);
  for (Index row = 0; row < rows; ++row) {
    offsets.push_back(offsets.back() + lengths[row % std::ssize(lengths)]);
    labels.push_back(static_cast<double>(row % 2));
  }
  ids.resize(offsets.back());
  for (std::int32_t& id : ids) id = static_cast<std::int32_t>(engine() % words);
}

RandomReviews::RandomReviews(Index count, Index dimension)
    : vectors(random_vectors(review_words, dimension), first_words(review_words)) {
  std::mt19937 engine(3);
  std::uniform_real_distribution<double> log_rank(0, std::log(review_words));
  for (const Index length : review_lengths(count)) {
    std::string& text = texts.emplace_back();
    for (Index i = 0; i < length; ++i)
      text.append(word_of(static_cast<Index>(std::exp(log_rank(engine))) - 1)) += ' ';
    labels.push_back(texts.size() % 9 == 1 ? 0 : 1);
    tokens += length;
  }
}

GloveFile::GloveFile(Index words, Index dimension)
    : path_(std::filesystem::temp_directory_path() / concat("lockstep-bench-", getpid(), ".txt")) {
  std::mt19937 engine(4);
  std::normal_distribution<double> value(0, 0.5);
  std::vector<std::string> numbers(4096);
  for (std::string& number : numbers) {
    char digits[32];
    number.assign(digits, std::snprintf(digits, sizeof digits, " %.5g", value(engine)));
  }
  std::string content;
  content.reserve(words * dimension * 9);
  for (Index rank = 0; rank < words; ++rank) {
    content += word_of(rank);
    for (Index j = 0; j < dimension; ++j) content += numbers[engine() % numbers.size()];
    content += '\n';
  }
  write_file(path_, content);
}

GloveFile::~GloveFile() {
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

}  // namespace lockstep::bench
