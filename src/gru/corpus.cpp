#include "gru/corpus.hpp"

#include <numeric>

#include "core/overloaded.hpp"
#include "core/text.hpp"
#include "data/source.hpp"
#include "gru/corpus_coverage.hpp"
#include "gru/corpus_texts.hpp"
#include "gru/model_check.hpp"
#include "text/parts.hpp"
#include "text/tokeniser.hpp"

namespace lockstep::gru {
namespace {

constexpr Index most_steps = std::numeric_limits<int>::max();
constexpr Index bytes_per_token = 5;  // of English

Extent extent_within(std::span<const Index> offsets, Index size, std::string_view what) {
  if (offsets.empty()) fail(ErrorCode::invalid_argument, "there are no offsets, but n rows need n + 1");
  if (offsets[0] < 0) fail(ErrorCode::invalid_argument, "the first offset is ", offsets[0]);
  const Index rows = std::ssize(offsets) - 1;
  for (Index i = 0; i < rows; ++i) {
    if (offsets[i + 1] < offsets[i])
      fail(ErrorCode::invalid_argument, "the offsets of row ", i, " fall from ", offsets[i], " to ",
           offsets[i + 1]);
  }
  if (offsets[rows] > size)
    fail(ErrorCode::invalid_argument, "the offsets run to ", offsets[rows], ", but there are ", size, " ",
         what);
  return {rows, offsets[rows] - offsets[0]};
}

Extent extent_of_columns(std::span<const Column> columns) {
  Extent extent{.rows = columns.empty() ? 0 : columns[0].size()};
  for (const Column& column : columns) {
    for (const std::int32_t code : column.codes())
      extent.steps += code < 0 ? 0 : std::ssize(column.levels()[code]) / bytes_per_token;
  }
  return extent;
}

/// One more than a row may have where max_tokens sets no limit, so that end_row sees the excess.
Index step_limit(const Model& model) {
  return model.options.max_tokens > 0 ? model.options.max_tokens : most_steps + 1;
}

void end_row(Corpus& corpus) {
  if (std::ssize(corpus.ids) - corpus.offsets.back() > most_steps)
    fail(ErrorCode::invalid_data, "row ", corpus.rows(), " has more than ", most_steps, " steps");
  corpus.offsets.push_back(std::ssize(corpus.ids));
}

Corpus with_room_for(const Extent& extent, const Model& model) {
  Corpus corpus;
  corpus.offsets.reserve(extent.rows + 1);
  corpus.ids.reserve(std::min(extent.steps, extent.rows * step_limit(model)));
  return corpus;
}

/// The row that an unknown token reads; -1 if it is skipped.
std::int32_t unknown_id(const Model& model) {
  return model.options.unknown == Unknown::skip ? -1 : static_cast<std::int32_t>(known_vectors(model));
}

/// A row for each of the strings.
Corpus encode_strings(const Model& model, std::span<const std::string_view> strings, Index bytes) {
  const std::int32_t unknown = unknown_id(model);
  Corpus corpus = with_room_for({std::ssize(strings), bytes / bytes_per_token * 5 / 4 + 4}, model);
  text::Tokeniser tokeniser(model.options.splitting);
  for (const std::string_view string : strings) {
    tokeniser.start(string);
    for (Index room = step_limit(model); room > 0;) {
      const std::string_view token = tokeniser.next();
      if (token.empty()) break;
      const std::int32_t id = model.words.find(token);
      if (id < 0 && unknown < 0) continue;
      corpus.ids.push_back(id < 0 ? unknown : id);
      --room;
    }
    corpus.offsets.push_back(std::ssize(corpus.ids));
  }
  return corpus;
}

Corpus encode_texts(const Model& model, const Texts& texts, int threads) {
  const std::span strings(texts.strings());
  std::vector<Corpus> parts(text::parts_for(texts.bytes(), threads));
  std::vector<std::span<const std::int32_t>> ids_of(strings.size());
  text::in_parts(std::ssize(parts), std::ssize(strings), [&](int part, Index begin, Index end) {
    const Corpus& own = parts[part] =
        encode_strings(model, strings.subspan(begin, end - begin), texts.bytes() / std::ssize(parts));
    for (Index i = 0; i < own.rows(); ++i)
      ids_of[begin + i] = std::span(own.ids).subspan(own.offsets[i], own.length(i));
  });
  Extent extent{.rows = texts.rows()};
  for (Index i = 0; i < texts.rows(); ++i) {
    for (const Index string : texts.row(i)) extent.steps += std::ssize(ids_of[string]);
  }
  Corpus corpus = with_room_for(extent, model);
  for (Index i = 0; i < texts.rows(); ++i) {
    Index room = step_limit(model);
    for (const Index string : texts.row(i)) {
      const Index taken = std::min(room, std::ssize(ids_of[string]));
      corpus.ids.insert(corpus.ids.end(), ids_of[string].begin(), ids_of[string].begin() + taken);
      room -= taken;
    }
    end_row(corpus);
  }
  return corpus;
}

Corpus encode_ids(const Model& model, const TokenIds& x) {
  const auto known = static_cast<std::uint32_t>(known_vectors(model));
  const std::int32_t unknown = unknown_id(model);
  const Index limit = step_limit(model);
  Corpus corpus = with_room_for(extent_of(x), model);
  for (Index i = 0; i + 1 < std::ssize(x.offsets); ++i) {
    const auto ids = x.ids.subspan(x.offsets[i], x.offsets[i + 1] - x.offsets[i]);
    std::uint32_t greatest = 0;  // a negative id wraps past any that is known
    for (const std::int32_t id : ids) greatest = std::max(greatest, static_cast<std::uint32_t>(id));
    if (greatest < known) {
      corpus.ids.insert(corpus.ids.end(), ids.begin(), ids.begin() + std::min(limit, std::ssize(ids)));
    } else {
      for (const std::int32_t id : ids) {
        const bool is_known = static_cast<std::uint32_t>(id) < known;
        if (id < 0 || (!is_known && !model.open_ids))
          fail(ErrorCode::invalid_data, "row ", i, " has the id ", id, ", but the vectors are 0 to ",
               known - 1);
        if ((is_known || unknown >= 0) && std::ssize(corpus.ids) - corpus.offsets.back() < limit)
          corpus.ids.push_back(is_known ? id : unknown);
      }
    }
    end_row(corpus);
  }
  return corpus;
}

Corpus number_steps(const Model& model, const Series& x) {
  Corpus corpus = with_room_for(extent_of(x), model);
  if (const Index columns = Source(x.steps).columns(); columns != std::ssize(model.input_scaling)) {
    fail(ErrorCode::invalid_data, "the steps have ", columns, " columns, but the model reads ",
         model.input_scaling.size());
  }
  for (Index i = 0; i + 1 < std::ssize(x.offsets); ++i) {
    corpus.ids.resize(corpus.ids.size() + std::min(step_limit(model), x.offsets[i + 1] - x.offsets[i]));
    std::iota(corpus.ids.begin() + corpus.offsets.back(), corpus.ids.end(),
              static_cast<std::int32_t>(x.offsets[i]));
    end_row(corpus);
  }
  return corpus;
}

void check_kind(const Model& model, const Inputs& x) {
  const bool is_series = std::holds_alternative<Series>(x.view());
  const bool reads_series = model.weights.vectors.rows() == 0;
  const bool reads_text = model.words.size() > 0;
  if (is_series == reads_series && (reads_text || !holds_text(x))) return;
  fail(ErrorCode::invalid_argument, "the model reads ",
       reads_series ? "a Series of numbers"
       : reads_text ? "text or token ids"
                    : "token ids, having no words",
       ", but it was given ",
       is_series       ? "a Series"
       : holds_text(x) ? "text"
                       : "token ids");
}

}  // namespace

Extent extent_of(const Inputs& x) {
  const Extent extent = std::visit(
      Overloaded{[](std::span<const std::string> texts) {
                   Index bytes = 0;
                   for (const std::string& text : texts) bytes += std::ssize(text);
                   return Extent{std::ssize(texts), bytes / bytes_per_token};
                 },
                 [](const Column* column) {
                   return extent_of_columns({column, 1});
                 },
                 [](const Table* table) { return extent_of_columns(table->columns()); },
                 [](const TokenIds& ids) { return extent_within(ids.offsets, std::ssize(ids.ids), "ids"); },
                 [](const Series& series) {
                   const Source steps(series.steps);
                   if (steps.sparse())
                     fail(ErrorCode::invalid_argument, "the steps of a Series must be dense");
                   return extent_within(series.offsets, steps.rows(), "steps");
                 }},
      x.view());
  if (extent.rows > most_rows)
    fail(ErrorCode::invalid_data, "the data has ", extent.rows, " rows, but the limit is ", most_rows);
  return extent;
}

Corpus encode(const Model& model, const Inputs& x, int threads, text::Coverage* coverage) {
  check_kind(model, x);
  const auto* ids = std::get_if<TokenIds>(&x.view());
  const auto* series = std::get_if<Series>(&x.view());
  Corpus corpus = ids != nullptr      ? encode_ids(model, *ids)
                  : series != nullptr ? number_steps(model, *series)
                                      : encode_texts(model, Texts(model, x), threads);
  if (coverage != nullptr) *coverage = measure_coverage(model, x, corpus, threads);
  return corpus;
}

}  // namespace lockstep::gru
