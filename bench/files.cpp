#include "files.hpp"

#include <fstream>
#include <sstream>

#include "core/text.hpp"

namespace lockstep::bench {

void write_file(const std::filesystem::path& path, std::string_view text, std::span<const std::byte> bytes) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  if (!file.flush()) throw Error(ErrorCode::file, "cannot write " + path.string());
}

template <class T>
void write_npy(const std::filesystem::path& path, const T* values, const std::vector<Index>& shape,
               Layout layout) {
  // Version 1.0, with a header padded to 128 bytes: 10 fixed ones and 0x76 of text.
  std::string header("\x93NUMPY\x01\x00\x76\x00", 10);
  header += concat("{'descr': '<", std::is_integral_v<T> ? "i" : "f", sizeof(T),
                   "', 'fortran_order': ", layout == Layout::row_major ? "False" : "True", ", 'shape': (");
  std::size_t count = 1;
  for (const Index size : shape) {
    header += concat(size, ",");
    count *= size;
  }
  header += ")}";
  header.resize(127, ' ');
  write_file(path, header + '\n', std::as_bytes(std::span(values, count)));
}

template void write_npy(const std::filesystem::path&, const float*, const std::vector<Index>&, Layout);
template void write_npy(const std::filesystem::path&, const double*, const std::vector<Index>&, Layout);
template void write_npy(const std::filesystem::path&, const std::int32_t*, const std::vector<Index>&, Layout);
template void write_npy(const std::filesystem::path&, const Index*, const std::vector<Index>&, Layout);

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
