#include <hwy/contrib/sort/vqsort.h>

#include "cpu/kernels.hpp"
#include "ops/data.hpp"
#include "ops/metrics.hpp"

namespace lockstep::ops::cpu {

void execute(CpuBackend& backend, const SortSegments& op) {
  const Index segments_per_job = divide_up(op.segments, 1024);
  backend.threads().run_pieces(op.segments, segments_per_job, [&](Index begin, Index end, int) {
    const hwy::Sorter sort;
    for (Index s = begin; s < end; ++s) {
      sort(op.keys + op.offsets[s], op.offsets[s + 1] - op.offsets[s], hwy::SortAscending());
    }
  });
}

void execute(CpuBackend& /*backend*/, const SortRanking& op) {
  const Ranking& ranking = op.ranking;
  auto* pairs = reinterpret_cast<hwy::K64V64*>(op.workspace);
  for (Index i = 0; i < ranking.rows; ++i) {
    pairs[i].key = ranking.keys[i];
    pairs[i].value = ranking.weights[i];
  }
  hwy::Sorter()(pairs, ranking.rows, hwy::SortAscending());
  ranking.below[0] = 0;
  for (Index i = 0; i < ranking.rows; ++i) {
    ranking.keys[i] = pairs[i].key;
    ranking.weights[i] = static_cast<std::int64_t>(pairs[i].value);
    ranking.below[i + 1] = ranking.below[i] + std::max<std::int64_t>(ranking.weights[i], 0);
  }
}

}  // namespace lockstep::ops::cpu
