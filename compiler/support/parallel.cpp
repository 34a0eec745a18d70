#include "compiler/support/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace autogpu {

void parallel_for(std::int64_t count, std::int64_t grain,
                  const std::function<void(std::int64_t, std::int64_t)>& body) {
  static const std::int64_t cores = std::thread::hardware_concurrency();
  thread_local bool is_worker = false;

  std::atomic<std::int64_t> next = 0;
  const auto work = [&] {
    for (auto begin = next.fetch_add(grain); begin < count; begin = next.fetch_add(grain)) {
      body(begin, std::min(begin + grain, count));
    }
  };
  const std::int64_t threads = std::min(cores, (count + grain - 1) / grain);
  if (is_worker || threads <= 1) {
    work();
    return;
  }
  std::vector<std::future<void>> workers(threads);
  for (auto& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      is_worker = true;
      work();
    });
  }
  for (auto& worker : workers) worker.get();
}

std::int64_t grain_for(std::int64_t steps) {
  constexpr std::int64_t steps_per_piece = 1 << 16;
  return std::max<std::int64_t>(1, steps_per_piece / steps);
}

}  // namespace autogpu
