// The categories of a column, and matching new values to them.
#pragma once

#include <optional>
#include <string_view>

#include "data/reader.hpp"
#include "lockstep/schema.hpp"

namespace lockstep {

inline constexpr Index most_levels = Index{1} << 20;

using Levels = std::vector<std::string>;

/// Sorts by value if all are numbers, and otherwise as bytes, and removes repeats.
void sort_levels(Levels& levels);

/// The values that occur in each column, in order; nothing for a column with more than `limit`.
std::vector<std::optional<Levels>> find_levels(Runtime& runtime, Reader& reader, Reader::Columns columns,
                                               Index limit);

/// Finds a level by its text or by its number, so that "7", "7.0" and 7 all match. Lookups do not allocate.
class LevelIndex {
 public:
  LevelIndex() = default;
  explicit LevelIndex(const Levels& levels);

  /// -1 where there is none.
  [[nodiscard]] std::int32_t find(std::string_view text) const;
  [[nodiscard]] std::int32_t find(double number) const;
  [[nodiscard]] const std::vector<std::pair<double, std::int32_t>>& numbers() const { return numbers_; }

 private:
  std::vector<std::pair<std::string, std::int32_t>> texts_;
  std::vector<std::pair<double, std::int32_t>> numbers_;
};

/// Reads column columns[i] of the source as fields[i]. Throws if it holds text where numbers are wanted.
ops::Lookup make_lookup(Arena& arena, const Source& source, Reader::Columns columns,
                        std::span<const Field* const> fields);

}  // namespace lockstep
