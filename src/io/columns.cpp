#include "io/columns.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

namespace lockstep::io {

Table build_table(Index width, const ReadOptions& options, const std::function<TypedColumn(Index)>& make) {
  std::vector<std::packaged_task<TypedColumn(Index)>> tasks;
  tasks.reserve(width);
  for (Index j = 0; j < width; ++j) tasks.emplace_back(std::cref(make));

  std::atomic<Index> next = 0;
  const auto work = [&] {
    for (Index j = next++; j < width; j = next++) tasks[j](j);
  };
  const Index threads = options.threads > 0 ? Index{options.threads} : std::thread::hardware_concurrency();
  {
    std::vector<std::jthread> helpers;
    for (Index t = 1; t < std::min(threads, width); ++t) helpers.emplace_back(work);
    work();
  }

  std::vector<Column> columns;
  for (auto& task : tasks) {
    TypedColumn typed = task.get_future().get();
    if (options.on_note && !typed.note.empty()) options.on_note(typed.note);
    columns.push_back(std::move(typed.column));
  }
  return Table(std::move(columns));
}

}  // namespace lockstep::io
