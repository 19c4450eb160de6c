// Opening a file notes each word and where its numbers begin. Reading a row parses them.
#include <cstring>
#include <limits>

#include "core/context.hpp"
#include "core/threads.hpp"
#include "text/finite.hpp"
#include "text/mapped_file.hpp"
#include "text/parts.hpp"
#include "text/vector_layout.hpp"
#include "text/vector_lines.hpp"
#include "text/vector_store.hpp"
#include "text/word_table.hpp"

namespace lockstep::text {
namespace {

/// As much of a field as suits a message.
std::string quoted(std::string_view field) {
  constexpr std::size_t longest = 40;
  return concat("'", field.substr(0, longest), field.size() > longest ? "...'" : "'");
}

class VectorFile final : public WordVectors::Store {
 public:
  template <class... Origin>
  explicit VectorFile(std::string label, const Origin&... origin)
      : label_(std::move(label)), file_(origin...), layout_(find_layout(file_.bytes())) {
    dimension = layout_.dimension;
    auto table = std::make_shared<WordTable>();
    MappedFile::Trail trail(file_);
    for (std::string_view rest = layout_.body; !without_front_blanks(rest).empty();) {
      const Entry entry = layout_.binary ? take_record(rest) : split_line(take_line(rest, layout_.line_end));
      table->append(entry.word);
      starts_.push_back(entry.numbers - file_.bytes().data());
      trail.reach(starts_.back());
    }
    size = table->size();
    words = Vocabulary(std::move(table));
    if (layout_.stated_words.value_or(size) != size) {
      fail(ErrorCode::invalid_data, "its first line says that it has ", layout_.stated_words.value_or(0),
           " words, but it has ", size,
           layout_.binary ? "" : "; if that is meant, correct or delete the line");
    }
    if (size == 0) fail(ErrorCode::invalid_data, "it has a header but no vectors");
  }

  void read(std::span<const std::int32_t> rows, float* out) const override {
    api_call(label_, [&] {
      file_.check_unchanged();
      const Index count = std::ssize(rows);
      const int parts = parts_for(count * (std::ssize(file_.bytes()) / size), threads_);
      in_parts(parts, count, [&](int, Index begin, Index end) {
        MappedFile::Trail trail(file_);
        for (Index i = begin; i < end; ++i) {
          const std::span vector(out + i * dimension, dimension);
          trail.reach(starts_[rows[i]]);
          layout_.binary ? copy_numbers(rows[i], vector) : parse_numbers(rows[i], vector);
        }
      });
    });
  }

 private:
  struct Entry {
    std::string_view word;
    const char* numbers;
  };

  template <class... Parts>
  [[noreturn]] void fail_in_line(const char* place, const Parts&... parts) const {
    fail(ErrorCode::invalid_data, "line ", 1 + std::count(file_.bytes().data(), place, layout_.line_end),
         parts...);
  }

  /// The last `dimension` fields are the vector, and the rest is the word.
  [[nodiscard]] Entry split_line(std::string_view line) const {
    std::string_view rest = line;
    const std::string_view first = take_first_field(rest);
    rest = without_front_blanks(rest);
    if (count_fields(rest) == dimension && (is_digit(rest[0]) || rest[0] == '-')) return {first, rest.data()};

    std::string_view front = line;
    Index numbers = 0;
    while (numbers < dimension && parse_number<double>(take_last_field(front))) ++numbers;
    const std::string_view word = without_front_blanks(without_back_blanks(front));
    // A line that begins with a space may have that for its word. "route 66" is a word, but "cat 0.25" is
    // not.
    std::string_view ending = word;
    const std::string_view last = take_last_field(ending);
    const bool too_many = !ending.empty() && last.find('.') != last.npos && parse_number<double>(last);
    if (numbers < dimension || front.empty() || too_many) {
      fail_in_line(line.data(), " has ", count_last_numbers(line), " numbers after ", quoted(first),
                   ", but a vector has ", dimension);
    }
    return {word.empty() ? " " : word, front.data() + front.size()};
  }

  /// word2vec's binary form: the word, a space and the floats, with or without a line end.
  Entry take_record(std::string_view& rest) const {
    while (rest.starts_with('\n') || rest.starts_with("\r\n")) rest.remove_prefix(1);
    const std::string_view word = rest.substr(0, rest.find(' '));
    const std::size_t bytes = word.size() + 1 + dimension * sizeof(float);
    if (bytes > rest.size()) {
      fail(ErrorCode::invalid_data, "it is cut short within word ", starts_.size() + 1, " of ",
           layout_.stated_words.value_or(0));
    }
    rest.remove_prefix(bytes);
    return {word, word.data() + word.size() + 1};
  }

  void copy_numbers(Index row, std::span<float> vector) const {
    std::memcpy(vector.data(), file_.bytes().data() + starts_[row], vector.size_bytes());
    if (!all_finite(vector))
      fail(ErrorCode::invalid_data, "the vector of word ", row + 1, ", ", quoted(words[row]),
           ", is not finite");
  }

  void parse_numbers(Index row, std::span<float> vector) const {
    std::string_view rest = file_.bytes().substr(starts_[row]);
    for (float& value : vector) {
      rest = without_front_blanks(rest);
      if (take_short_decimal(rest, value)) continue;
      const char* const end = rest.data() + rest.size();
      const auto [stop, failure] = std::from_chars(rest.data(), end, value);
      if (failure == std::errc{} && (stop == end || is_blank(*stop)) && std::isfinite(value)) {
        rest = {stop, end};
        continue;
      }
      // It may yet be a number: one with a plus sign, or too small for a float.
      const std::string_view field = take_first_field(rest);
      const double wide = parse_number<double>(field).value_or(HUGE_VAL);
      if (!(std::abs(wide) <= std::numeric_limits<float>::max()))
        fail_in_line(field.data(), " has ", quoted(field), ", which is not a finite number");
      value = static_cast<float>(wide);
    }
  }

  std::string label_;
  MappedFile file_;
  VectorLayout layout_;
  std::vector<Index> starts_;
  int threads_ = default_threads();
};

template <class... Origin>
std::shared_ptr<const VectorFile> open_vectors(const std::string& name, const Origin&... origin) {
  const std::string label = concat("cannot read the vectors in '", name, "'");
  return api_call(label, [&] { return std::make_shared<const VectorFile>(label, origin...); });
}

}  // namespace

WordVectors::WordVectors(const std::filesystem::path& path) : store_(open_vectors(path.string(), path)) {}

WordVectors::WordVectors(std::string_view content, const std::shared_ptr<const void>& owner,
                         const std::string& name)
    : store_(open_vectors(name, content, owner)) {}

}  // namespace lockstep::text
