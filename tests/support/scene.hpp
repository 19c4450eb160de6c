#pragma once

#include <map>

#include "support/boosting_parts.hpp"
#include "support/devices.hpp"
#include "support/naive_model.hpp"
#include "support/scenarios.hpp"

namespace lockstep::test {

/// A fit in progress, read back for the checks.
struct Scene {
  Runtime& runtime;
  const Scenario& scenario;
  const Problem& problem;
  const FitPlan& plan;

  template <class T>
  [[nodiscard]] T read(const T* memory) const {
    return runtime.download(memory, 1)[0];
  }
  [[nodiscard]] double weight(Index row) const { return scenario.weighted ? problem.weights[row] : 1; }

  [[nodiscard]] int bin(const ops::Feature& feature, Index row) const {
    const double value = problem.x(row, feature.input);
    if (std::isnan(value)) return 0;
    if (feature.categorical()) return naive_level(plan.model().schema.inputs[feature.input], value) + 1;
    return ops::first_where(1, feature.bins,
                            [&](int b) { return value <= plan.binning().threshold(feature, b); });
  }

  /// The rounded gradients of some records, by row.
  [[nodiscard]] std::map<Index, ops::Sums> rows(const ops::Growth& growth, int tree, int depth,
                                                ops::Run run) const {
    const ops::Rounding rounding = read(growth.states + tree).rounding;
    const auto gradients = runtime.download(growth.gradients + tree * scenario.rows, scenario.rows);
    std::map<Index, ops::Sums> found;
    for (const ops::Record& record :
         runtime.download(growth.records(tree, depth) + run.begin, run.end - run.begin)) {
      const ops::Sums sums = record.gradient == ops::escape_code
                                 ? rounding.round<std::int64_t>(gradients.at(record.row), record.row).sums
                                 : ops::Sums{record.gradient, record.hessian, 1};
      EXPECT_TRUE(found.emplace(record.row, sums).second) << "row " << record.row << " is there twice";
    }
    return found;
  }

  [[nodiscard]] std::vector<ops::Sums> histogram(const ops::Feature& feature,
                                                 const std::map<Index, ops::Sums>& rows) const {
    std::vector<ops::Sums> bins(feature.bins);
    for (const auto& [row, sums] : rows) {
      ops::Sums& own = bins[bin(feature, row)];
      own = own + sums;
    }
    return bins;
  }
};

}  // namespace lockstep::test
