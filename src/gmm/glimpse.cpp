#include "gmm/glimpse.hpp"

#include <algorithm>
#include <cstring>

#include "core/text.hpp"
#include "ops/gmm.hpp"

namespace lockstep::gmm {
namespace {

constexpr double least_largest_weight = 1e-100;

void check(Runtime& runtime, const FirstLook& look, const Schema& schema) {
  check_survey(runtime, look.cells, schema, 0);
  const double heaviest = look.cells.survey.largest_weight;
  if (heaviest == 0) fail(ErrorCode::invalid_data, "every weight is 0");
  if (heaviest < least_largest_weight)
    fail(ErrorCode::invalid_data, "the largest weight is ", heaviest, ", but must be at least ",
         least_largest_weight);
  for (std::size_t j = 0; j < look.glimpses.size(); ++j) {
    if (look.glimpses[j].weight > 0) continue;
    fail(ErrorCode::invalid_data, column_label(schema.inputs[j].name, schema.inputs[j].position),
         " has no value", look.cells.points.weights != nullptr ? " in a row of positive weight" : "");
  }
}

/// A column that looks constant may have rare other values.
void look_again(Runtime& runtime, const ops::Points& points, std::vector<ops::Glimpse>& glimpses) {
  std::vector<double> medians(glimpses.size());
  std::ranges::transform(glimpses, medians.begin(), &ops::Glimpse::median);
  const Array<ops::Glimpse> found = runtime.allocate<ops::Glimpse>(points.dims);
  runtime.run(ops::GlimpseColumns{points.by_column(), runtime.upload(medians).data(), found.data()});
  const std::vector<ops::Glimpse> farthest = found.to_host();
  for (std::size_t j = 0; j < glimpses.size(); ++j) {
    if (glimpses[j].squared_spread == 0) glimpses[j].squared_spread = farthest[j].squared_spread;
  }
}

}  // namespace

FirstLook take_first_look(Runtime& runtime, const ops::Points& points, const Schema& schema) {
  const Index glimpse_bytes = points.dims * Index{sizeof(ops::Glimpse)};
  const Array<std::byte> memory = runtime.allocate<std::byte>(glimpse_bytes + Index{sizeof(ops::Survey)});
  runtime.run(
      ops::GlimpseColumns{points.by_column(), nullptr, reinterpret_cast<ops::Glimpse*>(memory.data())});
  begin_survey(runtime, points, reinterpret_cast<ops::Survey*>(memory.data() + glimpse_bytes));
  const std::vector<std::byte> bytes = memory.to_host();
  FirstLook look{{points}, std::vector<ops::Glimpse>(points.dims)};
  std::memcpy(look.glimpses.data(), bytes.data(), glimpse_bytes);
  std::memcpy(static_cast<void*>(&look.cells.survey), &bytes[glimpse_bytes], sizeof(ops::Survey));
  check(runtime, look, schema);
  if (std::ranges::count(look.glimpses, 0, &ops::Glimpse::squared_spread) > 0)
    look_again(runtime, points, look.glimpses);
  return look;
}

double least_presence(Runtime& runtime, const ops::Points& points) {
  const Index rows = std::min<Index>(ops::GlimpseColumns::rows, points.rows);
  const Array<double> memory = runtime.allocate<double>((points.dims + 1) * rows);
  runtime.run(ops::SamplePoints{{points, rows, ops::Pick::any, 0, nullptr, nullptr},
                                rows,
                                memory.data(),
                                memory.data() + points.dims * rows});
  const std::vector<double> values = memory.to_host();
  Index least = rows;
  for (auto column = values.begin(); column != values.end(); column += rows)
    least = std::min<Index>(
        least, std::count_if(column, column + rows, [](double value) { return !std::isnan(value); }));
  return static_cast<double>(std::max<Index>(least, 1)) / static_cast<double>(rows);
}

}  // namespace lockstep::gmm
