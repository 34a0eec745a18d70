#include "runtime/cpu/workers.hpp"

#include <algorithm>
#include <utility>

namespace autogpu::cpu {

Workers::~Workers() {
  const std::scoped_lock lock(mutex_);
  ending_ = true;
  wanted_.notify_all();
}

void Workers::share(std::int64_t tasks, const Body& body) {
  const auto helpers = static_cast<int>(std::min<std::int64_t>(threads_, tasks)) - 1;
  while (std::ssize(helpers_) < helpers) helpers_.emplace_back([this] { help(); });

  Tasks remaining(tasks);
  std::unique_lock lock(mutex_);
  job_ = [&] { body(remaining); };
  vacancies_ = helpers;
  for (int i = 0; i < helpers; ++i) wanted_.notify_one();
  work(lock);
  vacancies_ = 0;  // a helper that has yet to wake is not waited for
  done_.wait(lock, [&] { return working_ == 0; });
  if (fault_) std::rethrow_exception(std::exchange(fault_, nullptr));
}

void Workers::help() {
  std::unique_lock lock(mutex_);
  while (true) {
    wanted_.wait(lock, [&] { return ending_ || vacancies_ > 0; });
    if (ending_) return;
    --vacancies_;
    work(lock);
    done_.notify_one();
  }
}

void Workers::work(std::unique_lock<std::mutex>& lock) {
  ++working_;
  lock.unlock();
  std::exception_ptr fault;
  try {
    job_();
  } catch (...) {
    fault = std::current_exception();
  }
  lock.lock();
  if (fault) fault_ = fault;
  --working_;
}

}  // namespace autogpu::cpu
