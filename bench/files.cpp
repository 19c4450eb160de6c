#include "files.hpp"

#include <fstream>
#include <sstream>

#include "lockstep/error.hpp"

namespace lockstep::bench {

void write_file(const std::filesystem::path& path, std::string_view text, std::span<const float> values) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.write(reinterpret_cast<const char*>(values.data()), static_cast<std::streamsize>(values.size_bytes()));
  if (!file.flush()) throw Error(ErrorCode::file, "cannot write " + path.string());
}

std::string step_sections(const TimedStep& step, const std::vector<Index>& shape,
                          workloads::Precision precision, Layout layout) {
  std::ostringstream text;
  text << "[run]\ndevice = " << step.device << "\nthreads = " << step.threads
       << "\nstep_seconds = " << step.seconds << "\n\n[data]\nshape =";
  for (const Index size : shape) text << ' ' << size;
  text << "\ndtype = " << (precision == workloads::Precision::float32 ? "float32" : "float64")
       << "\nlayout = " << (layout == Layout::row_major ? "row_major" : "column_major") << '\n';
  return text.str();
}

std::string options_section(std::span<const Option> options) {
  std::string text = "[options]\n";
  for (const Option& option : options) text.append(option.name).append(" = " + option_text(option) + '\n');
  return text;
}

}  // namespace lockstep::bench
