#include "cp/operand.hpp"

#include <algorithm>

#include "core/overloaded.hpp"
#include "ops/cp.hpp"

namespace lockstep::cp {
namespace {

constexpr Index longest_side = (Index{1} << 31) - 1;
constexpr Index most_stored_entries = (Index{1} << 32) - 1;
constexpr double most_dense_entries = 0x1p48;

/// Larger values would overflow their squares, or their products with the factors.
template <class T>
constexpr double largest_value = sizeof(T) == 4 ? 1e30 : 1e100;

template <class T>
const T* bring(Runtime& runtime, Arena& arena, const T* values, Index count, Memory memory) {
  if (memory == Memory::device) runtime.require_readable(values);
  return runtime.traits().is_gpu && memory == Memory::host ? arena.keep(runtime.upload(values, count))
                                                           : values;
}

template <class T>
[[noreturn]] void fail_for_value(const std::string& entry, double value, std::string_view rule) {
  const std::string reason =
      std::isnan(value)                    ? "only a dense tensor without a mask may mark missing entries so"
      : std::isinf(value)                  ? "values must be finite"
      : std::abs(value) > largest_value<T> ? concat("values must lie within ", largest_value<T>, " of 0")
                                           : std::string(rule);
  fail(ErrorCode::invalid_data, "entry ", entry, " is ",
       std::isnan(value) ? "NaN" : number_text(static_cast<T>(value)), ", but ", reason);
}

std::string index_text(const StoredShape& shape, Index offset) {
  std::vector<std::string> indices(shape.order);
  for (int mode = shape.order - 1; mode >= 0; offset /= shape.sizes[mode--])
    indices[shape.mode(mode)] = number_text(offset % shape.sizes[mode]);
  return concat("(", join(indices, ", "), ")");
}

}  // namespace

StoredShape::StoredShape(const std::vector<Index>& shape, Layout layout, bool sparse)
    : reversed(layout == Layout::column_major) {
  if (shape.size() < 2 || shape.size() > most_order) {
    fail(ErrorCode::invalid_argument, "the tensor's shape has ", shape.size(),
         " modes, but it needs from 2 to ", most_order);
  }
  order = static_cast<int>(shape.size());
  double cells = 1;
  for (int stored = 0; stored < order; ++stored) {
    sizes[stored] = shape[mode(stored)];
    if (sizes[stored] < 1 || sizes[stored] > longest_side) {
      fail(ErrorCode::invalid_argument, "mode ", mode(stored), " of the shape has size ", sizes[stored],
           ", but it must be from 1 to ", longest_side);
    }
    first_rows[stored] = stored == 0 ? 0 : first_rows[stored - 1] + sizes[stored - 1];
    cells *= static_cast<double>(sizes[stored]);
  }
  if (!sparse && cells > most_dense_entries)
    fail(ErrorCode::invalid_argument, "a dense tensor of ", cells, " entries is over the limit of 2^48");
}

std::vector<Index> StoredShape::callers() const {
  std::vector<Index> shape(order);
  for (int stored = 0; stored < order; ++stored) shape[mode(stored)] = sizes[stored];
  return shape;
}

std::vector<int> StoredShape::in_callers_order(ops::Modes modes) const {
  std::vector<int> stored;
  for (int other = 0; other < order; ++other) {
    if ((modes >> mode(other) & 1) != 0) stored.push_back(mode(other));
  }
  return stored;
}

template <class T>
Operand<T>::Operand(Runtime& runtime, const TensorView<T>& x, ops::Domain domain, std::string_view rule)
    : runtime_(runtime), arena_(runtime), shape_(x.shape, x.layout) {
  if (x.data == nullptr) fail(ErrorCode::invalid_argument, "the tensor has no data");
  const Index count = shape_.entries();
  dense_ = bring(runtime, arena_, x.data, count, x.memory);
  Arena temporary(runtime);
  const std::uint8_t* mask = x.mask != nullptr ? bring(runtime, temporary, x.mask, count, x.memory) : nullptr;
  const ops::EntrySummary found = survey(dense_, mask, count, domain);
  if (found.fault.row != ops::Fault::none)
    fail_for_value<T>(index_text(shape_, found.fault.row), found.fault.value, rule);
  summary_ = {found.observed, found.sum.value() / static_cast<double>(std::max<Index>(found.observed, 1)),
              found.squares.value()};
  if (mask != nullptr && has_missing()) {
    T* masked = dense_ != x.data ? const_cast<T*>(dense_) : arena_.allocate<T>(count);
    runtime.run(ops::ApplyMask<T>{dense_, mask, count, masked});
    dense_ = masked;
  }
}

template <class T>
Operand<T>::Operand(Runtime& runtime, const SparseTensorView<T>& x, ops::Domain domain, std::string_view rule)
    : runtime_(runtime), arena_(runtime), shape_(x.shape, Layout::row_major, true), sorted_(shape_.order) {
  if (x.entries < 0 || x.entries > most_stored_entries) {
    fail(ErrorCode::invalid_argument, "the tensor has ", x.entries, " entries, but the limit is ",
         most_stored_entries);
  }
  if (x.entries > 0 && (x.coordinates == nullptr || x.values == nullptr))
    fail(ErrorCode::invalid_argument, "the tensor has no data");
  Arena owner(runtime);
  SortedEntries<T> entries{
      {bring(runtime, owner, x.coordinates, x.entries * shape_.order, x.memory), shape_.order, 1, x.entries},
      bring(runtime, owner, x.values, x.entries, x.memory)};
  check_coordinates(runtime, entries.coordinates, shape_);
  const ops::Fault fault = survey(entries.values, nullptr, x.entries, domain).fault;
  if (fault.row != ops::Fault::none) fail_for_value<T>(number_text(fault.row), fault.value, rule);

  // Stable sorts from the last mode to the first bring repeats together.
  for (int mode = shape_.order - 1; mode >= 0; --mode) {
    Arena next(runtime);
    entries = reorder(entries, mode, mode == 0 ? arena_ : next);
    owner = std::move(next);
  }
  runtime.run(ops::MergeRepeats<T>{entries.coordinates, shape_.order, const_cast<T*>(entries.values)});
  sorted_[0] = entries;
  const ops::EntrySummary merged =
      survey(entries.values, nullptr, x.entries, {-ops::infinity, ops::infinity});
  if (merged.fault.row != ops::Fault::none)
    fail_for_value<T>("that adds up repeats", merged.fault.value, rule);
  summary_ = {x.entries, merged.sum.value(), merged.squares.value()};
  for (const Index size : x.shape) summary_.mean /= static_cast<double>(size);
}

template <class T>
ops::EntrySummary Operand<T>::survey(const T* values, const std::uint8_t* mask, Index count,
                                     ops::Domain domain) {
  const ops::Domain finite{std::max(domain.low, -largest_value<T>), std::min(domain.high, largest_value<T>),
                           domain.ends_only};
  const auto found = runtime_.allocate<ops::EntrySummary>(1);
  runtime_.run(ops::SurveyEntries<T>{values, mask, count, finite, !sparse(), found.data()});
  return found.to_host()[0];
}

template <class T>
SortedEntries<T> Operand<T>::reorder(const SortedEntries<T>& entries, int mode, Arena& owner) {
  const Index count = entries.coordinates.count;
  auto* coordinates = owner.allocate<std::int32_t>(count * shape_.order);
  T* values = owner.allocate<T>(count);
  Arena temporary(runtime_);
  auto* keys = temporary.allocate<std::uint64_t>(count);
  runtime_.run(ops::KeyEntries{entries.coordinates, mode, keys});
  runtime_.run(ops::SortSegments{keys, count, temporary.upload(std::vector<Index>{0, count}), 1,
                                 temporary.allocate<std::uint64_t>(count)});
  runtime_.run(
      ops::ReorderEntries<T>{entries.coordinates, entries.values, shape_.order, keys, coordinates, values});
  return {{coordinates, 1, count, count}, values};
}

template <class T>
void Operand<T>::cut_into_segments(int mode) {
  const Index rows = shape_.sizes[mode];
  const auto found = runtime_.allocate<Index>(rows + 1);
  runtime_.run(ops::FindRowStarts{sorted_[mode].coordinates, mode, rows, found.data()});
  std::vector<Index> starts = found.to_host();
  std::vector<Index> first_entries;
  for (Index row = 0; row <= rows; ++row) {
    const Index first_segment = std::ssize(first_entries);
    for (Index entry = starts[row]; row < rows && entry < starts[row + 1];
         entry += ops::RowSegments::most_entries)
      first_entries.push_back(entry);
    starts[row] = first_segment;
  }
  first_entries.push_back(sorted_[mode].coordinates.count);
  sorted_[mode].segments = {arena_.upload(first_entries), arena_.upload(starts), starts.back()};
}

template <class T>
const SortedEntries<T>& Operand<T>::sorted(int mode) {
  if (sorted_[mode].segments.first_entries == nullptr) {
    if (mode != 0) sorted_[mode] = reorder(sorted_[0], mode, arena_);
    cut_into_segments(mode);
  }
  return sorted_[mode];
}

template class Operand<float>;
template class Operand<double>;

void check_coordinates(Runtime& runtime, const ops::Coordinates& coordinates, const ops::TensorShape& shape) {
  const auto found = runtime.allocate<ops::Fault>(1);
  runtime.run(ops::CheckCoordinates{coordinates, shape, found.data()});
  const auto [at, index] = found.to_host()[0];
  if (at == ops::Fault::none) return;
  fail(ErrorCode::invalid_data, "entry ", at / shape.order, " has the index ", index, " in mode ",
       at % shape.order, ", which is out of the range 0 to ", shape.sizes[at % shape.order] - 1);
}

Demand demand_of(const AnyTensor& x, double multiplications) {
  constexpr double dense_seconds = 5e-11;
  constexpr double sparse_seconds = 1e-9;
  return std::visit(Overloaded{[&]<class T>(const TensorView<T>& dense) {
                                 double seconds = multiplications * dense_seconds;
                                 for (const Index size : dense.shape) seconds *= static_cast<double>(size);
                                 return Demand{seconds, dense.memory == Memory::device};
                               },
                               [&]<class T>(const SparseTensorView<T>& sparse) {
                                 return Demand{
                                     static_cast<double>(sparse.entries) * multiplications * sparse_seconds,
                                     sparse.memory == Memory::device};
                               }},
                    x);
}

}  // namespace lockstep::cp
