#pragma once

#include <string>
#include <vector>

#include "lockstep/glm/options.hpp"
#include "lockstep/svm/options.hpp"
#include "regressions.hpp"

namespace lockstep::bench {

struct LinearData {
  std::string name;
  workloads::RegressionRecipe recipe;
  bool from_host = false;  ///< Whether the rows start in host memory, whatever the device.
};

/// Of glm::Options or svm::Options.
template <class Options>
struct LinearCase {
  std::string name;
  LinearData data;
  Options options;
  /// Unless 0, it sets an SVM's c to 1 / (ridge rows), so that the objective is the same at any scale.
  double ridge = 0;
};

template <class Options>
struct LinearCases {
  std::vector<LinearCase<Options>> fits;
  std::vector<LinearCase<Options>> batches;  ///< Models that score as many rows as the recipe has.
  std::vector<LinearCase<Options>> single_rows;
};

LinearCases<glm::Options> glm_cases();
LinearCases<svm::Options> svm_cases();

}  // namespace lockstep::bench
