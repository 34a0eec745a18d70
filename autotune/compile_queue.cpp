#include "autotune/compile_queue.hpp"

#include <algorithm>
#include <utility>

namespace autogpu {
namespace {

// The emulator's compiler is a process of its own, which would be left running among its files.
Trial ask_until(const std::stop_token& stop, Worker& worker, const CompileRequest& request) {
  const std::stop_callback abandon(stop, [&] {
    if (request.device == DeviceKind::cuda) worker.hang_up();
  });
  return worker.ask(request);
}

}  // namespace

CompileQueue::CompileQueue(std::size_t count, std::function<Plan(std::size_t)> plan,
                           DeviceKind device, const Target& target, WorkerOptions workers)
    : count_(count),
      plan_(std::move(plan)),
      device_(device),
      compute_capability_(target.compute_capability),
      workers_(std::move(workers)) {
  const std::size_t cores = std::max(1U, std::thread::hardware_concurrency());
  while (threads_.size() < std::min(count, cores))
    threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
}

CompileQueue::~CompileQueue() {
  const std::scoped_lock lock(mutex_);
  begun_ = count_;
}

std::optional<CompileQueue::Compiled> CompileQueue::next() {
  std::unique_lock lock(mutex_);
  if (delivered_ == count_) return std::nullopt;
  changed_.wait(lock, [&] { return fault_ || !ready_.empty(); });
  if (fault_) std::rethrow_exception(fault_);
  Compiled compiled = std::move(ready_.front());
  ready_.pop_front();
  ++delivered_;
  return compiled;
}

std::optional<std::size_t> CompileQueue::take() {
  const std::scoped_lock lock(mutex_);
  return begun_ < count_ ? std::optional(begun_++) : std::nullopt;
}

void CompileQueue::serve(const std::stop_token& stop) {
  try {
    std::optional<Worker> worker;
    while (const std::optional<std::size_t> index = take()) {
      Trial outcome = compile(*index, worker, stop);
      const std::scoped_lock lock(mutex_);
      ready_.push_back({*index, std::move(outcome)});
      changed_.notify_one();
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    fault_ = std::current_exception();
    changed_.notify_one();
  }
}

Trial CompileQueue::compile(std::size_t index, std::optional<Worker>& worker,
                            const std::stop_token& stop) const {
  if (!worker) worker.emplace(workers_).lower_priority();
  CompileRequest request{device_, compute_capability_};
  try {
    request.kernels = plan_(index).kernels;
  } catch (const Error& error) {
    return {.status = Status::failed, .detail = error.what()};
  }
  Trial outcome = ask_until(stop, *worker, request);
  if (!outcome.timed()) worker.reset();
  return outcome;
}

}  // namespace autogpu
