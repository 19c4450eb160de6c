#include "gru/batches.hpp"

#include <cstring>

namespace lockstep::gru {
namespace {

// Uploads start short, so that the backend starts soon, and grow until their own cost is nothing.
constexpr Index first_upload = Index{1} << 14;
constexpr Index longest_upload = Index{1} << 18;

}  // namespace

bool Feeder::feed(const Corpus& corpus, const Plan& plan, const Visit& visit) {
  std::vector<Places> batches;
  for (Index next = 0, wanted = first_upload; next < plan.size();
       wanted = std::min(2 * wanted, longest_upload)) {
    packed_.clear();
    batches.clear();
    while (next < plan.size() && std::ssize(packed_) < wanted) {
      batches.push_back(pack(corpus, plan.batch(next++)));
      if (!counts_.empty()) pack_uses(batches.back());
    }
    const Array<std::int32_t> memory = runtime_.upload(packed_);
    const std::int32_t* first = memory.data();
    for (Places& at : batches) {
      at.sequences.starts = reinterpret_cast<const Index*>(first + at.starts);
      const std::int32_t* uses = first + at.uses;
      if (!visit({at.sequences,
                  first + at.rows,
                  first + at.words,
                  {at.distinct, uses, uses + at.distinct, uses + 2 * at.distinct + 1}}))
        return false;
    }
  }
  return true;
}

Feeder::Places Feeder::pack(const Corpus& corpus, std::span<const std::int32_t> rows) {
  constexpr Index start_size = sizeof(Index) / sizeof(std::int32_t);
  const Index count = std::ssize(rows);
  const Index starts = ops::divide_up(std::ssize(packed_), start_size) * start_size;
  packed_.resize(starts + (count + 1) * start_size);
  packed_.insert(packed_.end(), rows.begin(), rows.end());
  const Index words = std::ssize(packed_);
  Index tokens = 0;
  for (Index i = 0; i < count; ++i) {
    const auto ids = corpus.ids.begin() + corpus.offsets[rows[i]];
    packed_.insert(packed_.end(), ids, ids + corpus.length(rows[i]));
    tokens += corpus.length(rows[i]);
    std::memcpy(&packed_[starts + (i + 1) * start_size], &tokens, sizeof(tokens));
  }
  return {
      {nullptr, static_cast<int>(count), static_cast<int>(tokens), static_cast<int>(corpus.length(rows[0]))},
      starts,
      words - count,
      words};
}

// A counting sort of the tokens, in time that follows the batch and not the vocabulary.
void Feeder::pack_uses(Places& batch) {
  const Index tokens = batch.sequences.tokens;
  batch.uses = std::ssize(packed_);
  packed_.resize(batch.uses + 3 * tokens + 1);
  const std::span<const std::int32_t> words(packed_.data() + batch.words, tokens);
  std::int32_t* used = &packed_[batch.uses];
  int distinct = 0;
  for (const std::int32_t word : words) {
    used[distinct] = word;
    distinct += counts_[word]++ == 0 ? 1 : 0;
  }
  std::int32_t* starts = used + distinct;
  starts[0] = 0;
  for (int i = 0; i < distinct; ++i) starts[i + 1] = starts[i] + std::exchange(counts_[used[i]], starts[i]);
  for (std::int32_t token = 0; token < tokens; ++token)
    starts[distinct + 1 + counts_[words[token]]++] = token;
  for (int i = 0; i < distinct; ++i) counts_[used[i]] = 0;
  batch.distinct = distinct;
  packed_.resize(batch.uses + 2 * Index{distinct} + 1 + tokens);
}

}  // namespace lockstep::gru
