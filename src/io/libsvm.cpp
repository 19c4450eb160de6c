// LIBSVM text: "label [qid:N] index:value ... [# comment]" on each line.
#include <algorithm>
#include <limits>

#include "core/text.hpp"
#include "io/cells.hpp"
#include "io/formats.hpp"
#include "io/records.hpp"
#include "io/words.hpp"

namespace lockstep::io {
namespace {

struct Row {
  double label = 0;
  std::optional<Index> query;
  std::vector<std::pair<std::int32_t, double>> entries;
};

/// Fills `row`, or returns what is wrong with the line.
std::optional<std::string> parse_row(std::string_view line, Row& row) {
  const std::string_view first = take_word(line);
  const auto label = parse_number<double>(first);
  if (!label) return concat("starts with ", excerpt(first), ", but a label must be one number");
  row.label = *label;
  row.query.reset();
  row.entries.clear();

  while (!line.empty()) {
    const std::string_view word = take_word(line);
    const std::string_view key = word.substr(0, word.find(':'));
    const std::string_view value = word.substr(std::min(key.size() + 1, word.size()));
    if (key == "qid") {
      row.query = parse_number<Index>(value);
      if (!row.query) return concat("has ", excerpt(word), ", but a qid must be an integer");
      continue;
    }
    constexpr std::int32_t last_index = std::numeric_limits<std::int32_t>::max() - 1;
    const auto index = parse_number<Index>(key);
    const auto number = parse_number<double>(value);
    if (!index || !number) return concat("has ", excerpt(word), " where index:value belongs");
    if (*index < 0 || *index > last_index)
      return concat("has the index ", *index, ", outside 0 to ", last_index);
    row.entries.emplace_back(*index, *number);
  }

  const auto index_of = [](const auto& entry) { return entry.first; };
  std::ranges::sort(row.entries, {}, index_of);
  const auto repeat = std::ranges::adjacent_find(row.entries, {}, index_of);
  if (repeat != row.entries.end()) return concat("has the index ", repeat->first, " twice");
  return std::nullopt;
}

}  // namespace

bool looks_like_libsvm(std::string_view text) {
  constexpr int lines_to_try = 100;
  Passage passage{text};
  Row row;
  for (int i = 0; i < lines_to_try && !passage.text.empty(); ++i) {
    const bool is_valid = !parse_row(take_row(passage), row);
    if (is_valid && (row.query || !row.entries.empty())) return true;
    // A line of a quoted cell may be anything, but a table's first line has no "index:value".
    if (!is_valid && i == 0 &&
        text.substr(0, text.size() - passage.text.size()).find(':') == std::string_view::npos) {
      return false;
    }
  }
  return false;
}

SparseData parse_libsvm(std::string_view text, const ReadOptions& options) {
  SparseData data;
  CsrMatrix<double>& x = data.x;
  // Entries past a model's width were zero in all its training rows, so it has no use for them.
  const bool has_width = options.schema && options.schema->target.position < 0;
  if (has_width) x.columns = options.schema->width;

  Passage passage{text};
  while (passage.line <= options.skip_lines.value_or(0) && !passage.text.empty()) take_line(passage);
  Row row;
  for (std::string_view line = take_row(passage); !line.empty(); line = take_row(passage)) {
    const Index number = passage.line - 1;
    if (const auto fault = parse_row(line, row)) fail(ErrorCode::invalid_data, "line ", number, " ", *fault);
    if (!data.labels.empty() && row.query.has_value() == data.queries.empty()) {
      fail(ErrorCode::invalid_data, "line ", number, row.query ? " has a" : " has no",
           " qid, unlike those above it");
    }
    data.labels.push_back(row.label);
    if (row.query) data.queries.push_back(*row.query);
    for (const auto& [index, value] : row.entries) {
      if (has_width && index >= x.columns) break;
      x.columns = std::max(x.columns, Index{index} + 1);
      x.indices.push_back(index);
      x.values.push_back(value);
    }
    x.offsets.push_back(std::ssize(x.indices));
  }
  if (data.labels.empty()) fail(ErrorCode::invalid_data, "there are no rows");
  return data;
}

}  // namespace lockstep::io
