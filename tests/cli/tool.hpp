// Running the real tool from a test.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "../io/files.hpp"

namespace lockstep::test {

struct Outcome {
  int status = 0;  ///< Negative for the signal that killed it.
  std::string out;
  std::string err;
};

std::vector<std::string> split(const std::string& text, char separator);

/// The number at a JSON pointer, such as "/auc".
double json_number(const std::string& json, const std::string& pointer);

/// The numbers of a CSV text with this header, row by row.
std::vector<double> numbers(const std::string& csv, const std::string& header);

/// Each test has train.csv: 300 rows of id, size, town and late, where late follows from size and town.
class Tool : public WithFolder {
 protected:
  Tool();

  /// Starts the tool in the folder, with the words of `command`. Standard error goes to the file `err`.
  pid_t start(const std::string& command, const std::string& err = ".err");
  Outcome finish(pid_t process);
  Outcome run(const std::string& command) { return finish(start(command)); }
  /// The output of a command that must succeed.
  std::string output(const std::string& command);
  /// The one line with which the command exits 2, having written nothing.
  std::string refusal(const std::string& command);
  /// Skips the test where CUDA does not start. Under LOCKSTEP_REQUIRE_CUDA=1 it fails instead.
  void require_cuda();

  [[nodiscard]] std::string file(const std::string& name) const { return content_of(folder / name); }
  /// The files that the folder holds, in order.
  [[nodiscard]] std::vector<std::string> files() const;

  const std::string fit_late = "fit gbdt train.csv --target late --ignore id --min-category-rows 10 ";
};

/// A test on real data whose parameter is "cpu" or "cuda".
class OnEachDevice : public WithRealData<Tool>, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    WithRealData::SetUp();
    if (!IsSkipped() && GetParam() == "cuda") require_cuda();
  }
};

}  // namespace lockstep::test
