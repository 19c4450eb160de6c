#include "io/records.hpp"

#include <algorithm>

#include "io/cells.hpp"

namespace lockstep::io {
namespace {

std::size_t leading_spaces(std::string_view text) {
  return std::min(text.find_first_not_of(' '), text.size());
}

}  // namespace

std::string Dialect::content(std::string_view cell) const {
  if (!quoting || cell.size() < 2 || cell.front() != '"' || cell.back() != '"') return std::string(cell);
  std::string text;
  for (std::size_t i = 1; i + 1 < cell.size(); i += cell[i] == '"' ? 2 : 1) text += cell[i];
  return std::string(trim(text));
}

bool Record::fits(Index width) const {
  return std::ssize(cells) >= width &&
         std::all_of(cells.begin() + width, cells.end(), [](std::string_view cell) { return cell.empty(); });
}

const Record* RecordScanner::next() {
  while (!rest_.text.empty()) {
    scan_record();
    // "" alone on a line is how a table of one column spells a missing value.
    const auto is_empty = [&](std::string_view cell) {
      return cell.empty() ||
             (record_.cells.size() > 1 && cell.front() == '"' && dialect_.content(cell).empty());
    };
    if (!std::ranges::all_of(record_.cells, is_empty)) return &record_;
  }
  return nullptr;
}

void RecordScanner::scan_record() {
  record_.start = rest_;
  record_.cells.clear();
  record_.has_stray_quote = record_.has_padded_quote = false;
  while (true) {
    record_.cells.push_back(take_cell());
    if (!rest_.text.starts_with(dialect_.separator)) break;
    rest_.text.remove_prefix(1);
  }
  if (dialect_.separator == ' ' && record_.cells.back().empty()) record_.cells.pop_back();
  record_.spans_lines = rest_.line > record_.start.line;
  take_line(rest_);
}

std::string_view RecordScanner::take_cell() {
  std::string_view& text = rest_.text;
  const std::size_t padding = leading_spaces(text);
  text.remove_prefix(padding);

  std::size_t size = 0;
  if (dialect_.quoting && text.starts_with('"')) {
    size = quoted_size().value_or(0);
    record_.has_stray_quote |= size == 0;
    record_.has_padded_quote |= padding > 0;
    rest_.line += std::ranges::count(text.substr(0, size), '\n');
  }
  while (size < text.size() && !ends_cell(text[size])) ++size;
  const std::string_view cell = text.substr(0, size);
  text.remove_prefix(size);
  return trim(cell);
}

/// The size of the quoted cell at the front, if its closing quote ends it.
std::optional<std::size_t> RecordScanner::quoted_size() const {
  const std::string_view text = rest_.text;
  std::size_t size = 0;
  while (text.substr(size).starts_with('"')) {  // A doubled quote closes and opens again.
    const std::size_t closing = text.find('"', size + 1);
    if (closing == std::string_view::npos) return std::nullopt;
    size = closing + 1;
  }
  const std::size_t end = size + (dialect_.separator == ' ' ? 0 : leading_spaces(text.substr(size)));
  if (end < text.size() && !ends_cell(text[end])) return std::nullopt;
  return size;
}

std::vector<Record> sample_records(Passage passage, Dialect dialect) {
  constexpr std::size_t fewest_records = 20;
  constexpr std::size_t enough_bytes = std::size_t{1} << 17;
  std::vector<Record> sample;
  RecordScanner scanner(passage, dialect);
  while (const Record* record = scanner.next()) {
    if (sample.size() >= fewest_records && passage.text.size() - record->start.text.size() > enough_bytes)
      break;
    sample.push_back(*record);
  }
  return sample;
}

std::string_view take_line(Passage& passage) {
  std::string_view& text = passage.text;
  const std::string_view line(text.begin(),
                              std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }));
  text.remove_prefix(line.size());
  if (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);
  ++passage.line;
  return line;
}

}  // namespace lockstep::io
