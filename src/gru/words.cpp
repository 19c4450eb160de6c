// Which words a model keeps, and their first vectors.
#include "core/text.hpp"
#include "data/source.hpp"
#include "gru/corpus_texts.hpp"
#include "gru/model_check.hpp"
#include "ops/random.hpp"
#include "text/parts.hpp"
#include "text/unicode.hpp"

namespace lockstep::gru {
namespace {

constexpr double first_vector_range = 0.1;

/// A number depends on the seed, its row and its column alone.
Matrix<float> draw_vectors(Index rows, const Options& options, int threads) {
  Matrix<float> vectors(rows, options.dimension);
  const int parts = text::parts_for(std::ssize(vectors.values()), threads);
  text::in_parts(parts, rows, [&](int, Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      ops::RandomBits bits{};
      for (Index j = 0; j < options.dimension; ++j) {
        if (j % 4 == 0) bits = ops::draw(options.seed, ops::Purpose::first_vectors, row, j / 4);
        vectors(row, j) = static_cast<float>(((bits[j % 4] + 0.5) * 0x1p-31 - 1) * first_vector_range);
      }
    }
  });
  return vectors;
}

void learn_words(Model& model, const WordSources& sources, int threads) {
  const Options& options = model.options;
  const Texts texts(model, sources.x);
  const TokenCounts cased =
      count_tokens(texts, texts.uses(sources.training_rows), options.splitting, threads);
  TokenCounts counts;
  for (Index place = 0; place < cased.tokens.size(); ++place)
    counts.add(text::lower_case(cased.tokens[place]), cased.times[place]);
  if (counts.times.empty()) fail(ErrorCode::invalid_data, "every text of the training rows is empty");

  auto words = std::make_shared<text::WordTable>();
  for (const Index place :
       counts.commonest(most_words, [&](Index at) { return counts.times[at] >= options.min_count; }))
    words->append(counts.tokens[place]);
  if (words->size() == 0) {
    fail(ErrorCode::invalid_data, "no word occurs ", options.min_count,
         " times in the training rows; lower the option 'min_count', give word vectors, or for text without "
         "spaces set "
         "'splitting' to characters");
  }
  model.words = text::Vocabulary(std::move(words));
  set_vectors(model, draw_vectors(model.words.size(), options, threads));
}

/// Appends the rows of the vectors that x uses. Returns whether it has any token.
bool add_used_rows(std::vector<std::int32_t>& rows, const Model& model, const Inputs& x,
                   const text::Vocabulary& words, int threads) {
  const Texts texts(model, x);
  const TokenCounts counts = count_tokens(texts, texts.uses(), model.options.splitting, threads);
  for (Index place = 0; place < counts.tokens.size(); ++place) {
    if (const std::int32_t row = words.find(counts.tokens[place]); row >= 0) rows.push_back(row);
  }
  return counts.tokens.size() > 0;
}

void keep_used_words(Model& model, const WordSources& sources, int threads) {
  const text::Vocabulary& given = sources.vectors->words();
  if (given.size() == 0)
    fail(ErrorCode::invalid_argument, "the vectors have no words, so they serve only token ids");
  std::vector<std::int32_t> rows;
  if (!add_used_rows(rows, model, sources.x, given, threads))
    fail(ErrorCode::invalid_data, "every text is empty");
  if (rows.empty()) {
    fail(ErrorCode::invalid_data, "no token of the texts is among the ", given.size(),
         " words of the vectors, of which the first is '", given[0], "'");
  }
  if (sources.validation != nullptr && holds_text(*sources.validation))
    add_used_rows(rows, model, *sources.validation, given, threads);
  for (std::int32_t row = 0; row < std::min<Index>(model.options.spare_words, given.size()); ++row)
    rows.push_back(row);
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());

  auto words = std::make_shared<text::WordTable>();
  for (const std::int32_t row : rows) words->append(given[row]);
  model.words = text::Vocabulary(std::move(words));
  set_vectors(model, sources.vectors->read(rows));
}

/// Throws for an id that is negative, or not below `limit`.
Index greatest_id(const TokenIds& x, Index limit, std::string_view reason) {
  const Index rows = extent_of(x).rows;
  std::int32_t greatest = -1;
  for (Index i = 0; i < rows; ++i) {
    for (const std::int32_t id : x.ids.subspan(x.offsets[i], x.offsets[i + 1] - x.offsets[i])) {
      if (id < 0 || id >= limit)
        fail(ErrorCode::invalid_data, "row ", i, " has the id ", id, ", but ", reason, limit - 1);
      greatest = std::max(greatest, id);
    }
  }
  return greatest;
}

void choose_for_ids(Model& model, const TokenIds& x, const text::WordVectors* given, int threads) {
  if (given != nullptr) {
    greatest_id(x, given->size(), "the vectors are 0 to ");
    model.words = given->words();
    return set_vectors(model, given->read_all());
  }
  const Index rows = greatest_id(x, most_words, "vectors can be learned only for 0 to ") + 1;
  if (rows == 0) fail(ErrorCode::invalid_data, "every row is empty of ids");
  model.open_ids = true;
  set_vectors(model, draw_vectors(rows, model.options, threads));
}

}  // namespace

void choose_words(Model& model, const WordSources& sources, int threads) {
  model.words = {};
  model.open_ids = false;
  if (const auto* ids = std::get_if<TokenIds>(&sources.x.view())) {
    choose_for_ids(model, *ids, sources.vectors, threads);
  } else if (sources.vectors != nullptr) {
    keep_used_words(model, sources, threads);
  } else {
    learn_words(model, sources, threads);
  }
}

}  // namespace lockstep::gru
