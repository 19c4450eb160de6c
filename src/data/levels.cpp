#include "data/levels.hpp"

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "ops/common.hpp"

namespace lockstep {
namespace {

std::optional<double> as_number(std::string_view text) {
  const auto number = parse_number<double>(text);
  return number && !std::isnan(*number) ? number : std::nullopt;
}

Levels text_levels(const Column& column) {
  std::vector<bool> occurs(column.levels().size() + 1);
  for (const std::int32_t code : column.codes()) occurs[code + 1] = true;
  Levels levels;
  for (std::size_t code = 0; code < column.levels().size(); ++code) {
    if (occurs[code + 1] && !column.levels()[code].empty()) levels.push_back(column.levels()[code]);
  }
  sort_levels(levels);
  return levels;
}

Levels number_levels(std::span<const std::uint64_t> set) {
  std::vector<std::uint64_t> keys;
  std::copy_if(set.begin(), set.end(), std::back_inserter(keys), [](std::uint64_t key) { return key != 0; });
  std::sort(keys.begin(), keys.end());
  Levels levels;
  levels.reserve(keys.size());
  for (const std::uint64_t key : keys) levels.push_back(number_text(ops::value_of_key(key)));
  return levels;
}

template <class Pairs, class Key>
std::int32_t find_sorted(const Pairs& pairs, Key key) {
  const auto at =
      std::partition_point(pairs.begin(), pairs.end(), [&](const auto& pair) { return pair.first < key; });
  return at != pairs.end() && at->first == key ? at->second : -1;
}

/// A column that should be numbers, but holds text.
[[noreturn]] void fail_for_text(const Column& column, Index position) {
  const auto codes = column.codes();
  auto shown = std::find_if(codes.begin(), codes.end(),
                            [&](int code) { return code >= 0 && !as_number(column.levels()[code]); });
  if (shown == codes.end())
    shown = std::find_if(codes.begin(), codes.end(), [](int code) { return code >= 0; });
  fail(ErrorCode::invalid_data, column_label(column.name(), position), " must be numeric, but row ",
       shown - codes.begin(), " holds the text '", column.levels()[*shown], "'");
}

}  // namespace

void sort_levels(Levels& levels) {
  std::sort(levels.begin(), levels.end());
  levels.erase(std::unique(levels.begin(), levels.end()), levels.end());
  if (std::all_of(levels.begin(), levels.end(),
                  [](const std::string& level) { return as_number(level).has_value(); })) {
    std::stable_sort(levels.begin(), levels.end(),
                     [](const std::string& a, const std::string& b) { return as_number(a) < as_number(b); });
  }
}

std::vector<std::optional<Levels>> find_levels(Runtime& runtime, Reader& reader, Reader::Columns columns,
                                               Index limit) {
  std::vector<std::optional<Levels>> found(columns.size());
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (const Column* text = reader.source().text_column(columns[i])) {
      found[i] = text_levels(*text);
    } else {
      open.push_back(i);
    }
  }
  // Sets start small, and only the columns that outgrow them are read again.
  const auto enough = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(2 * limit)));
  for (Index capacity = std::min<Index>(2048, enough); !open.empty();
       capacity = std::min(32 * capacity, enough)) {
    std::vector<std::int32_t> chosen;
    chosen.reserve(open.size());
    for (const std::size_t i : open) chosen.push_back(columns[i]);
    const auto sets = runtime.zeros<std::uint64_t>(std::ssize(open) * capacity);
    const auto counts = runtime.zeros<std::int32_t>(std::ssize(open));
    reader.for_each_block(chosen, [&](const ops::Rows& block, Index) {
      runtime.run(ops::CollectDistinct{block, std::ssize(open), capacity, sets.data(), counts.data()});
    });
    const std::vector<std::int32_t> sizes = counts.to_host();
    const std::vector<std::uint64_t> keys = sets.to_host();
    std::vector<std::size_t> outgrown;
    for (std::size_t k = 0; k < open.size(); ++k) {
      if (sizes[k] <= capacity / 2) {
        found[open[k]] = number_levels(std::span(keys).subspan(k * capacity, capacity));
      } else if (capacity < enough) {
        outgrown.push_back(open[k]);
      }
    }
    open = outgrown;
  }
  for (auto& levels : found) {
    if (levels && std::ssize(*levels) > limit) levels.reset();
  }
  return found;
}

LevelIndex::LevelIndex(const Levels& levels) {
  for (std::int32_t level = 0; level < std::ssize(levels); ++level) {
    texts_.emplace_back(levels[level], level);
    if (const auto number = as_number(levels[level])) numbers_.emplace_back(*number, level);
  }
  std::sort(texts_.begin(), texts_.end());
  std::sort(numbers_.begin(), numbers_.end());
}

std::int32_t LevelIndex::find(std::string_view text) const {
  const std::int32_t level = find_sorted(texts_, text);
  if (level >= 0) return level;
  // Past 2^53 different integers share a double, and long identifiers must not match each other.
  const auto number = as_number(text);
  return number && std::abs(*number) < 0x1p53 ? find(*number) : -1;
}

std::int32_t LevelIndex::find(double number) const { return find_sorted(numbers_, number); }

ops::Lookup make_lookup(Arena& arena, const Source& source, Reader::Columns columns,
                        std::span<const Field* const> fields) {
  std::vector<ops::Run> runs;
  std::vector<double> keys;
  std::vector<std::int32_t> levels;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Column* text = source.text_column(columns[i]);
    if (!fields[i]->categorical) {
      const auto is_given = [](std::int32_t code) { return code >= 0; };
      if (text != nullptr && std::ranges::any_of(text->codes(), is_given)) fail_for_text(*text, columns[i]);
      runs.push_back({-1, -1});
      continue;
    }
    const LevelIndex index(fields[i]->levels);
    const Index begin = std::ssize(keys);
    if (text != nullptr) {
      for (Index code = 0; code < std::ssize(text->levels()); ++code) {
        keys.push_back(static_cast<double>(code));
        levels.push_back(index.find(text->levels()[code]));
      }
    } else {
      for (const auto& [number, level] : index.numbers()) {
        keys.push_back(number);
        levels.push_back(level);
      }
    }
    runs.push_back({begin, std::ssize(keys)});
  }
  return {arena.upload(runs), arena.upload(keys), arena.upload(levels)};
}

}  // namespace lockstep
