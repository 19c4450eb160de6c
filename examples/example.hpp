// What the examples on real data share: their arguments, and the check of their own quality.
#pragma once

#include <cstdlib>
#include <exception>
#include <filesystem>
#include <iomanip>
#include <iostream>

#include <lockstep/lockstep.hpp>

namespace example {

/// The exit status that CTest reports as a skip.
inline constexpr int skipped = 77;

using Body = bool (*)(lockstep::Context& context, const std::filesystem::path& data);

/// Runs `body` for the command line `PROGRAM [DATA_FOLDER [DEVICE]]`, and returns the exit status.
inline int run(int argc, char** argv, Body body) {
  const char* data = argc > 1 ? argv[1] : std::getenv("LOCKSTEP_DATA");
  if (data == nullptr || *data == '\0') {
    std::cerr << "usage: " << argv[0] << " [DATA_FOLDER [DEVICE]]\n"
              << "Skipped: no data folder was given, and LOCKSTEP_DATA is not set.\n";
    return skipped;
  }
  try {
    lockstep::Context context(argc > 2 ? argv[2] : "auto");
    return body(context, data) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
  }
}

inline void print(const lockstep::Table& table) {
  constexpr int width = 20;
  for (const lockstep::Column& column : table.columns()) std::cout << std::setw(width) << column.name();
  std::cout << '\n';
  for (lockstep::Index row = 0; row < table.rows(); ++row) {
    for (const lockstep::Column& column : table.columns()) {
      std::cout << std::setw(width);
      const std::string cell = column.text_at(row);
      column.is_numeric() && !cell.empty() ? std::cout << column.numbers()[row] : std::cout << cell;
    }
    std::cout << '\n';
  }
}

/// Prints the score, and returns whether it reaches `least`.
inline bool reaches(const lockstep::Score& score, double least) {
  const bool reached = score.value >= least;
  std::cout << score.name << ' ' << score.value << (reached ? ", at least " : ", SHORT OF ") << least << '\n';
  return reached;
}

}  // namespace example
