// Turning a design's rows into the points that a model's kernel reads.
#pragma once

#include "core/runtime.hpp"
#include "lockstep/svm/model.hpp"
#include "ops/svm.hpp"

namespace lockstep::svm {

inline constexpr Index most_classes = 1024;

/// A model's kernel, and the coordinates in which it is evaluated.
struct Geometry {
  /// The model needs its options, term means and dense terms.
  explicit Geometry(const Model& model);

  /// No kernel value is larger in size, among points with at most these squared norms.
  [[nodiscard]] double largest_kernel(double one_norm, double other_norm) const;

  ops::KernelFunction kernel;
  double scale;
  int terms;
  std::vector<std::int32_t> dense_terms;
  std::vector<double> centres;  ///< Of those terms. Only distances are centred.
};

/// Throws the error for kernel values beyond `type`. `cause` is such as "row 7".
[[noreturn]] void fail_overflow(const ops::KernelFunction& kernel, std::string_view type,
                                std::string_view cause);

/// A design, whose column for each term is given, in a geometry.
class PointMaker {
 public:
  PointMaker(Runtime& runtime, const Geometry& geometry, const ops::Design& x,
             const std::vector<std::int32_t>& term_columns);

  [[nodiscard]] ops::PointSummary measure(const ops::RowSet& rows) const;
  /// `entries` is what was measured. Kernels need the padding.
  template <class T>
  ops::KernelPoints<T> pack(Arena& arena, const ops::RowSet& rows, Index entries, bool pads = true) const;

 private:
  Runtime& runtime_;
  Arena arena_;
  int terms_;
  ops::Placement placement_{};
};

/// The most bytes for kernel values.
Index cache_bytes(const Runtime& runtime, const Options& options);

/// A regression has two, as it has one pair.
inline int classes_of(const Model& model) { return std::max(static_cast<int>(model.outputs()), 2); }

}  // namespace lockstep::svm
