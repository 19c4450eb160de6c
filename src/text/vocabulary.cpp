#include <xxhash.h>

#include <algorithm>
#include <limits>

#include "core/text.hpp"
#include "text/unicode.hpp"
#include "text/word_table.hpp"

namespace lockstep::text {
namespace {

std::uint32_t hash_of(std::string_view word) {
  return static_cast<std::uint32_t>(XXH3_64bits(word.data(), word.size()));
}

}  // namespace

std::size_t WordTable::slot_of(std::string_view word, std::uint32_t hash) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t at = hash & mask;; at = (at + 1) & mask) {
    const Slot& slot = slots_[at];
    if (slot.word < 0 || (slot.hash == hash && (*this)[slot.word] == word)) return at;
  }
}

std::int32_t WordTable::find(std::string_view word) const {
  return slots_[slot_of(word, hash_of(word))].word;
}

std::int32_t WordTable::intern(std::string_view word) {
  if (2 * size() >= std::ssize(slots_)) grow();
  const std::uint32_t hash = hash_of(word);
  Slot& slot = slots_[slot_of(word, hash)];
  if (slot.word < 0) {
    store(word);
    slot = {hash, static_cast<std::int32_t>(size() - 1)};
  }
  return slot.word;
}

void WordTable::append(std::string_view word) {
  const Index before = size();
  if (intern(word) < before) store(word);
}

void WordTable::store(std::string_view word) {
  if (size() == std::numeric_limits<std::int32_t>::max())
    fail(ErrorCode::invalid_data, "there are more than ", size(), " words");
  letters_ += word;
  bounds_.push_back(std::ssize(letters_));
}

void WordTable::grow() {
  std::vector<Slot> wider(2 * slots_.size());
  const std::size_t mask = wider.size() - 1;
  for (const Slot& slot : slots_) {
    if (slot.word < 0) continue;
    std::size_t at = slot.hash & mask;
    while (wider[at].word >= 0) at = (at + 1) & mask;
    wider[at] = slot;
  }
  slots_ = std::move(wider);
}

Vocabulary::Vocabulary(const std::vector<std::string>& words) {
  auto table = std::make_shared<WordTable>();
  for (const std::string& word : words) table->append(word);
  words_ = std::move(table);
}

Index Vocabulary::size() const { return words_ ? words_->size() : 0; }

std::string_view Vocabulary::operator[](Index word) const {
  if (word < 0 || word >= size())
    fail(ErrorCode::invalid_argument, "Vocabulary: there is no word ", word, " among ", size());
  return (*words_)[word];
}

std::int32_t Vocabulary::find(std::string_view token) const {
  if (!words_) return -1;
  const std::int32_t exact = words_->find(token);
  if (exact >= 0 || std::ranges::all_of(token, [](char c) { return is_ascii(c) && ascii_lower(c) == c; }))
    return exact;
  return words_->find(lower_case(token));
}

std::vector<std::string> word_list(const Vocabulary& words) {
  std::vector<std::string> list;
  list.reserve(words.size());
  for (Index word = 0; word < words.size(); ++word) list.emplace_back(words[word]);
  return list;
}

}  // namespace lockstep::text
