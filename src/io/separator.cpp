#include <algorithm>
#include <map>

#include "io/cells.hpp"
#include "io/layout.hpp"

namespace lockstep::io {
namespace {

/// How well a separator cuts the text. Numbers break ties, such as that of "1,5;2,5".
struct Fit {
  double regular_records = 0;
  double numeric_cells = 0;

  auto operator<=>(const Fit&) const = default;
};

Fit measure(Passage passage, Dialect dialect) {
  const std::vector<Record> sample = sample_records(passage, dialect);
  const Index width = usual_width(sample);
  if (width < 2) return {};
  double records = 0;
  double numbers = 0;
  for (const Record& record : sample) {
    if (!record.fits(width)) continue;
    ++records;
    for (const std::string_view cell : record.cells) numbers += is_number(dialect.content(cell)) ? 1 : 0;
  }
  return {records / static_cast<double>(sample.size()), numbers / (records * static_cast<double>(width))};
}

/// Prose has commas of its own, but not as many in each line, and some lines have none.
bool has_one_text_a_line(Passage passage, Dialect dialect, const Fit& fit, const ReadOptions& options) {
  if (fit == Fit{}) return true;
  const std::vector<Record> sample = sample_records(passage, dialect);
  const auto is_uncut = [](const Record& record) { return record.cells.size() == 1; };
  if (is_uncut(sample.front()) && names_columns({dialect.content(sample.front().cells.front())}, options))
    return true;
  if (fit.regular_records > 0.5 || std::ranges::none_of(sample, is_uncut)) return false;
  if (options.on_note)
    options.on_note("each line is read as one text; option 'separator' cuts them into cells");
  return true;
}

}  // namespace

Index usual_width(std::span<const Record> sample) {
  std::map<Index, Index> records_of;
  for (const Record& record : sample) ++records_of[std::ssize(record.cells)];
  Index width = 0;
  for (const Record& record : sample) {
    if (records_of[std::ssize(record.cells)] > records_of[width]) width = std::ssize(record.cells);
  }
  // Some writers end each row with a separator, but not the header.
  const auto fits_fewer = [&](const Record& record) {
    return std::ssize(record.cells) != width || record.fits(width - 1);
  };
  return width > 1 && records_of[width - 1] > 0 && std::ranges::all_of(sample, fits_fewer) ? width - 1
                                                                                           : width;
}

char choose_separator(Passage passage, bool quoting, const ReadOptions& options) {
  char best = ',';
  Fit best_fit;
  for (const char separator : {'\t', ';', '|', ','}) {
    const Fit fit = measure(passage, {separator, quoting});
    if (fit > best_fit) {
      best = separator;
      best_fit = fit;
    }
  }
  if (options.texts)
    return has_one_text_a_line(passage, {best, quoting}, best_fit, options) ? no_separator : best;
  // Any text has spaces, so they separate only where nothing else does, and only numbers.
  if (best_fit == Fit{} && measure(passage, {' ', quoting}).numeric_cells > 0.5) return ' ';
  return best;
}

}  // namespace lockstep::io
