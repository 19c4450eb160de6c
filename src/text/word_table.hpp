#pragma once

#include "lockstep/text.hpp"

namespace lockstep::text {

/// Words in one block of letters, under a flat hash table.
class Vocabulary::Words {
 public:
  [[nodiscard]] Index size() const { return std::ssize(bounds_) - 1; }
  std::string_view operator[](Index word) const {
    return {letters_.data() + bounds_[word], letters_.data() + bounds_[word + 1]};
  }

  /// The first word with just these bytes; -1 if there is none.
  [[nodiscard]] std::int32_t find(std::string_view word) const;
  /// The same, but it appends a word that is new.
  std::int32_t intern(std::string_view word);
  /// A word that is there already takes a place too, but is never found.
  void append(std::string_view word);

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::int32_t word = -1;
  };

  /// The word's own slot, or the empty one that it would take.
  [[nodiscard]] std::size_t slot_of(std::string_view word, std::uint32_t hash) const;
  void store(std::string_view word);
  void grow();

  std::string letters_;
  std::vector<Index> bounds_{0};
  std::vector<Slot> slots_ = std::vector<Slot>(16);  // a power of two, at most half full
};

using WordTable = Vocabulary::Words;

std::vector<std::string> word_list(const Vocabulary& words);

}  // namespace lockstep::text
