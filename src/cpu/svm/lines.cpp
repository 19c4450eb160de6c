#include "cpu/svm/lines.hpp"

#include "cpu/svm/panel.hpp"

namespace lockstep::ops::cpu {
namespace {

/// A panel's share of the second cache.
constexpr Index panel_bytes = 256 << 10;
/// Where every line is known, a job only reads them, in long runs.
constexpr int most_job_rows = 2048;

/// totals += weight * values, for four lines at once but in their order.
template <class T>
class LineAdder {
 public:
  explicit LineAdder(int rows) : rows_(rows) { std::fill_n(totals_, rows, 0); }

  /// The values must last until the next flush.
  void add(double weight, const T* values) {
    weights_[count_] = weight;
    lines_[count_++] = values;
    if (count_ == 4) flush();
  }
  void flush() {
    if (count_ == 4) add_lines<4>(0);
    for (int j = 0; j < count_ % 4; ++j) add_lines<1>(j);
    count_ = 0;
  }
  [[nodiscard]] double total(int row) const { return totals_[row]; }

 private:
  template <int Count>
  void add_lines(int first) {
    double weights[Count];
    const T* lines[Count];
    std::copy_n(weights_ + first, Count, weights);
    std::copy_n(lines_ + first, Count, lines);
    double* __restrict totals = totals_;
    for (int i = 0, rows = rows_; i < rows; ++i) {
      double total = totals[i];
      LOCKSTEP_UNROLL
      for (int j = 0; j < Count; ++j) total += weights[j] * lines[j][i];
      totals[i] = total;
    }
  }

  alignas(64) double totals_[most_job_rows];
  double weights_[4];
  const T* lines_[4];
  int rows_;
  int count_ = 0;
};

struct RowsJob {
  int task;
  Index first;
  int rows;
  bool computes;
};

template <class T>
void run_job(const RowsJob& job, const KernelTask& task, std::span<const KernelLine<T>> lines,
             const KernelPanel<T>& panel) {
  constexpr int height = KernelPanel<T>::height;
  HWY_ALIGN typename KernelPanel<T>::Lines fresh;
  LineAdder<T> adder(job.rows);
  while (!lines.empty()) {
    Index points[height];
    int unknown = 0;
    std::size_t taken = 0;
    for (; taken < lines.size() && unknown < height; ++taken) {
      if (!lines[taken].known) points[unknown++] = lines[taken].point;
    }
    if (unknown > 0) {
      std::fill(points + unknown, points + height, points[0]);
      panel.evaluate(points, unknown, fresh);
    }
    int next = 0;
    for (const KernelLine<T>& line : lines.first(taken)) {
      const T* values = line.known ? line.values + job.first : fresh[next++];
      if (!line.known && line.values != nullptr) std::copy_n(values, job.rows, line.values + job.first);
      if (task.sums != nullptr) adder.add(line.weight, values);
    }
    adder.flush();
    lines = lines.subspan(taken);
  }
  for (int i = 0; task.sums != nullptr && i < job.rows; ++i)
    task.sums[task.item(job.first + i)] += adder.total(i);
}

}  // namespace

template <class T>
KernelLines<T> lines_of(const KernelValues<T>& op) {
  KernelLines<T> lines(op.task_count);
  for (int index = 0; index < op.task_count; ++index) {
    const KernelTask& task = op.tasks[index];
    lines[index].resize(task.columns);
    for (int j = 0; j < task.columns; ++j) {
      lines[index][j] = op.blocks != nullptr
                            ? KernelLine<T>{task.column_point(j), 0, op.block_line(index, j), false}
                            : KernelLine<T>{task.column_point(j), task.weights[j], nullptr, false};
    }
  }
  return lines;
}

template <class T>
void evaluate(CpuBackend& backend, const KernelValues<T>& op, const KernelLines<T>& lines) {
  constexpr Index strip = KernelPanel<T>::strip;
  const int threads = backend.threads().size();
  const Index panel_rows = clamped<Index>(panel_bytes / (op.left.width * Index{sizeof(T)}) / strip * strip,
                                          2 * strip, KernelPanel<T>::most_rows);
  Index rows = 0;
  for (int task = 0; task < op.task_count; ++task) rows += op.tasks[task].rows;
  // No row's result depends on its job.
  const Index share = threads > 1 ? divide_up(rows, 4 * strip * threads) * 2 * strip : rows + strip;
  std::vector<RowsJob> jobs;
  for (int task = 0; task < op.task_count; ++task) {
    const bool computes = !std::ranges::all_of(lines[task], &KernelLine<T>::known);
    const Index step = std::min(share, computes ? panel_rows : most_job_rows);
    const Index count = computes || op.blocks == nullptr ? op.tasks[task].rows : 0;
    for (Index first = 0; first < count; first += step)
      jobs.push_back({task, first, static_cast<int>(std::min(step, count - first)), computes});
  }
  std::vector<KernelPanel<T>> panels(threads);
  backend.threads().run(std::ssize(jobs), [&](Index index, int thread) {
    const RowsJob& job = jobs[index];
    const KernelTask& task = op.tasks[job.task];
    if (job.computes)
      panels[thread].load(op, task, job.first, job.rows,
                          backend.scratch<T>(thread, KernelPanel<T>::size(op, panel_rows)).data());
    run_job<T>(job, task, lines[job.task], panels[thread]);
  });
}

template <class T>
void execute(CpuBackend& backend, const KernelValues<T>& op) {
  evaluate(backend, op, lines_of(op));
}

template KernelLines<float> lines_of(const KernelValues<float>&);
template KernelLines<double> lines_of(const KernelValues<double>&);
template void evaluate(CpuBackend&, const KernelValues<float>&, const KernelLines<float>&);
template void evaluate(CpuBackend&, const KernelValues<double>&, const KernelLines<double>&);
template void execute(CpuBackend&, const KernelValues<float>&);
template void execute(CpuBackend&, const KernelValues<double>&);

}  // namespace lockstep::ops::cpu
