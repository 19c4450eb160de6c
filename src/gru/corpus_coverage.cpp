#include "gru/corpus_coverage.hpp"

#include "core/context.hpp"
#include "core/threads.hpp"
#include "gru/corpus_texts.hpp"
#include "gru/model_check.hpp"

namespace lockstep::gru {
namespace {

constexpr std::size_t listed_unknown_tokens = 20;

void add_known(text::Coverage& coverage, Index times) {
  coverage.tokens += times;
  coverage.known_tokens += times;
  ++coverage.distinct_tokens;
  ++coverage.known_distinct_tokens;
}

/// Adds the tokens that `words` has, and lists the commonest of the others.
void add_counts(text::Coverage& coverage, const TokenCounts& counts, const text::Vocabulary& words) {
  std::vector<bool> unknown(counts.times.size());
  for (Index place = 0; place < counts.tokens.size(); ++place) {
    unknown[place] = words.find(counts.tokens[place]) < 0;
    if (unknown[place]) {
      coverage.tokens += counts.times[place];
      ++coverage.distinct_tokens;
    } else {
      add_known(coverage, counts.times[place]);
    }
  }
  for (const Index place :
       counts.commonest(listed_unknown_tokens, [&](Index at) -> bool { return unknown[at]; }))
    coverage.commonest_unknown.push_back({std::string(counts.tokens[place]), counts.times[place]});
}

void add_ids(text::Coverage& coverage, const TokenIds& x, Index known) {
  std::vector<Index> times(known);
  TokenCounts unknown;
  for (const std::int32_t id : x.ids.subspan(x.offsets.front(), x.offsets.back() - x.offsets.front())) {
    if (id < known) {
      ++times[id];
    } else {
      unknown.add(number_text(id), 1);
    }
  }
  for (const Index count : times) {
    if (count > 0) add_known(coverage, count);
  }
  add_counts(coverage, unknown, {});
}

}  // namespace

text::Coverage measure_coverage(const Model& model, const Inputs& x, const Corpus& corpus, int threads) {
  text::Coverage coverage;
  coverage.texts = corpus.rows();
  for (Index i = 0; i < corpus.rows(); ++i) coverage.empty_texts += corpus.length(i) == 0 ? 1 : 0;
  if (holds_text(x)) {
    const Texts texts(model, x);
    add_counts(coverage, count_tokens(texts, texts.uses(), model.options.splitting, threads), model.words);
  } else if (const auto* ids = std::get_if<TokenIds>(&x.view())) {
    add_ids(coverage, *ids, known_vectors(model));
  } else {
    coverage.tokens = coverage.known_tokens = extent_of(x).steps;
  }
  return coverage;
}

text::Coverage coverage(const Model& model, const Inputs& x) {
  return api_call("gru::coverage", [&] {
    check_model(model);
    text::Coverage found;
    encode(model, x, default_threads(), &found);
    return found;
  });
}

}  // namespace lockstep::gru
