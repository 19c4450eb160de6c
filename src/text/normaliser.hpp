#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::text {

/// Brings the spellings of a text to one: valid UTF-8 in NFC, with no byte order mark.
class Normaliser {
 public:
  /// For prose it also decodes HTML entities, straightens quotes and drops invisible formatting.
  explicit Normaliser(bool prose) : prose_(prose) {}

  /// The text itself where nothing can change, and otherwise a view that lasts until the next call.
  std::string_view operator()(std::string_view text);

 private:
  [[nodiscard]] bool is_plain(char c) const;
  void append(std::int32_t code);
  std::string_view composed();

  bool prose_;
  bool may_compose_ = false;
  int marks_ = 0;  // in a row, at the end of the text so far
  std::string text_;
  std::vector<std::int32_t> codes_;
};

}  // namespace lockstep::text
