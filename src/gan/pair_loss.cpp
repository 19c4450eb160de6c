#include "gan/pair_loss.hpp"

#include <algorithm>
#include <numeric>

#include "nn/draws.hpp"
#include "ops/gan.hpp"

namespace lockstep::gan {
namespace {

// At this many tokens the loss costs about as much as the networks.
constexpr int window_tokens = 768;
constexpr int wide_windows = 509;
constexpr Index most_counted_pairs = Index{1} << 29;
constexpr Index most_counted_rows = Index{1} << 18;

template <class T>
ops::PairWindows<T> draw_windows(Arena& arena, const Layout& layout, const Options& options) {
  const auto tokens_of = [&](int column) { return layout.starts[column + 1] - layout.starts[column]; };
  std::vector<int> order(layout.columns());
  std::iota(order.begin(), order.end(), 0);
  const int widest = tokens_of(std::ranges::max(order, {}, tokens_of));
  const int size = ops::padded_width(std::min(layout.tokens(), std::max(window_tokens, 2 * widest)));
  const int count = size >= layout.tokens() ? 1 : wide_windows;
  std::vector<std::int32_t> tokens(count * size, -1);
  std::vector<std::int32_t> places(count * layout.tokens(), -1);
  std::vector<T> weights;
  for (int window = 0; window < count; ++window) {
    if (count > 1) nn::shuffle(std::span(order), ops::draw(options.seed, ops::Purpose::gan_windows, window));
    int filled = 0;
    double columns = 0;
    for (const int column : order) {
      if (filled + tokens_of(column) > size) continue;
      std::iota(&tokens[window * size + filled], &tokens[window * size + filled] + tokens_of(column),
                layout.starts[column]);
      std::iota(&places[window * layout.tokens() + layout.starts[column]],
                &places[window * layout.tokens() + layout.starts[column]] + tokens_of(column), filled);
      filled += tokens_of(column);
      ++columns;
    }
    weights.push_back(static_cast<T>(options.pairwise / std::max(columns * (columns - 1), 1.0)));
  }
  return {count, size, layout.tokens(), arena.upload(tokens), arena.upload(places), arena.upload(weights)};
}

}  // namespace

template <class T>
ops::PairErrors<T> prepare_pairs(Runtime& runtime, Arena& arena, const Layout& layout,
                                 const ops::TokenSpans<T>& spans, const TrainingRows& rows,
                                 const Options& options, const Index* step) {
  const Index pairs = Index{spans.columns} * (spans.columns + 1) / 2;
  const Index counted = std::min(
      {rows.count, most_counted_rows, std::max<Index>(most_counted_pairs / pairs, 4 * options.batch)});
  auto* counts = arena.zeros<std::int32_t>(Index{spans.tokens} * spans.tokens);
  runtime.run(ops::CountTokenPairs{spans.columns, spans.tokens, spans.starts, rows.tokens,
                                   static_cast<int>(counted), counts});
  const ops::PairWindows<T> windows = draw_windows<T>(arena, layout, options);
  return {step,
          windows,
          spans.column_of,
          counts,
          T{1} / static_cast<T>(counted),
          T{2} / static_cast<T>(options.batch - rows.hints.rows),
          arena.allocate<T>(2 * Index{windows.size} * windows.size)};
}

template ops::PairErrors<float> prepare_pairs(Runtime&, Arena&, const Layout&, const ops::TokenSpans<float>&,
                                              const TrainingRows&, const Options&, const Index*);
template ops::PairErrors<double> prepare_pairs(Runtime&, Arena&, const Layout&,
                                               const ops::TokenSpans<double>&, const TrainingRows&,
                                               const Options&, const Index*);

}  // namespace lockstep::gan
