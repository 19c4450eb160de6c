#include "gru/batches.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/text.hpp"
#include "nn/draws.hpp"

namespace lockstep::gru {
namespace {

constexpr Index most_batch_tokens = Index{1} << 30;

void sort_longest_first(const Corpus& corpus, std::span<std::int32_t> rows) {
  const auto length = [&](std::int32_t row) { return corpus.length(row); };
  if (!std::ranges::is_sorted(rows, std::greater{}, length))
    std::ranges::stable_sort(rows, std::greater{}, length);
}

template <class T>
std::span<T> piece_of(std::vector<T>& items, Index first, Index size) {
  return std::span(items).subspan(first, std::min(size, std::ssize(items) - first));
}

}  // namespace

Plan plan_epoch(const Corpus& corpus, std::span<const Index> rows, const Options& options, Index epoch) {
  std::vector<std::int32_t> order(rows.begin(), rows.end());
  std::vector<Index> batches(ops::divide_up(std::ssize(rows), options.batch));
  std::iota(batches.begin(), batches.end(), 0);
  if (options.shuffle) {
    nn::shuffle(std::span(order), ops::draw(options.seed, ops::Purpose::batch_order, epoch, 0));
    nn::shuffle(std::span(batches), ops::draw(options.seed, ops::Purpose::batch_order, epoch, 1));
    const Index bucket = Index{options.batch} * options.bucket;
    for (Index first = 0; first < std::ssize(order); first += bucket)
      sort_longest_first(corpus, piece_of(order, first, bucket));
  }
  Plan plan;
  for (const Index batch : batches) {
    std::ranges::copy(piece_of(order, batch * options.batch, options.batch), std::back_inserter(plan.rows));
    plan.ends.push_back(std::ssize(plan.rows));
  }
  return plan;
}

Plan plan_scoring(const Corpus& corpus, Index most_rows, Index most_tokens) {
  Plan plan{std::vector<std::int32_t>(corpus.rows()), {}};
  std::iota(plan.rows.begin(), plan.rows.end(), 0);
  sort_longest_first(corpus, plan.rows);
  for (Index end = 0; end < corpus.rows();) {
    const Index last = std::min(corpus.rows(), end + most_rows);
    for (Index tokens = corpus.length(plan.rows[end++]); end < last; ++end) {
      tokens += corpus.length(plan.rows[end]);
      if (tokens > most_tokens) break;
    }
    plan.ends.push_back(end);
  }
  return plan;
}

Batches::Batches(Runtime& runtime, const Corpus& corpus, Plan plan, Index words) {
  const Index rows = std::ssize(plan.rows);
  Index begin = 0;
  for (const Index end : plan.ends)
    sort_longest_first(corpus, piece_of(plan.rows, begin, end - begin)), begin = end;
  std::vector<Index> starts(rows + 1);
  for (Index i = 0; i < rows; ++i) starts[i + 1] = starts[i] + corpus.length(plan.rows[i]);

  // The starts, the rows and the ids, end to end.
  const Index rows_at = 2 * (rows + 1);
  const Index ids_at = rows_at + rows;
  const auto packed = std::make_unique_for_overwrite<std::int32_t[]>(ids_at + starts.back());
  std::memcpy(packed.get(), starts.data(), starts.size() * sizeof(Index));
  std::ranges::copy(plan.rows, packed.get() + rows_at);
  for (Index i = 0; i < rows; ++i)
    std::copy_n(corpus.ids.data() + corpus.offsets[plan.rows[i]], starts[i + 1] - starts[i],
                packed.get() + ids_at + starts[i]);
  memory_ = runtime.upload(packed.get(), ids_at + starts.back());

  begin = 0;
  for (const Index end : plan.ends) {
    const Index tokens = starts[end] - starts[begin];
    if (tokens > most_batch_tokens)
      fail(ErrorCode::invalid_data, "a batch has ", tokens, " steps, and the most is ", most_batch_tokens);
    batches_.push_back(
        {{reinterpret_cast<const Index*>(memory_.data()) + begin, static_cast<int>(end - begin),
          static_cast<int>(tokens), static_cast<int>(starts[begin + 1] - starts[begin])},
         memory_.data() + rows_at + begin,
         memory_.data() + ids_at + starts[begin],
         {}});
    room_ = room_.with({end - begin, tokens});
    begin = end;
  }
  if (words > 0) find_uses(runtime, packed.get() + ids_at, words);
}

// A counting sort of each batch's tokens, in time that follows the batch and not the vocabulary.
void Batches::find_uses(Runtime& runtime, const std::int32_t* ids, Index words) {
  std::vector<std::int32_t> lists;  // for each batch: its words, their starts, and their tokens
  std::vector<std::int32_t> counts(words);
  for (Batch& batch : batches_) {
    const std::span<const std::int32_t> own(ids, batch.sequences.tokens);
    const Index first = std::ssize(lists);
    for (const std::int32_t word : own) {
      if (counts[word]++ == 0) lists.push_back(word);
    }
    const int distinct = batch.uses.count = static_cast<int>(std::ssize(lists) - first);
    lists.resize(lists.size() + distinct + 1 + own.size());
    const std::span<const std::int32_t> used(&lists[first], distinct);
    std::int32_t* starts = &lists[first + distinct];
    for (int i = 0; i < distinct; ++i) starts[i + 1] = starts[i] + std::exchange(counts[used[i]], starts[i]);
    for (std::int32_t token = 0; token < std::ssize(own); ++token)
      starts[distinct + 1 + counts[own[token]]++] = token;
    for (const std::int32_t word : used) counts[word] = 0;
    ids += own.size();
  }
  uses_ = runtime.upload(lists);
  const std::int32_t* next = uses_.data();
  for (Batch& batch : batches_) {
    const int distinct = batch.uses.count;
    batch.uses = {distinct, next, next + distinct, next + 2 * distinct + 1};
    next = batch.uses.tokens + batch.sequences.tokens;
  }
}

}  // namespace lockstep::gru
