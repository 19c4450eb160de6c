// Shares a lifted pass among the threads, in each member's own arithmetic.
#include <numeric>
#include <optional>
#include <variant>

#include "cpu/gmm/tile.hpp"
#include "cpu/kernels.hpp"

namespace lockstep::ops::cpu {
namespace {

/// One member's coefficients in the arithmetic T.
template <class T>
struct Coefficients {
  std::vector<T> packed;       ///< [block of components][term][component]
  std::vector<double> errors;  ///< Of that rounding, in the layout of the sums.

  Coefficients(const Lifting& shape, const std::vector<Term>& terms, const double* exact)
      : packed(divide_up(shape.components, block) * block * terms.size()),
        errors(sizeof(T) == 4 ? shape.size() : 0) {
    for (Index f = 0; f < std::ssize(terms); ++f) {
      for (int k = 0; k < shape.components; ++k) {
        const double value = exact[terms[f].coefficient_at(shape, k)];
        packed[(k / block * std::ssize(terms) + f) * block + k % block] = static_cast<T>(value);
        if (sizeof(T) == 4 && value > -infinity)
          errors[terms[f].sum_at(shape, k)] = value - static_cast<T>(value);
      }
    }
  }
};

template <class T>
void add_part(CpuBackend& backend, int thread, const LiftedPass& op, int member, int part,
              const std::vector<Term>& terms, const Coefficients<T>& coefficients, double total_weight) {
  const Lifting& shape = op.mixtures.shape;
  double* sums = op.partial.sums != nullptr ? op.partial.of(shape, member, part) : nullptr;
  T* memory =
      backend.scratch<T>(thread, Tile<T>::size(shape) + (sums != nullptr ? SparseSums<T>::size(shape) : 0))
          .data();
  Tile<T> tile(op, member, terms, coefficients.packed.data(), memory);
  std::optional<SparseSums<T>> sparse;
  if (sums != nullptr && SparseSums<T>::serves(shape)) {
    const std::span<const double> weights(op.mixtures.parameters(member).weights, shape.components);
    sparse.emplace(shape, terms, Members<T>(weights, total_weight, op.x.rows), memory + Tile<T>::size(shape),
                   sums);
  }
  Totals totals{};
  const Index tiles = divide_up(op.x.rows, tile_rows<T>);
  for (Index i = tiles * part / op.partial.parts; i < tiles * (part + 1) / op.partial.parts; ++i) {
    const Index first = i * tile_rows<T>;
    tile.add(first, static_cast<int>(std::min<Index>(tile_rows<T>, op.x.rows - first)), totals, sums,
             sparse ? &*sparse : nullptr);
  }
  if (sparse) sparse->flush();
  // Rounding a coefficient errs alike in every row. Its effect on the score is the error times the feature's
  // sum.
  if (sums != nullptr)
    totals.score += std::transform_reduce(coefficients.errors.begin(), coefficients.errors.end(), sums, 0.0);
  op.partial.totals_of(member, part).add(totals);
}

}  // namespace

void execute(CpuBackend& backend, const LiftedPass& op) {
  const Mixtures& mixtures = op.mixtures;
  const std::vector<Term> terms = list_terms(mixtures.shape);
  std::vector<std::pair<int, std::variant<Coefficients<float>, Coefficients<double>>>> members;
  for (int member = 0; member < mixtures.members; ++member) {
    const Status& status = mixtures.statuses[member];
    if (!status.running() || status.tier == Tier::centred) continue;
    const double* exact = mixtures.densities(member).coefficients;
    // A hard pass turns rounding into a different cluster.
    if (status.tier == Tier::lifted_float && !op.hard(member)) {
      members.emplace_back(member, Coefficients<float>(mixtures.shape, terms, exact));
    } else {
      members.emplace_back(member, Coefficients<double>(mixtures.shape, terms, exact));
    }
  }
  // Only a single member has enough columns for sparse sums.
  const bool weighs = op.x.weights != nullptr && SparseSums<double>::serves(mixtures.shape);
  const double total_weight =
      weighs ? std::reduce(op.x.weights, op.x.weights + op.x.rows) : static_cast<double>(op.x.rows);
  backend.threads().run(std::ssize(members) * op.partial.parts, [&](Index job, int thread) {
    const auto& member = members[job / op.partial.parts];
    const auto part = static_cast<int>(job % op.partial.parts);
    std::visit(
        [&](const auto& coefficients) {
          add_part(backend, thread, op, member.first, part, terms, coefficients, total_weight);
        },
        member.second);
  });
}

}  // namespace lockstep::ops::cpu
