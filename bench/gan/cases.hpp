#pragma once

#include <string>
#include <vector>

#include "lockstep/gan.hpp"

namespace lockstep::bench {

/// A census_table() to fit with the default options.
struct GanFitCase {
  std::string name;
  Index rows = 0;
  Index columns = 0;
};

/// Rows to draw from a model of the first of those tables.
struct GanSampleCase {
  std::string name;
  Index rows = 0;
  std::vector<gan::Condition> where{};
};

inline std::vector<GanFitCase> gan_fit_cases() {
  return {{"census", 26'000, 15}, {"200-columns", 26'000, 200}, {"1M-rows", 1'000'000, 15}};
}

inline std::vector<GanSampleCase> gan_sample_cases() {
  return {{"1M", 1'000'000},
          {"10", 10},
          {"100k-where-common", 100'000, {{"sex", "b"}}},
          {"10k-where-rare", 10'000, {{"country", "j"}}},
          {"10k-where-two", 10'000, {{"sex", "b"}, {"age", "50"}}}};
}

}  // namespace lockstep::bench
