// From text to word vectors. docs/text.md gives the rules and the formats.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/matrix.hpp"

namespace lockstep::text {

enum class Splitting {
  words,       ///< Words, numbers, clitics and marks, as in GloVe's vocabulary.
  spaces,      ///< At white space alone, for text that is tokenised already.
  characters,  ///< Each character that is not white space.
};

/// The tokens of UTF-8 text, in their own letter case.
LOCKSTEP_API std::vector<std::string> tokenise(std::string_view text, Splitting splitting = Splitting::words);

/// A list of words that finds them quickly. It never changes, so copies share it.
class LOCKSTEP_API Vocabulary {
 public:
  Vocabulary() = default;
  explicit Vocabulary(const std::vector<std::string>& words);

  [[nodiscard]] Index size() const;
  [[nodiscard]] std::string_view operator[](Index word) const;
  /// The first word that is the token, or else its lower case; -1 if there is none.
  [[nodiscard]] std::int32_t find(std::string_view token) const;

  class Words;
  explicit Vocabulary(std::shared_ptr<const Words> words) : words_(std::move(words)) {}

 private:
  std::shared_ptr<const Words> words_;
};

/// A vector for each word. Those of a file stay there until they are read.
class LOCKSTEP_API WordVectors {
 public:
  /// Opens GloVe, word2vec (text or binary) or fastText's .vec, as the content shows.
  explicit WordVectors(const std::filesystem::path& path);
  /// The same for a file's content, which `owner` keeps alive. `name` is for messages.
  WordVectors(std::string_view content, const std::shared_ptr<const void>& owner, const std::string& name);
  /// A row for each word. Vectors for token ids need no words.
  explicit WordVectors(Matrix<float> vectors, const std::vector<std::string>& words = {});

  [[nodiscard]] Index size() const;
  [[nodiscard]] Index dimension() const;
  [[nodiscard]] const Vocabulary& words() const;

  [[nodiscard]] Matrix<float> read(std::span<const std::int32_t> rows) const;
  [[nodiscard]] Matrix<float> read_all() const;

  class Store;
  explicit WordVectors(std::shared_ptr<const Store> store) : store_(std::move(store)) {}

 private:
  std::shared_ptr<const Store> store_;
};

/// How much of some texts a vocabulary knows.
struct Coverage {
  struct Count {
    std::string token;
    Index times = 0;
  };

  Index texts = 0;
  Index empty_texts = 0;  ///< Those that leave the network no token to read.
  Index tokens = 0;
  Index known_tokens = 0;
  Index distinct_tokens = 0;
  Index known_distinct_tokens = 0;
  std::vector<Count> commonest_unknown;  ///< Never saved with a model.
};

}  // namespace lockstep::text
