#include "gan/quality/cells.hpp"

#include <numeric>
#include <unordered_map>

#include "data/levels.hpp"
#include "nn/draws.hpp"

namespace lockstep::gan {
namespace {

/// Gives a level the same code in each table, whether the table holds it as text or as a number.
class LevelCodes {
 public:
  explicit LevelCodes(const Column& synthetic) {
    Levels levels;
    static_cast<void>(translate(synthetic, [&](const std::string& level) {
      levels.push_back(level);
      return 0;
    }));
    known_ = LevelIndex(levels);
    count_ = static_cast<std::int32_t>(levels.size());
  }

  [[nodiscard]] Index count() const { return count_; }

  std::vector<double> operator()(const Column& column) {
    return translate(column, [&](const std::string& level) {
      if (const std::int32_t code = known_.find(level); code >= 0) return code;
      const auto [entry, is_new] = others_.try_emplace(level, count_);
      count_ += is_new ? 1 : 0;
      return entry->second;
    });
  }

 private:
  /// Each cell's code(text), which is asked once for each value that occurs.
  template <class Code>
  static std::vector<double> translate(const Column& column, const Code& code) {
    std::unordered_map<std::uint64_t, double> seen;
    std::vector<double> codes(column.size());
    for (Index i = 0; i < column.size(); ++i) {
      const double value = column.is_numeric() ? column.numbers()[i] : column.codes()[i];
      const auto [entry, is_new] = seen.try_emplace(ops::sort_key(value), ops::not_a_number);
      if (is_new) {
        if (const std::string text = column.text_at(i); !text.empty()) entry->second = code(text);
      }
      codes[i] = entry->second;
    }
    return codes;
  }

  LevelIndex known_;
  std::unordered_map<std::string, std::int32_t> others_;
  std::int32_t count_;
};

ColumnCells whole_column(const ComparedColumn& column) {
  const auto read_each = [&](auto&& read) {
    return ByTable<std::vector<double>>{
        read(*column.held_out), read(*column.synthetic),
        column.training != nullptr ? read(*column.training) : std::vector<double>{}};
  };
  if (column.numbers) {
    return {read_each([&](const Column& own) {
      std::vector<double> numbers = column.numbers(own);
      std::ranges::replace_if(
          numbers, [](double number) { return std::isinf(number); }, ops::not_a_number);
      return numbers;
    })};
  }
  LevelCodes codes(*column.synthetic);
  return {read_each(codes), true, codes.count()};
}

void add_to_hashes(std::vector<std::uint64_t>& hashes, std::span<const double> cells) {
  hashes.resize(cells.size());
  for (std::size_t i = 0; i < cells.size(); ++i)
    hashes[i] = ops::mix(hashes[i] + ops::mix(ops::sort_key(cells[i])));
}

void keep_only(std::vector<double>& cells, std::span<const Index> rows) {
  std::vector<double> kept(rows.size());
  std::ranges::transform(rows, kept.begin(), [&](Index row) { return cells[row]; });
  cells = std::move(kept);
}

}  // namespace

std::vector<Index> pick(Index count, Index most, const ops::RandomBits& key) {
  std::vector<Index> picks(count);
  std::iota(picks.begin(), picks.end(), 0);
  nn::shuffle(std::span(picks), key);
  picks.resize(std::min(count, most));
  return picks;
}

Cells read_cells(std::span<const ComparedColumn> columns, const ByTable<Index>& most, std::uint64_t seed) {
  const ComparedColumn& first = columns.front();
  const ByTable<std::vector<Index>> picks{
      pick(first.held_out->size(), most.held_out, key_for(Choosing::held_out, seed)),
      pick(first.synthetic->size(), most.synthetic, key_for(Choosing::synthetic, seed)),
      pick(first.training != nullptr ? first.training->size() : 0, most.training,
           key_for(Choosing::training, seed))};
  Cells cells;
  for (const ComparedColumn& column : columns) {
    ColumnCells& own = cells.columns.emplace_back(whole_column(column));
    keep_only(own.synthetic, picks.synthetic);
    add_to_hashes(cells.hashes.synthetic, own.synthetic);
    add_to_hashes(cells.hashes.held_out, own.held_out);
    add_to_hashes(cells.hashes.training, own.training);
    keep_only(own.held_out, picks.held_out);
    keep_only(own.training, picks.training);
  }
  return cells;
}

}  // namespace lockstep::gan
