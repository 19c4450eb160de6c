#include "linear/selection.hpp"

#include "ops/linear.hpp"

namespace lockstep::linear {

Selection::Selection(Runtime& runtime, const ops::RowSet& from,
                     const std::function<void(std::uint8_t*)>& mark)
    : places_(runtime, from.count), picks_(runtime, from.count) {
  const auto bytes = runtime.allocate<std::uint8_t>(from.count);
  const auto counts = runtime.allocate<std::int32_t>(ops::Marks::most_teams + 1);
  const ops::Marks marks{bytes.data(), from.count, counts.data()};
  mark(bytes.data());
  runtime.run(ops::CountMarks{marks});
  runtime.run(ops::ListMarks{marks, from, places_.data(), picks_.data()});
  count_ = from.count > 0 ? runtime.download(counts.data() + marks.teams(), 1)[0] : 0;
}

Selection sample_rows(Runtime& runtime, const ops::RowSet& from, const double* importances, double rate,
                      Index round) {
  // The key leaves out the seed, since a sample changes the way to the optimum and not the optimum.
  const ops::RandomBits key = ops::draw(0, ops::Purpose::linear_rows, from.count, round);
  return {runtime, from, [&](std::uint8_t* marks) {
            runtime.run(ops::MarkSample{from, importances, rate, key, marks});
          }};
}

}  // namespace lockstep::linear
