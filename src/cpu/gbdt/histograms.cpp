// Histograms. A scatter of small sums gains nothing from SIMD, so the aim is one scalar add for each update.
#include "ops/gbdt/histograms.hpp"

#include <mutex>
#include <utility>

#include "cpu/gbdt/divide.hpp"
#include "cpu/kernels.hpp"

namespace lockstep::ops::cpu {
namespace {

/// Not a multiple of 512, so that equal bins of different lanes fall in different cache sets.
constexpr int lane_stride = byte_bins + 8;
constexpr int prefetch_distance = 16;
constexpr Index least_job_records = 4096;

/// One thread's bins. Each packs its rows, Hessian and offset gradient into one word, whose sign bit is
/// set by the 1,024th row, before any field can overflow. The bin then spills into wide sums.
class PackedBins {
 public:
  PackedBins(std::span<std::int64_t> memory, Index size) : packed_(memory.data()), size_(size) {
    std::fill_n(packed_, size, 0);
  }
  static Index words_for(Index size) { return size * (1 + 3); }

  static std::int64_t pack(const Record& record) {
    return (std::int64_t{1} << rows_shift) + (std::int64_t{record.hessian} << field_bits) +
           (record.gradient + offset);
  }

  [[nodiscard]] std::int64_t* words() const { return packed_; }

  /// Call where adding has made a word negative.
  [[gnu::noinline, gnu::cold]] void spill(std::int64_t* word) {
    add_wide(word - packed_, unpack(*word));
    *word = 0;
  }

  void add_wide(Index bin, const Sums& sums) {
    if (wide_ == nullptr) {
      wide_ = reinterpret_cast<Sums*>(packed_ + size_);
      std::uninitialized_fill_n(wide_, size_, Sums{});
    }
    wide_[bin] = wide_[bin] + sums;
  }

  /// Writes, or adds, `count` bins from `first` on.
  void move_to(const Histogram out, Index first, Index count, bool add) const {
    const std::int64_t* packed = packed_ + first;
    if (!add && wide_ == nullptr) {
      for (Index i = 0; i < count; ++i) {
        out.bins[i].gradient = unpack(packed[i]).gradient;
        out.bins[i].hessian = unpack(packed[i]).hessian;
      }
      for (Index i = 0; out.counts != nullptr && i < count; ++i)
        out.counts[i] = static_cast<std::uint32_t>(unpack(packed[i]).rows);
      return;
    }
    for (Index i = 0; i < count; ++i) {
      out.store(i, unpack(packed[i]) + (wide_ != nullptr ? wide_[first + i] : Sums{}) +
                       (add ? out.load(i) : Sums{}));
    }
  }

 private:
  static constexpr int field_bits = 26;
  static constexpr int rows_shift = 53;
  static constexpr std::int64_t offset = 1 << rounded_bits;

  static Sums unpack(std::uint64_t word) {
    constexpr std::uint64_t mask = (1 << field_bits) - 1;
    const auto rows = static_cast<std::int64_t>(word >> rows_shift);
    return {static_cast<std::int64_t>(word & mask) - rows * offset,
            static_cast<std::int64_t>(word >> field_bits & mask), rows};
  }

  std::int64_t* packed_;
  Sums* wide_ = nullptr;
  Index size_;
};

inline void add(PackedBins& bins, std::int64_t* word, std::int64_t amount) {
  *word = static_cast<std::int64_t>(static_cast<std::uint64_t>(*word) + amount);
  if (*word < 0) [[unlikely]]
    bins.spill(word);
}

/// Some records of one side, and one group of features: a tile, or after the last tile the listed ones.
struct Job {
  int tree;
  int slot;
  int group;
  std::span<const Record> records;
  int shared;  ///< Indexes the state of a destination that several jobs write; `none` if this one has it
               ///< alone.
};

template <int Lanes>
void add_tile(const Growth& growth, const Job& job, PackedBins& bins) {
  const std::uint8_t* tile = growth.data.tile_row(job.group, 0);
  const Index width = growth.data.tile_width;
  const Record* records = job.records.data();
  const Index count = std::ssize(job.records);
  std::int64_t* words = bins.words();
  for (Index i = 0; i < count; ++i) {
    __builtin_prefetch(tile + records[std::min(i + prefetch_distance, count - 1)].row * width);
    const Record record = records[i];
    const std::uint8_t* row = tile + record.row * width;
    if (record.gradient == escape_code) [[unlikely]] {
      const Sums full = growth.escaped(job.tree, record.row).sums;
      for (int lane = 0; lane < Lanes; ++lane) bins.add_wide(lane * lane_stride + row[lane], full);
      continue;
    }
    const std::int64_t amount = PackedBins::pack(record);
#pragma GCC unroll 32
    for (int lane = 0; lane < Lanes; ++lane) add(bins, words + Index{lane} * lane_stride + row[lane], amount);
  }
}

void add_entries(const Growth& growth, const Job& job, PackedBins& bins) {
  const BinnedRows data = growth.data;
  const Index count = std::ssize(job.records);
  std::int64_t* words = bins.words();
  for (Index i = 0; i < count; ++i) {
    const auto row_ahead = [&](Index distance) { return job.records[std::min(i + distance, count - 1)].row; };
    if (data.spans != nullptr) __builtin_prefetch(data.spans + row_ahead(Index{2} * prefetch_distance));
    __builtin_prefetch(data.entries + data.span(row_ahead(prefetch_distance)).begin);
    const Record record = job.records[i];
    const auto [begin, end] = data.span(record.row);
    if (record.gradient == escape_code) [[unlikely]] {
      const Sums full = growth.escaped(job.tree, record.row).sums;
      for (Index entry = begin; entry < end; ++entry)
        bins.add_wide(data.entries[entry] - data.first_entry_bin, full);
      continue;
    }
    const std::int64_t amount = PackedBins::pack(record);
    for (Index entry = begin; entry < end; ++entry)
      add(bins, words + (data.entries[entry] - data.first_entry_bin), amount);
  }
}

struct SharedDestination {
  std::mutex mutex;
  bool written = false;
};

void build(CpuBackend& backend, const Growth& growth, const Job& job, int thread,
           std::span<SharedDestination> shared) {
  const BinnedRows& data = growth.data;
  const bool listed = job.group == data.tile_count();
  const int first_lane = job.group * data.tile_width;
  const int lanes = std::min(data.tile_width, data.lanes - first_lane);
  const Index quads = divide_up(lanes, 4);
  const Index size = listed ? data.bins - data.first_entry_bin : 4 * quads * lane_stride;
  PackedBins bins(backend.scratch<std::int64_t>(thread, PackedBins::words_for(size)), size);
  static constexpr std::array by_quads{add_tile<4>,  add_tile<8>,  add_tile<12>, add_tile<16>,
                                       add_tile<20>, add_tile<24>, add_tile<28>, add_tile<32>};
  (listed ? add_entries : by_quads.at(quads - 1))(growth, job, bins);

  std::unique_lock<std::mutex> lock;
  bool written = false;
  if (job.shared != none) {
    lock = std::unique_lock(shared[job.shared].mutex);
    written = std::exchange(shared[job.shared].written, true);
  }
  if (listed)
    return bins.move_to(growth.histogram(job.tree, job.slot, data.first_entry_bin), 0, size, written);
  for (int lane = 0; lane < lanes; ++lane) {
    const Feature& feature = data.features[first_lane + lane];
    bins.move_to(growth.histogram(job.tree, job.slot, feature.first_bin), Index{lane} * lane_stride,
                 feature.bins, written);
  }
}

}  // namespace

void execute(CpuBackend& backend, const BuildChildren& op) {
  const Growth& growth = op.growth;
  partition_records(backend, growth);

  std::vector<Job> sides;
  Index all_records = 0;
  for (int index = 0; index < growth.all_tasks(); ++index) {
    const Task& task = growth.tasks[index];
    const int tree = index / growth.task_capacity;
    for (int side = 0; side < 2; ++side) {
      if (!task.builds(side)) continue;
      const auto [begin, end] = task.side_records(side);
      const Record* records = growth.records(tree, task.depth);
      sides.push_back({tree, task.slot_of(side), 0, {records + begin, records + end}, none});
      all_records += end - begin;
    }
  }

  // Only a side too large for one thread's share is cut up. The longest jobs go first.
  const int groups = growth.data.tile_count() + (growth.data.listed() > 0 ? 1 : 0);
  const Index threads = backend.threads().size();
  const Index job_records =
      std::max(least_job_records, all_records * groups / (threads == 1 ? 1 : 3 * threads));
  std::sort(sides.begin(), sides.end(),
            [](const Job& a, const Job& b) { return a.records.size() > b.records.size(); });
  std::vector<Job> jobs;
  int destinations = 0;
  for (const Job& side : sides) {
    const Index records = std::ssize(side.records);
    const Index parts = std::max<Index>(1, divide_up(records, job_records));
    for (int group = 0; group < groups; ++group) {
      const int shared = parts > 1 ? destinations++ : none;
      for (Index part = 0; part < parts; ++part) {
        const Index begin = records * part / parts;
        jobs.push_back({side.tree, side.slot, group,
                        side.records.subspan(begin, records * (part + 1) / parts - begin), shared});
      }
    }
  }
  std::vector<SharedDestination> shared(destinations);
  backend.threads().run(std::ssize(jobs),
                        [&](Index job, int thread) { build(backend, growth, jobs[job], thread, shared); });
}

}  // namespace lockstep::ops::cpu
