#include "data/reader.hpp"

#include <algorithm>
#include <cstring>

#include "core/text.hpp"
#include "ops/common.hpp"

namespace lockstep {
namespace {

// Enough to fill a GPU; and for a CPU, to stay in its last cache.
constexpr Index gpu_block_bytes = Index{128} << 20;
constexpr Index cpu_block_bytes = Index{8} << 20;

Index element_bytes(ops::Element element) { return element == ops::Element::float64 ? 8 : 4; }

/// out[i][j] = read(i, j), a few rows at a time so that both row- and column-major sources stream.
template <class T, class Read>
void transcribe(std::byte* out, Index rows, Index columns, const Read& read) {
  constexpr Index strip = 64;
  for (Index first = 0; first < rows; first += strip) {
    for (Index j = 0; j < columns; ++j) {
      for (Index i = first; i < std::min(first + strip, rows); ++i) {
        const T value = read(i, j);
        std::memcpy(out + (i * columns + j) * sizeof(T), &value, sizeof(T));
      }
    }
  }
}

double table_value(const Column& column, Index row) {
  if (column.is_numeric()) return column.numbers()[row];
  return column.codes()[row] < 0 ? ops::not_a_number : column.codes()[row];
}

}  // namespace

Reader::Reader(Runtime& runtime, const Source& source)
    : runtime_(runtime), source_(source), arena_(runtime), view_(source.view_) {
  if (source.on_device()) {
    for (const void* memory : std::initializer_list<const void*>{view_.values, view_.offsets, view_.indices})
      runtime.require_readable(memory);
  }
  if (source.sparse()) adopt_sparse();
}

void Reader::adopt_sparse() {
  const Index* last = view_.offsets + view_.count;
  entries_ = source_.on_device() ? runtime_.download(last, 1)[0] : *last;
  if (entries_ < 0 || (entries_ > 0 && (view_.indices == nullptr || view_.values == nullptr))) {
    fail(ErrorCode::invalid_argument, "a CSR matrix's last offset is ", entries_,
         ", but it has no such entries");
  }
  if (runtime_.traits().is_gpu && !source_.on_device()) {
    const auto* values = static_cast<const std::byte*>(view_.values);
    view_.offsets = arena_.keep(runtime_.upload(view_.offsets, view_.count + 1));
    view_.indices = arena_.keep(runtime_.upload(view_.indices, entries_));
    view_.values = arena_.keep(runtime_.upload(values, entries_ * element_bytes(view_.element)));
  }
  const Array<ops::Fault> found = runtime_.allocate<ops::Fault>(1);
  runtime_.run(ops::CheckSparseRows{view_, source_.columns(), entries_, found.data()});
  const auto [row, column] = found.to_host()[0];
  if (row == ops::Fault::none) return;
  if (std::isnan(column)) fail(ErrorCode::invalid_data, "the CSR offsets of row ", row, " are out of order");
  fail(ErrorCode::invalid_data, "row ", row, " of the CSR matrix has column ", column,
       ", but columns must ascend without repeats, from 0 to ", source_.columns() - 1);
}

bool Reader::in_place() const {
  return source_.sparse() || (source_.table_.empty() && runtime_.traits().is_gpu == source_.on_device());
}

Index Reader::row_bytes(Columns columns) const { return std::ssize(columns) * element_bytes(view_.element); }

ops::Rows Reader::pack(void* memory, Index first, Index count, const Index* picks, Columns columns) {
  const Index width = std::ssize(columns);
  const ops::Rows packed{memory, view_.element, count, width, 1};
  if (width == 0) return packed;
  const Index size = element_bytes(view_.element);
  const bool whole_runs = source_.table_.empty() && view_.column_stride == 1 &&
                          std::adjacent_find(columns.begin(), columns.end(),
                                             [](int a, int b) { return b != a + 1; }) == columns.end();

  runtime_.backend().upload(memory, count, width * size, [&](Index begin, Index rows, std::byte* out) {
    const auto row_of = [&](Index i) { return picks != nullptr ? picks[begin + i] : first + begin + i; };
    const auto address = [&](Index i, Index j) {
      return static_cast<const std::byte*>(view_.values) +
             (row_of(i) * view_.row_stride + columns[j] * view_.column_stride) * size;
    };
    const auto copy_as = [&]<class Word>(Word word) {
      transcribe<Word>(out, rows, width, [&](Index i, Index j) {
        std::memcpy(&word, address(i, j), sizeof word);
        return word;
      });
    };
    if (!source_.table_.empty()) {
      transcribe<double>(out, rows, width, [&](Index i, Index j) {
        return table_value(*source_.table_[columns[j]], row_of(i));
      });
    } else if (whole_runs && picks == nullptr && view_.row_stride == width) {
      std::memcpy(out, address(0, 0), rows * width * size);
    } else if (whole_runs) {
      for (Index i = 0; i < rows; ++i) std::memcpy(out + i * width * size, address(i, 0), width * size);
    } else if (size == 8) {
      copy_as(std::uint64_t{});
    } else {
      copy_as(std::uint32_t{});
    }
  });
  return packed;
}

void Reader::for_each_block(Columns columns, const Visit& visit) {
  const Array<std::int32_t> chosen = runtime_.upload(columns.data(), std::ssize(columns));
  if (in_place()) {
    ops::Rows all = view_;
    all.columns = chosen.data();
    return visit(all, 0);
  }
  // Copying whole rows beats picking from them on the host, unless that moves twice as much.
  std::vector<std::int32_t> every;
  if (source_.table_.empty() && view_.column_stride == 1 && 2 * std::ssize(columns) > source_.columns()) {
    for (std::int32_t j = 0; j < source_.columns(); ++j) every.push_back(j);
    columns = every;
  }
  const Index budget =
      std::min(runtime_.traits().is_gpu ? gpu_block_bytes : cpu_block_bytes, runtime_.free_memory() / 4);
  const Index block_rows =
      std::min(view_.count, std::max<Index>(1, budget / std::max<Index>(1, row_bytes(columns))));
  const Array<std::byte> buffer = runtime_.allocate<std::byte>(block_rows * row_bytes(columns));
  for (Index first = 0; first < view_.count; first += block_rows) {
    ops::Rows block = pack(buffer.data(), first, std::min(block_rows, view_.count - first), nullptr, columns);
    if (!every.empty()) block.columns = chosen.data();
    visit(block, first);
  }
}

void Reader::sample(const std::vector<Index>& picks, Columns columns, const Visit& visit) {
  Arena arena(runtime_);
  if (!in_place()) {
    void* buffer = arena.allocate<std::byte>(std::ssize(picks) * row_bytes(columns));
    return visit(pack(buffer, 0, std::ssize(picks), picks.data(), columns), 0);
  }
  ops::Rows picked = view_;
  picked.count = std::ssize(picks);
  picked.picks = arena.upload(picks);
  picked.columns = arena.keep(runtime_.upload(columns.data(), std::ssize(columns)));
  visit(picked, 0);
}

}  // namespace lockstep
