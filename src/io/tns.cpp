// FROSTT text: "index index ... value [# comment]" on each line, with indices from 1.
#include <algorithm>
#include <limits>

#include "core/text.hpp"
#include "io/formats.hpp"
#include "io/words.hpp"

namespace lockstep::io {
namespace {

/// The rows of a file in turn, with errors that name the line.
class Rows {
 public:
  explicit Rows(std::string_view text) : rest_{text} {}

  /// Moves to the next row, which must be as wide as the first. Returns false at the end.
  bool next() {
    std::string_view row = take_row(rest_);
    const Index earlier = width();
    if (row.empty() && earlier == 0) fail(ErrorCode::invalid_data, "there are no entries");
    if (row.empty()) return false;
    for (words_.clear(); !row.empty();) words_.push_back(take_word(row));
    if (earlier != 0 && width() != earlier) {
      refuse("has a width of ", width(), ", but those above it have ", earlier, " words");
    }
    return true;
  }

  [[nodiscard]] Index width() const { return std::ssize(words_); }

  /// From 0.
  [[nodiscard]] std::int32_t coordinate(Index mode, Index size) const {
    const auto index = parse_number<Index>(words_[mode]);
    if (!index) refuse("has ", excerpt(words_[mode]), " where an index belongs");
    if (*index < 1 || *index > size) {
      refuse("has the index ", *index, " in mode ", mode, ", outside 1 to ", size);
    }
    return static_cast<std::int32_t>(*index - 1);
  }

  [[nodiscard]] double value() const {
    const auto number = parse_number<double>(words_.back());
    if (!number || !std::isfinite(*number)) {
      refuse("ends with ", excerpt(words_.back()), ", but a value must be a finite number");
    }
    return *number;
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail(ErrorCode::invalid_data, "line ", rest_.line - 1, " ", parts...);
  }

 private:
  Passage rest_;
  std::vector<std::string_view> words_;
};

}  // namespace

SparseTensor<double> parse_tns(std::string_view text) {
  SparseTensor<double> tensor;
  for (Rows rows(text); rows.next();) {
    const Index order = rows.width() - 1;
    if (order == 0) {
      rows.refuse("is one word, but a tensor is a .npy file, or lines of indices and a value between spaces");
    }
    tensor.shape.resize(order);
    for (Index mode = 0; mode < order; ++mode) {
      const std::int32_t coordinate = rows.coordinate(mode, std::numeric_limits<std::int32_t>::max());
      tensor.coordinates.push_back(coordinate);
      tensor.shape[mode] = std::max(tensor.shape[mode], Index{coordinate} + 1);
    }
    tensor.values.push_back(rows.value());
  }
  return tensor;
}

std::vector<std::int32_t> parse_tns_coordinates(std::string_view text, std::span<const Index> shape) {
  const Index order = std::ssize(shape);
  std::vector<std::int32_t> coordinates;
  for (Rows rows(text); rows.next();) {
    if (rows.width() != order && rows.width() != order + 1) {
      rows.refuse("has a width of ", rows.width(), ", but an entry is ", order, " indices between spaces");
    }
    for (Index mode = 0; mode < order; ++mode) coordinates.push_back(rows.coordinate(mode, shape[mode]));
  }
  return coordinates;
}

}  // namespace lockstep::io
