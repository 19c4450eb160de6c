// Sharing a long job between threads. The core library does not link OpenMP.
#pragma once

#include <algorithm>
#include <future>
#include <vector>

#include "lockstep/api.hpp"

namespace lockstep::text {

/// How many threads pay for going through this much text.
inline int parts_for(Index bytes, int threads) {
  constexpr Index least_bytes = Index{1} << 17;  // about a millisecond's work
  return static_cast<int>(std::clamp<Index>(bytes / least_bytes, 1, std::max(threads, 1)));
}

/// Calls work(part, begin, end) for even shares of `count` items. The earliest part's error is the one
/// thrown.
template <class Work>
void in_parts(int parts, Index count, const Work& work) {
  const auto run = [&](int part) { work(part, count * part / parts, count * (part + 1) / parts); };
  std::vector<std::future<void>> others;
  others.reserve(parts - 1);
  for (int part = 1; part < parts; ++part) others.push_back(std::async(run, part));
  run(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace lockstep::text
