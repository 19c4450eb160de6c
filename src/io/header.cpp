#include <algorithm>
#include <unordered_set>

#include "core/text.hpp"
#include "io/cells.hpp"
#include "io/layout.hpp"

namespace lockstep::io {
namespace {

enum class Verdict { names, data, unclear };

bool is_value(std::string_view cell) { return is_number(cell) || is_date(cell) || read_boolean(cell); }

template <class Cells>
bool mostly_values(const Cells& cells) {
  return 2 * std::ranges::count_if(cells, is_value) > std::ssize(cells);
}

/// What the first row's cells look like beside the cells below them.
struct Evidence {
  Index words_over_values = 0;
  Index values_over_values = 0;
  Index strangers_over_categories = 0;
  Index recurring_categories = 0;

  void add(const std::string& top, std::vector<std::string> below) {
    if (top.empty()) return;
    const bool recurs = std::ranges::find(below, top) != below.end();
    std::erase_if(below, spells_missing);
    const std::unordered_set<std::string> distinct(below.begin(), below.end());
    if (below.empty() || mostly_values(below) || mostly_values(distinct)) {
      if (is_value(top)) {
        ++values_over_values;
      } else if (!spells_missing(top) && !recurs && !below.empty()) {
        ++words_over_values;
      }
    } else if (recurs) {
      ++recurring_categories;
    } else if (2 * distinct.size() <= below.size()) {
      ++strangers_over_categories;
    }
  }
};

/// Whether the row's numbers run 0, 1, 2, as pandas names columns, or are years in sequence.
bool counts_columns(const std::vector<std::string>& row) {
  std::vector<double> numbers;
  for (const std::string& cell : row) {
    if (const auto number = parse_number<double>(cell)) numbers.push_back(*number);
  }
  if (numbers.size() < 2) return false;
  if (std::ranges::adjacent_find(numbers, [](double a, double b) { return b != a + 1; }) != numbers.end()) {
    return false;
  }
  return (numbers.front() == 0 && numbers.size() > 2) || (numbers.front() >= 1900 && numbers.front() <= 2100);
}

/// Three words or more.
bool is_prose(std::string_view cell) { return std::ranges::count(cell, ' ') >= 2; }

std::vector<std::string> contents(const Record& record, Dialect dialect, Index width) {
  std::vector<std::string> row;
  for (const std::string_view cell : record.cells) row.push_back(dialect.content(cell));
  row.resize(width);
  return row;
}

/// Judges the first of `records`.
Verdict judge(std::span<const Record> records, Dialect dialect, Index width, const ReadOptions& options) {
  const std::vector<std::string> top = contents(records.front(), dialect, width);
  if (names_columns(top, options)) return Verdict::names;
  // A text may look like anything, so those below the first say nothing of it.
  if (options.texts && (width == 1 || records.size() == 1))
    return std::ranges::any_of(top, is_prose) ? Verdict::data : Verdict::unclear;
  if (records.size() == 1 && std::ranges::none_of(top, is_value)) return Verdict::names;

  Evidence evidence;
  for (Index j = 0; j < width; ++j)
    evidence.add(top[j], sample_column(records.subspan(1), dialect, width, j));
  if (counts_columns(top)) return evidence.words_over_values > 0 ? Verdict::names : Verdict::unclear;
  if (evidence.words_over_values > 0)
    return evidence.values_over_values > 0 ? Verdict::unclear : Verdict::names;
  if (evidence.values_over_values > 0) return Verdict::data;
  if (evidence.recurring_categories > 0 &&
      evidence.recurring_categories >= evidence.strangers_over_categories) {
    return Verdict::data;
  }
  return evidence.strangers_over_categories > evidence.recurring_categories ? Verdict::names
                                                                            : Verdict::unclear;
}

/// The records above the first that fills more than half as many cells as the fullest.
Index count_title_records(std::span<const Record> sample, Index width) {
  const auto filled = [&](const Record& record) -> Index {
    if (!record.fits(width)) return 0;
    return std::ranges::count_if(record.cells, [](auto cell) { return !cell.empty() && cell != "\"\""; });
  };
  const Index fullest = filled(*std::ranges::max_element(sample, {}, filled));
  return std::ranges::find_if(sample, [&](const Record& record) { return 2 * filled(record) > fullest; }) -
         sample.begin();
}

}  // namespace

bool names_columns(const std::vector<std::string>& row, const ReadOptions& options) {
  std::unordered_set<std::string> cells;
  for (const std::string& cell : row) cells.insert(lower_case(cell));
  const auto is_named = [&](const std::string& name) {
    return !name.empty() && cells.contains(lower_case(name));
  };
  const auto is_heading = [&](const ColumnId& column) {
    return !is_number(column.text) && is_named(column.text);
  };
  if (options.texts &&
      (std::ranges::any_of(options.as_text, is_heading) || std::ranges::any_of(options.used, is_heading)))
    return true;
  return options.schema && 2 * std::ranges::count_if(options.schema->inputs, is_named, &Field::name) >
                               std::ssize(options.schema->inputs);
}

std::vector<std::string> sample_column(std::span<const Record> sample, Dialect dialect, Index width,
                                       Index j) {
  std::vector<std::string> column;
  for (const Record& record : sample) {
    if (record.fits(width)) column.push_back(dialect.content(record.cells[j]));
  }
  return column;
}

Header find_header(std::span<const Record> sample, Dialect dialect, const ReadOptions& options) {
  const Index width = usual_width(sample);

  // Short lines are a title only where a header follows them. Otherwise they may be damaged rows.
  const Index titles = options.skip_lines || options.header == false ? 0 : count_title_records(sample, width);
  if (titles > 0 && titles < std::ssize(sample)) {
    const Verdict below = judge(sample.subspan(titles), dialect, width, options);
    if (below == Verdict::names || (below == Verdict::unclear && options.header)) {
      sample = sample.subspan(titles);
      if (options.on_note) {
        options.on_note(concat("the header is on line ", sample.front().start.line,
                               ", and what is above it is left out; option 'skip_lines' sets another start"));
      }
    }
  }

  const Record& top = sample.front();
  Header header{false, std::vector<std::string>(width), top.start};
  if (!top.fits(width)) return header;  // Reading the rows reports it.
  if (options.header) {
    header.present = *options.header;
  } else {
    const Verdict verdict = judge(sample, dialect, width, options);
    if (verdict == Verdict::unclear) {
      fail(ErrorCode::invalid_data, "line ", top.start.line,
           " may be a header or a row of data; set option 'header' to yes or no");
    }
    header.present = verdict == Verdict::names;
    if (header.present && titles > 0 && top.fits(1)) {
      fail(ErrorCode::invalid_data, "line ", top.start.line, " fills one cell of ", width,
           "; pass over a title with option 'skip_lines', or set option 'header' to yes");
    }
  }
  if (header.present) {
    header.names = contents(top, dialect, width);
    RecordScanner scanner(top.start, dialect);
    scanner.next();
    header.rows = scanner.rest();
  }
  return header;
}

}  // namespace lockstep::io
