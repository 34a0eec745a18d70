// Compiles plans into the disk cache on all cores, while the caller uses those that are ready.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "autotune/worker.hpp"

namespace autogpu {

class CompileQueue {
 public:
  // `plan(i)` has one alternative and no guard. It is called on other threads, for each i under
  // `count`, in about that order.
  CompileQueue(std::size_t count, std::function<Plan(std::size_t)> plan, DeviceKind device,
               const Target& target, WorkerOptions workers);
  ~CompileQueue();  // abandons those not begun, and those that NVRTC is at

  struct Compiled {
    std::size_t index = 0;
    Trial outcome;  // `timed` if it compiled
  };

  // Waits for another to finish; nothing once all have.
  std::optional<Compiled> next();

 private:
  void serve(const std::stop_token& stop);
  std::optional<std::size_t> take();
  Trial compile(std::size_t index, std::optional<Worker>& worker,
                const std::stop_token& stop) const;

  std::size_t count_;
  std::function<Plan(std::size_t)> plan_;
  DeviceKind device_;
  int compute_capability_;
  WorkerOptions workers_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t begun_ = 0;
  std::size_t delivered_ = 0;
  std::deque<Compiled> ready_;
  std::exception_ptr fault_;           // of the machinery, rather than of a plan
  std::vector<std::jthread> threads_;  // last, so that they end first
};

}  // namespace autogpu
