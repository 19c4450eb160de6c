// Fixtures for the tests that read and write files.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace lockstep::test {

inline std::string content_of(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

/// Matches text that holds every one of `parts`.
template <class... Parts>
auto mentions(const Parts&... parts) {
  return testing::AllOf(testing::HasSubstr(parts)...);
}

/// Gives each test an empty folder.
class WithFolder : public testing::Test {
 protected:
  WithFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "lockstep-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
    folder = pattern;
  }
  ~WithFolder() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  std::filesystem::path write(const std::string& name, std::string_view content) {
    std::ofstream(folder / name, std::ios::binary) << content;
    return folder / name;
  }

  std::filesystem::path folder;
};

/// Adds the folder of real data to a fixture, and skips where there is none.
template <class Fixture>
class WithRealData : public Fixture {
 protected:
  void SetUp() override {
    const char* given = std::getenv("LOCKSTEP_DATA");
    if (given == nullptr || *given == '\0') GTEST_SKIP() << "LOCKSTEP_DATA is not set";
    data = std::filesystem::absolute(given);
  }

  std::filesystem::path data;
};

/// A version 1 .npy file. `dictionary` is its header.
template <class T>
std::string npy_file(const std::string& dictionary, const std::vector<T>& values) {
  return std::string("\x93NUMPY\x01") + '\0' + static_cast<char>(dictionary.size()) + '\0' + dictionary +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

/// The same with a sound header, from a type such as "f8" and a shape such as "2, 3".
template <class T>
std::string npy_array(const std::string& type, const std::string& shape, const std::vector<T>& values,
                      bool fortran_order = false) {
  return npy_file("{'descr': '<" + type + "', 'fortran_order': " + (fortran_order ? "True" : "False") +
                      ", 'shape': (" + shape + ")}\n",
                  values);
}

}  // namespace lockstep::test
