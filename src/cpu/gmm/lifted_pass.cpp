// Shares a lifted pass among the threads, in each member's own arithmetic.
#include "cpu/gmm/tile.hpp"
#include "cpu/kernels.hpp"

namespace lockstep::ops::cpu {
namespace {

/// One member's coefficients in the arithmetic T, as [block of components][term][component].
template <class T>
std::vector<T> pack_coefficients(const Lifting& shape, const std::vector<Term>& terms,
                                 const double* coefficients) {
  const Index count = std::ssize(terms);
  std::vector<T> packed(divide_up(shape.components, block) * block * count);
  for (int k = 0; k < shape.components; ++k) {
    for (Index f = 0; f < count; ++f)
      packed[(k / block * count + f) * block + k % block] =
          static_cast<T>(coefficients[terms[f].coefficient_at(shape, k)]);
  }
  return packed;
}

template <class T>
void add_part(CpuBackend& backend, int thread, const LiftedPass& op, int member, int part,
              const std::vector<Term>& terms, const std::vector<T>& packed) {
  const Lifting& shape = op.mixtures.shape;
  double* sums = op.partial.sums != nullptr ? op.partial.of(shape, member, part) : nullptr;
  T* memory =
      backend.scratch<T>(thread, Tile<T>::size(shape) + (sums != nullptr ? SparseSums<T>::size(shape) : 0))
          .data();
  Tile<T> tile(op, member, terms, packed.data(), memory);
  SparseSums<T> sparse(shape, terms, op.mixtures.parameters(member).weights, memory + Tile<T>::size(shape),
                       sums);
  Totals totals{};
  const Index tiles = divide_up(op.x.rows, tile_rows<T>);
  for (Index i = tiles * part / op.partial.parts; i < tiles * (part + 1) / op.partial.parts; ++i) {
    const Index first = i * tile_rows<T>;
    tile.add(first, static_cast<int>(std::min<Index>(tile_rows<T>, op.x.rows - first)), totals, sums, sparse);
  }
  sparse.flush();
  // Rounding a coefficient errs alike in every row. Its effect on the score is the error times the feature's
  // sum.
  const double* exact = op.mixtures.densities(member).coefficients;
  for (auto term = terms.begin(); sizeof(T) == 4 && sums != nullptr && term != terms.end(); ++term) {
    for (int k = 0; k < shape.components; ++k) {
      const double coefficient = exact[term->coefficient_at(shape, k)];
      if (coefficient > -infinity)
        totals.score += (coefficient - static_cast<T>(coefficient)) * sums[term->sum_at(shape, k)];
    }
  }
  op.partial.totals_of(member, part).add(totals);
}

}  // namespace

void execute(CpuBackend& backend, const LiftedPass& op) {
  const Mixtures& mixtures = op.mixtures;
  const std::vector<Term> terms = list_terms(mixtures.shape);
  struct Member {
    int index;
    std::vector<float> floats;
    std::vector<double> doubles;
  };
  std::vector<Member> members;
  for (int index = 0; index < mixtures.members; ++index) {
    const Status& status = mixtures.statuses[index];
    if (!status.running() || status.tier == Tier::centred) continue;
    const double* coefficients = mixtures.densities(index).coefficients;
    Member& member = members.emplace_back(Member{index, {}, {}});
    // A hard pass turns rounding into a different cluster.
    if (status.tier == Tier::lifted_float && !op.hard(index)) {
      member.floats = pack_coefficients<float>(mixtures.shape, terms, coefficients);
    } else {
      member.doubles = pack_coefficients<double>(mixtures.shape, terms, coefficients);
    }
  }
  backend.threads().run(std::ssize(members) * op.partial.parts, [&](Index job, int thread) {
    const Member& member = members[job / op.partial.parts];
    const auto part = static_cast<int>(job % op.partial.parts);
    member.floats.empty() ? add_part(backend, thread, op, member.index, part, terms, member.doubles)
                          : add_part(backend, thread, op, member.index, part, terms, member.floats);
  });
}

}  // namespace lockstep::ops::cpu
