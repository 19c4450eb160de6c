#include "gru/corpus_texts.hpp"

#include <numeric>
#include <unordered_map>

#include "core/text.hpp"
#include "data/schema.hpp"
#include "text/parts.hpp"
#include "text/tokeniser.hpp"

namespace lockstep::gru {
namespace {

/// The table's columns for the model's inputs. A schema lists those by position, but they are read in the
/// order of the option `text`.
std::vector<const Column*> columns_to_read(const Model& model, const Table& table) {
  const std::vector<Field>& inputs = model.schema.inputs;
  const std::vector<std::int32_t> places = match_columns(model.schema, Source(Features(table)));
  if (inputs.size() == 1) return {&table.columns()[places[0]]};

  std::vector<std::string> names;
  names.reserve(inputs.size());
  for (const Field& field : inputs) names.push_back(field.name);
  const ColumnNames known(std::move(names), std::ssize(inputs));
  std::vector<Index> order(inputs.size());
  std::iota(order.begin(), order.end(), 0);
  auto next = order.begin();
  for (const ColumnId& id : model.options.text) {
    const std::optional<Index> named = known.find(id.text);
    const auto found = std::find_if(next, order.end(), [&](Index input) {
      return named ? input == *named : inputs[input].position == parse_number<Index>(id.text);
    });
    if (found != order.end()) std::rotate(next++, found, found + 1);
  }
  std::vector<const Column*> columns;
  columns.reserve(order.size());
  for (const Index input : order) columns.push_back(&table.columns()[places[input]]);
  return columns;
}

}  // namespace

Texts::Texts(const Model& model, const Inputs& x) {
  if (const auto* plain = std::get_if<std::span<const std::string>>(&x.view())) {
    cells_.reserve(plain->size());
    strings_.reserve(plain->size());
    for (const std::string& string : *plain) cells_.push_back(add(string));
    return;
  }
  const auto* table = std::get_if<const Table*>(&x.view());
  const std::vector<const Column*> columns =
      table != nullptr ? columns_to_read(model, **table) : std::vector{std::get<const Column*>(x.view())};
  columns_ = std::ssize(columns);
  cells_.resize(columns[0]->size() * columns_);
  for (Index j = 0; j < columns_; ++j) add_column(*columns[j], j);
}

Index Texts::add(std::string_view string) {
  bytes_ += std::ssize(string);
  strings_.push_back(string);
  return std::ssize(strings_) - 1;
}

void Texts::add_column(const Column& column, Index place) {
  if (column.is_numeric()) {
    std::vector<std::string>& numbers = numbers_.emplace_back(column.size());
    for (Index i = 0; i < column.size(); ++i)
      cells_[i * columns_ + place] = add(numbers[i] = column.text_at(i));
    return;
  }
  // A few rows taken from a large column keep all its levels, so nothing here may grow with those.
  std::unordered_map<std::int32_t, Index> string_of;
  string_of.reserve(std::min<Index>(column.size(), std::ssize(column.levels())));
  for (Index i = 0; i < column.size(); ++i) {
    const std::int32_t code = column.codes()[i];
    const auto [entry, is_new] = string_of.try_emplace(code);
    if (is_new) entry->second = add(code < 0 ? std::string_view() : column.levels()[code]);
    cells_[i * columns_ + place] = entry->second;
  }
}

std::vector<Index> Texts::uses() const {
  std::vector<Index> counts(strings_.size());
  for (const Index string : cells_) ++counts[string];
  return counts;
}

std::vector<Index> Texts::uses(std::span<const Index> rows) const {
  std::vector<Index> counts(strings_.size());
  for (const Index i : rows) {
    for (const Index string : row(i)) ++counts[string];
  }
  return counts;
}

TokenCounts count_tokens(const Texts& texts, const std::vector<Index>& uses, text::Splitting splitting,
                         int threads) {
  std::vector<TokenCounts> parts(text::parts_for(texts.bytes(), threads));
  text::in_parts(std::ssize(parts), std::ssize(uses), [&](int part, Index begin, Index end) {
    text::Tokeniser tokeniser(splitting);
    TokenCounts counts;
    for (Index i = begin; i < end; ++i) {
      if (uses[i] > 0)
        tokeniser.for_each(texts.strings()[i], [&](std::string_view token) { counts.add(token, uses[i]); });
    }
    parts[part] = std::move(counts);
  });
  for (const TokenCounts& part : std::span(parts).subspan(1)) {
    for (Index place = 0; place < part.tokens.size(); ++place)
      parts[0].add(part.tokens[place], part.times[place]);
  }
  return std::move(parts[0]);
}

}  // namespace lockstep::gru
