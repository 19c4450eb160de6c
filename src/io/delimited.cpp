// CSV and its kin: find the layout, cut the rows into cells, and give each column a type.
#include <algorithm>

#include "core/text.hpp"
#include "io/columns.hpp"
#include "io/formats.hpp"
#include "io/grid.hpp"
#include "io/layout.hpp"

namespace lockstep::io {
namespace {

/// Where quotes do something out of the ordinary: the first line of each kind, or 0.
struct QuoteSurvey {
  Index stray = 0;
  Index spanning = 0;
  bool padded = false;
};

QuoteSurvey survey_quotes(Passage rows, Dialect dialect) {
  QuoteSurvey survey;
  if (!dialect.quoting || rows.text.find('"') == std::string_view::npos) return survey;
  RecordScanner scanner(rows, dialect);
  for (const Record* record = scanner.next(); record != nullptr && survey.stray == 0;
       record = scanner.next()) {
    if (record->has_stray_quote) survey.stray = record->start.line;
    if (record->spans_lines && survey.spanning == 0) survey.spanning = record->start.line;
    survey.padded |= record->has_padded_quote;
  }
  return survey;
}

bool is_rectangular(Passage rows, Dialect dialect, Index width) {
  RecordScanner scanner(rows, dialect);
  while (const Record* record = scanner.next()) {
    if (!record->fits(width)) return false;
  }
  return true;
}

/// Refuses quotes that would merge rows.
void check_quotes(const QuoteSurvey& survey, Passage rows, Dialect dialect, Index width, bool is_settled) {
  if (survey.stray > 0) {
    fail(ErrorCode::invalid_data, "line ", survey.stray,
         " has a quote that opens a cell and does not close it; correct it, or set option 'quoting' to no");
  }
  if (survey.spanning > 0 && !is_settled && is_rectangular(rows, {dialect.separator, false}, width)) {
    fail(ErrorCode::invalid_data, "quotes join line ", survey.spanning,
         " to the next, yet each line is a whole row without them; set option 'quoting' to yes or no");
  }
}

/// Whether a blank line above a row is an empty text, and so a row itself.
bool keeps_blank_lines(Index width, const ReadOptions& options) { return options.texts && width == 1; }

/// The rows without padding or spare separators, as Arrow needs them.
std::string tidy_rows(Passage rows, Dialect dialect, Index width, const ReadOptions& options) {
  std::string text;
  text.reserve(rows.text.size());
  RecordScanner scanner(rows, dialect);
  for (Index line = rows.line; const Record* record = scanner.next(); line = scanner.rest().line) {
    // Arrow passes over a line that has nothing at all.
    while (keeps_blank_lines(width, options) && line++ < record->start.line) text += " \n";
    if (!record->fits(width)) {
      fail(ErrorCode::invalid_data, "line ", record->start.line, " has ", record->cells.size(),
           record->cells.size() == 1 ? " cell" : " cells", ", but the table has ", width,
           "; correct it, or set option 'separator' or option 'skip_lines'");
    }
    text += join(std::span(record->cells).first(width), {&dialect.separator, 1});
    text += '\n';
  }
  return text;
}

Grid cut_cells(Passage rows, Dialect dialect, Index width, bool needs_tidying, const ReadOptions& options) {
  const bool use_threads = options.threads != 1;
  std::optional<Grid> grid;
  if (!needs_tidying) grid = Grid::parse(rows.text, dialect, width, use_threads);
  if (!grid) grid = Grid::parse(tidy_rows(rows, dialect, width, options), dialect, width, use_threads);
  if (!grid)
    fail(ErrorCode::invalid_data, "the quotes are irregular; correct them, or set option 'quoting' to no");
  return std::move(*grid);
}

/// The mark that most columns need. A column that reads under both, such as "1,234", has no say.
std::optional<char> infer_decimal(Passage rows, Dialect dialect, Index width) {
  const std::vector<Record> sample = sample_records(rows, dialect);
  Index lead_of_point = 0;
  for (Index j = 0; j < width; ++j) {
    const std::vector<std::string> column = sample_column(sample, dialect, width, j);
    const std::vector<std::string_view> cells(column.begin(), column.end());
    lead_of_point += (read_numbers(cells, '.') ? 1 : 0) - (read_numbers(cells, ',') ? 1 : 0);
  }
  if (lead_of_point == 0) return std::nullopt;
  return lead_of_point > 0 ? '.' : ',';
}

/// All columns but the blank margins that spreadsheets leave.
std::vector<Index> table_columns(const Grid& grid, const Header& header, const ReadOptions& options) {
  const auto is_blank = [&](Index j) {
    return header.names[j].empty() && std::ranges::all_of(grid.column(j), &std::string_view::empty);
  };
  Index width = std::ssize(header.names);
  // Without a header, columns match a schema by position, so a blank one may still count.
  const Index needed = !header.present && options.schema ? options.schema->width : 1;
  while (width > needed && is_blank(width - 1)) --width;
  std::vector<Index> columns;
  for (Index j = 0; j < width; ++j) {
    if (!header.present || !is_blank(j)) columns.push_back(j);
  }
  return columns;
}

Index line_of_row(Passage rows, Dialect dialect, Index row) {
  RecordScanner scanner(rows, dialect);
  for (Index i = 0; i < row; ++i) scanner.next();
  const Record* record = scanner.next();
  return record != nullptr ? record->start.line : scanner.rest().line;
}

void check_marks(const ReadOptions& options) {
  if (options.decimal && *options.decimal != '.' && *options.decimal != ',') {
    fail(ErrorCode::invalid_argument, "option 'decimal' must be a point or a comma");
  }
  if (options.separator && std::string_view("\"\r\n").find(*options.separator) != std::string_view::npos) {
    fail(ErrorCode::invalid_argument, "option 'separator' cannot be a quote or a line ending");
  }
}

}  // namespace

Table parse_delimited(std::string_view text, const ReadOptions& options) {
  check_marks(options);
  Passage passage{text};
  while (passage.line <= options.skip_lines.value_or(0) && !passage.text.empty()) take_line(passage);

  Dialect dialect{.quoting = options.quoting.value_or(true)};
  dialect.separator =
      options.separator ? *options.separator : choose_separator(passage, dialect.quoting, options);
  const std::vector<Record> sample = sample_records(passage, dialect);
  if (sample.empty()) fail(ErrorCode::invalid_data, "there are no rows");
  const Header header = find_header(sample, dialect, options);
  const Index width = std::ssize(header.names);
  const Passage rows = keeps_blank_lines(width, options) && !header.present ? passage : header.rows;
  if (RecordScanner(rows, dialect).next() == nullptr)
    fail(ErrorCode::invalid_data, "there is a header but no rows");

  QuoteSurvey quotes = survey_quotes(rows, dialect);
  // Tab-separated files and plain lines often have no quoting, and one quote out of place shows it.
  const bool is_uncut = dialect.separator == no_separator;
  if (quotes.stray > 0 && (dialect.separator == '\t' || is_uncut) && !options.quoting) {
    dialect.quoting = false;
    quotes = {};
  }
  // One column under a heading is CSV, whose texts may have line breaks.
  check_quotes(quotes, rows, dialect, width, options.quoting.has_value() || (is_uncut && header.present));
  const Grid grid =
      cut_cells(rows, dialect, width, quotes.padded || dialect.separator == ' ' || width == 1, options);

  const std::vector<Index> columns = table_columns(grid, header, options);
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Index j : columns) {
    names.push_back(header.present && header.names[j].empty() ? concat("unnamed_", names.size())
                                                              : header.names[j]);
  }
  const std::vector<Role> roles = assign_roles(names, options);
  const Notation notation{
      .decimal = options.decimal ? options.decimal : infer_decimal(rows, dialect, width),
      .doubts_point = dialect.separator == ';',
      .date_order = options.date_order,
      .dates_as_text = options.dates_as_text,
      .locate = [&](Index row) { return concat("line ", line_of_row(rows, dialect, row)); },
  };
  return build_table(std::ssize(columns), options, [&](Index j) {
    TextColumn column{names[j], j, grid.column(columns[j])};
    clear_missing(column, roles[j], options.missing);
    return type_column(column, roles[j], notation);
  });
}

}  // namespace lockstep::io
