#include "files.hpp"

#include <fstream>

#include "lockstep/error.hpp"

namespace lockstep::bench {

void write_file(const std::filesystem::path& path, std::string_view text, std::span<const float> values) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.write(reinterpret_cast<const char*>(values.data()), static_cast<std::streamsize>(values.size_bytes()));
  if (!file.flush()) throw Error(ErrorCode::file, "cannot write " + path.string());
}

std::string options_section(std::span<const Option> options) {
  std::string text = "[options]\n";
  for (const Option& option : options) text.append(option.name).append(" = " + option_text(option) + '\n');
  return text;
}

}  // namespace lockstep::bench
