// Whether synthetic rows lie nearer to the training rows than to other real ones.
#include <unordered_map>

#include "core/context.hpp"
#include "gan/quality/scores.hpp"
#include "ops/gan.hpp"

namespace lockstep::gan {
namespace {

constexpr Index tile = ops::SearchStretches::tile;
constexpr float missing_number = 1 - ops::farthest_cells;

/// Real rows of each table, that equal a row or are its nearest.
struct Neighbours {
  Index held_out = 0;
  Index training = 0;
};

/// 1 where they are all training rows, and 0 on average where their table is left to chance.
double excess_of_training(const Neighbours& nearest, const Neighbours& among) {
  const auto held_out_share = [](const Neighbours& rows) {
    return static_cast<double>(rows.held_out) / static_cast<double>(rows.held_out + rows.training);
  };
  return 1 - held_out_share(nearest) / held_out_share(among);
}

/// For the hash of each synthetic and held-out row, the real rows that have it.
std::unordered_map<std::uint64_t, Neighbours> find_equals(const Cells& cells) {
  std::unordered_map<std::uint64_t, Neighbours> equals;
  for (const std::uint64_t hash : cells.hashes.synthetic) equals.try_emplace(hash);
  for (const std::uint64_t hash : cells.hashes.held_out) ++equals[hash].held_out;
  for (const std::uint64_t hash : cells.hashes.training) {
    if (const auto entry = equals.find(hash); entry != equals.end()) ++entry->second.training;
  }
  return equals;
}

/// The real rows, and the synthetic rows `queries`, laid out for ops::SearchStretches.
ByTable<std::vector<float>> place_rows(const Cells& cells, std::span<const Index> queries) {
  const Index columns = std::ssize(cells.columns);
  const ByTable<Index> rows = cells.rows();
  ByTable<std::vector<float>> points{
      std::vector<float>(rows.held_out * columns),
      std::vector<float>(ops::divide_up(std::ssize(queries), tile) * tile * columns),
      std::vector<float>(rows.training * columns)};
  for (Index j = 0; j < columns; ++j) {
    const ColumnCells& column = cells.columns[j];
    Extent extent;
    for (const auto* own : {&column.held_out, &column.synthetic, &column.training}) extent.cover(*own);
    const auto place = [&](double cell) {
      if (std::isnan(cell)) return column.categorical ? -ops::farthest_cells : missing_number;
      return static_cast<float>(column.categorical ? cell * ops::farthest_cells : extent.scaled(cell));
    };
    for (Index i = 0; i < rows.held_out; ++i) points.held_out[i * columns + j] = place(column.held_out[i]);
    for (Index i = 0; i < rows.training; ++i) points.training[i * columns + j] = place(column.training[i]);
    for (Index i = 0; i < std::ssize(queries); ++i)
      points.synthetic[(i / tile * columns + j) * tile + i % tile] = place(column.synthetic[queries[i]]);
  }
  return points;
}

std::vector<ops::Nearest> search(Runtime& runtime, const Array<float>& queries,
                                 const std::vector<float>& rows, Index columns) {
  const Index count = queries.size() / columns;
  Arena arena(runtime);
  ops::SearchStretches search{
      queries.data(), arena.upload(rows), count / tile, std::ssize(rows) / columns, static_cast<int>(columns),
      nullptr};
  search.found = arena.allocate<ops::Nearest>(search.stretches() * count);
  runtime.run(search);
  runtime.run(ops::MergeStretches{search.found, search.stretches(), count});
  return runtime.download(search.found, count);
}

/// The sum of excess_of_training over the synthetic rows `queries`.
double excess_by_search(Context& context, const Cells& cells, std::span<const Index> queries) {
  constexpr double seconds_per_cell = 1e-10;
  if (queries.empty()) return 0;
  const Index columns = std::ssize(cells.columns);
  const Neighbours among{cells.rows().held_out, cells.rows().training};
  const ByTable<std::vector<float>> points = place_rows(cells, queries);
  const Index work = std::ssize(points.synthetic) * (among.held_out + among.training);
  const ActiveRuntime runtime(context, {static_cast<double>(work) * seconds_per_cell});
  const Array<float> uploaded = runtime->upload(points.synthetic);
  const std::vector<ops::Nearest> held_out = search(*runtime, uploaded, points.held_out, columns);
  const std::vector<ops::Nearest> training = search(*runtime, uploaded, points.training, columns);
  double excess = 0;
  for (std::size_t i = 0; i < queries.size(); ++i) {
    excess += excess_of_training({held_out[i].distance <= training[i].distance ? held_out[i].ties : 0,
                                  training[i].distance <= held_out[i].distance ? training[i].ties : 0},
                                 among);
  }
  return excess;
}

}  // namespace

Copying measure_copying(Context& context, const Cells& cells) {
  const auto equals = find_equals(cells);
  const auto share_copied = [&](const std::vector<std::uint64_t>& hashes) {
    const auto is_copy = [&](std::uint64_t hash) { return equals.at(hash).training > 0; };
    return static_cast<double>(std::ranges::count_if(hashes, is_copy)) / static_cast<double>(hashes.size());
  };

  // A row that equals a real one needs no search, and so is judged among all the real rows, however many.
  const Neighbours all{std::ssize(cells.hashes.held_out), std::ssize(cells.hashes.training)};
  double excess = 0;
  std::vector<Index> queries;
  for (Index i = 0; i < cells.rows().synthetic; ++i) {
    const Neighbours& equal = equals.at(cells.hashes.synthetic[i]);
    if (equal.held_out + equal.training > 0) {
      excess += excess_of_training(equal, all);
    } else {
      queries.push_back(i);
    }
  }
  excess += excess_by_search(context, cells, queries);
  return {excess / static_cast<double>(cells.rows().synthetic),
          share_copied(cells.hashes.synthetic) - share_copied(cells.hashes.held_out)};
}

}  // namespace lockstep::gan
