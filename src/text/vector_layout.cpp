#include "text/vector_layout.hpp"

#include <algorithm>
#include <map>

#include "text/vector_lines.hpp"

namespace lockstep::text {
namespace {

constexpr Index sampled_lines = 100;
constexpr std::size_t sampled_bytes = std::size_t{1} << 20;

void refuse_other_formats(std::string_view file) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> signatures{{
      {"PK\x03\x04", "a zip archive: unpack it first"},
      {"\x1F\x8B", "compressed with gzip: unpack it first"},
      {"\xFD\x37\x7A\x58\x5A", "compressed with xz: unpack it first"},
      {"\x28\xB5\x2F\xFD", "compressed with zstd: unpack it first"},
      {"\xBA\x16\x4F\x2F", "a fastText .bin model: give the .vec file that goes with it"},
      {"\xFF\xFE", "in UTF-16: save it as UTF-8"},
      {"\xFE\xFF", "in UTF-16: save it as UTF-8"},
  }};
  for (const auto& [signature, what] : signatures) {
    if (file.starts_with(signature)) fail(ErrorCode::invalid_data, "it is ", what);
  }
  if (file.starts_with("BZh") && file.substr(0, 10).ends_with("1AY&SY"))
    fail(ErrorCode::invalid_data, "it is compressed with bzip2: unpack it first");
}

struct Sample {
  Index usual_numbers =
      0;  ///< How many end the most lines, so that one faulty line cannot set the dimension.
  bool mostly_numbers = false;
  Index lines = 0;
};

Sample sample_lines(std::string_view text, char line_end) {
  std::map<Index, Index> lines_with;
  Index lines = 0;
  Index numeric_lines = 0;
  for (const std::size_t size = text.size(); lines < sampled_lines && size - text.size() < sampled_bytes;
       ++lines) {
    const std::string_view line = take_line(text, line_end);
    if (line.empty()) break;
    if (const Index numbers = count_last_numbers(line); numbers > 0) {
      ++lines_with[numbers];
      ++numeric_lines;
    }
  }
  Sample sample{.mostly_numbers = 2 * numeric_lines > lines, .lines = lines};
  Index most = 0;
  for (const auto& [numbers, times] : lines_with) {
    if (times >= most) sample.usual_numbers = numbers;
    most = std::max(most, times);
  }
  return sample;
}

bool is_printable(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return is_blank(c) || (c > ' ' && c <= '~'); });
}

}  // namespace

VectorLayout find_layout(std::string_view file) {
  refuse_other_formats(file);
  if (file.starts_with("\xEF\xBB\xBF")) file.remove_prefix(3);
  const std::string_view front = file.substr(0, sampled_bytes);
  const char line_end = front.find('\n') == front.npos && front.find('\r') != front.npos ? '\r' : '\n';

  std::string_view body = file;
  std::string_view header = take_line(body, line_end);
  if (header.empty()) fail(ErrorCode::invalid_data, "it is empty");
  const Index fields = count_fields(header);
  const auto words = parse_number<Index>(take_first_field(header));
  const std::string_view second = take_first_field(header);
  const auto dimension = parse_number<std::int32_t>(second);
  const Sample sample = sample_lines(body, line_end);

  VectorLayout layout{.body = body, .line_end = line_end};
  if (second == "_1_") {  // SAS: term _1_ _2_
    layout.dimension = fields - 1;
  } else if (fields == 2 && words && dimension && *words >= 0 && *dimension > 0) {
    layout.dimension = *dimension;
    layout.stated_words = words;
    layout.binary = !sample.mostly_numbers && !is_printable(body.substr(0, sampled_bytes));
  } else {
    layout.body = file;
    layout.dimension = sample_lines(file, line_end).usual_numbers;
    if (layout.dimension == 0) {
      fail(ErrorCode::invalid_data,
           "its lines are not a word and then numbers, with spaces or tabs between them and decimal points");
    }
    return layout;
  }
  if (!layout.binary && sample.mostly_numbers && sample.usual_numbers > layout.dimension &&
      sample.lines > 2) {
    fail(ErrorCode::invalid_data, "its header says that a vector has ", layout.dimension,
         " numbers, but its lines have ", sample.usual_numbers);
  }
  return layout;
}

}  // namespace lockstep::text
