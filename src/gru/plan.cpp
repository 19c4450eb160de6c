#include "gru/plan.hpp"

#include <numeric>

#include "core/text.hpp"
#include "nn/draws.hpp"

namespace lockstep::gru {
namespace {

constexpr Index most_batch_tokens = Index{1} << 30;
constexpr Index harmless_padding = Index{1} << 16;

void sort_longest_first(const Corpus& corpus, std::span<std::int32_t> rows) {
  const auto length = [&](std::int32_t row) { return corpus.length(row); };
  if (!std::ranges::is_sorted(rows, std::greater{}, length))
    std::ranges::stable_sort(rows, std::greater{}, length);
}

std::span<std::int32_t> piece_of(std::vector<std::int32_t>& rows, Index first, Index size) {
  return std::span(rows).subspan(first, std::min(size, std::ssize(rows) - first));
}

}  // namespace

void Plan::add(const Corpus& corpus, std::span<const std::int32_t> rows) {
  Index tokens = 0;
  for (const std::int32_t row : rows) tokens += corpus.length(row);
  if (tokens > most_batch_tokens)
    fail(ErrorCode::invalid_data, "a batch has ", tokens, " steps, and the most is ", most_batch_tokens);
  rows_.insert(rows_.end(), rows.begin(), rows.end());
  sort_longest_first(corpus, std::span(rows_).last(rows.size()));
  starts_.push_back(std::ssize(rows_));
  room_ = room_.with({std::ssize(rows), tokens});
}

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
  for (const Index batch : batches) plan.add(corpus, piece_of(order, batch * options.batch, options.batch));
  return plan;
}

Plan plan_by_length(const Corpus& corpus, const Room& room) {
  std::vector<std::int32_t> order(corpus.rows());
  std::iota(order.begin(), order.end(), 0);
  sort_longest_first(corpus, order);
  Plan plan;
  for (Index first = 0, end = 0; first < corpus.rows(); first = end) {
    const Index last = std::min(corpus.rows(), first + room.rows);
    for (Index tokens = corpus.length(order[end++]); end < last; ++end) {
      tokens += corpus.length(order[end]);
      // A backend may take every row through as many steps as the longest.
      const Index padding = (end - first + 1) * corpus.length(order[first]) - tokens;
      if (tokens > room.tokens || padding > std::max(tokens, harmless_padding)) break;
    }
    plan.add(corpus, piece_of(order, first, end - first));
  }
  return plan;
}

}  // namespace lockstep::gru
