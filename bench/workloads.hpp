// Generated data for the benchmarks, the demo and the tests.
#pragma once

#include <array>
#include <string_view>
#include <variant>
#include <vector>

#include "lockstep/matrix.hpp"
#include "lockstep/table.hpp"

namespace lockstep::workloads {

/// 28 skewed, symmetric and three-valued columns; a binary label.
struct Higgs {
  static constexpr int columns = 28;
};

/// Six columns of category codes, the last three Zipf-like, then two of numbers; a binary label.
struct Airline {
  static constexpr int columns = 8;
  static constexpr int categorical_columns = 6;
  int airports = 300;

  /// Of the month, day, weekday, carrier, origin and destination.
  [[nodiscard]] constexpr std::array<int, categorical_columns> levels() const {
    return {12, 31, 7, 22, airports, airports};
  }
};

/// Normal columns, each with a little signal; a binary label.
struct Wide {
  int columns = 2000;
};

/// Ten normal columns (one for each class, where there are more), then sparse indicators. Up to 27 classes.
struct Multiclass {
  static constexpr int columns = 54;
  int classes = 7;
};

using Formula = std::variant<Higgs, Airline, Wide, Multiclass>;

struct Recipe {
  std::string_view name;
  Formula formula;
  Index train_rows = 0;
  Index valid_rows = 0;
};

inline constexpr Recipe higgs{"higgs", Higgs{}, 10'000'000, 1'000'000};
inline constexpr Recipe small{"small", Higgs{}, 100'000, 10'000};
inline constexpr Recipe airline{"airline", Airline{}, 10'000'000, 1'000'000};
inline constexpr Recipe wide{"wide", Wide{}, 400'000, 100'000};
inline constexpr Recipe multiclass{"multiclass", Multiclass{}, 500'000, 100'000};

struct Rows {
  Matrix<float> x;
  std::vector<float> y;
};

struct Workload {
  Rows train;
  Rows valid;
  std::vector<ColumnId> categorical;  ///< As gbdt::Options takes them.
};

/// `scale` times the rows, but not shrunk below 1,000.
Index scaled_rows(Index rows, double scale);

/// `scale` multiplies the rows of each part, but shrinks neither below 1,000.
/// A large part is made on the GPU where one starts. It draws the same random bits as the CPU, but
/// its sines and logarithms round differently, so only small parts are alike with and without one.
Workload generate(const Recipe& recipe, double scale = 1);

}  // namespace lockstep::workloads
