#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace tosac {

// Calls `work` with each index below `count`, on this thread and on one for each further core.
template <typename Work>
void parallel_for(size_t count, const Work& work) {
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    for (size_t i = next++; i < count; i = next++) work(i);
  };
  // With the default policy, a worker that gets no thread runs in get() and finds nothing left.
  std::vector<std::future<void>> workers;
  const size_t threads = std::min<size_t>(count, std::thread::hardware_concurrency());
  while (workers.size() + 1 < threads) workers.push_back(std::async(take_turns));
  take_turns();
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace tosac
