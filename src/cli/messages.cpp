#include "cli/messages.hpp"

#include <algorithm>
#include <iostream>

#include "core/text.hpp"

namespace lockstep::cli {

std::string flag_of(std::string_view option) {
  std::string flag = concat("--", option);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::string counted(Index count, std::string_view noun) {
  return concat(count, " ", noun, count == 1 ? "" : "s");
}

std::string printable(std::string line) {
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' '; }, ' ');
  return line;
}

void tell(std::string_view kind, std::string_view message) {
  constexpr std::string_view opening = "option '";
  std::string line;
  while (true) {
    const std::size_t start = message.find(opening);
    if (start == std::string_view::npos) break;
    const std::size_t name = start + opening.size();
    const std::size_t end = message.find('\'', name);
    if (end == std::string_view::npos) break;
    line += concat(message.substr(0, start), flag_of(message.substr(name, end - name)));
    message.remove_prefix(end + 1);
  }
  line += message;
  std::cerr << concat(kind, ": ", printable(line), "\n");
}

}  // namespace lockstep::cli
