// The two heavy kernels of a growth step.
#pragma once

#include "ops/gbdt/growth.hpp"

namespace lockstep::ops {

/// For each task: moves the node's records to the other pool, left side first and in any order within a side,
/// sets `moved`, and writes the histograms of the sides that it builds.
struct BuildChildren {
  Growth growth;
};

/// One feature's bins for one side of a task.
class SideHistogram {
 public:
  LOCKSTEP_SHARED SideHistogram(const Growth& growth, int tree, const Task& task, int side,
                                const Feature& feature)
      : own_(growth.histogram(tree, task.slot_of(side), feature.first_bin)),
        // A side whose own sides are leaves never has its histogram subtracted from.
        keeps_(feature.categorical() || task.depth + 1 < growth.max_depth) {
    if (task.builds(side)) return;
    parent_ = growth.histogram(tree, task.parent_slot, feature.first_bin);
    sibling_ = growth.histogram(tree, task.slots[0], feature.first_bin);
  }

  /// Call once for each bin. Zeros that the rows omit are not in it.
  [[nodiscard]] LOCKSTEP_SHARED Sums derive(int bin) const {
    const Sums sums = compute(bin);
    keep(bin, sums);
    return sums;
  }
  /// The two halves of `derive`, for a kernel that wants several loads in flight.
  [[nodiscard]] LOCKSTEP_SHARED Sums compute(int bin) const {
    return parent_.bins != nullptr ? parent_.load(bin) - sibling_.load(bin) : own_.load(bin);
  }
  LOCKSTEP_SHARED void keep(int bin, const Sums& sums) const {
    if (parent_.bins != nullptr && keeps_) own_.store(bin, sums);
  }
  /// A categorical feature's bin, once it is derived.
  [[nodiscard]] LOCKSTEP_SHARED Sums reload(int bin) const { return own_.load(bin); }

 private:
  Histogram own_;
  Histogram parent_;
  Histogram sibling_;
  bool keeps_;
};

/// For each open side of each task: derives its histogram, and writes each feature's Candidate, with the
/// proposal of a categorical one. A feature that the tree does not sample has no gain.
struct ScoreFeatures {
  Growth growth;

  /// What belongs in the zero bin besides what the feature's bins, which add up to `listed`, hold.
  [[nodiscard]] LOCKSTEP_SHARED Sums omitted(const Sums& total, const Sums& listed) const {
    Sums rest = total - listed;
    if (growth.pool.counts == nullptr) rest.rows = 0;
    return rest;
  }
};

}  // namespace lockstep::ops
