#include "runtime/emulator/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace autogpu::emulator {
namespace {

using boost::context::fiber;

constexpr unsigned warp_size = 32;

// Visits 0, ..., count - 1. Which of any two comes first depends on one bit of `shuffle`.
template <class Visit>
void visit_shuffled(unsigned count, unsigned shuffle, const Visit& visit) {
  const unsigned range = std::bit_ceil(count);
  for (unsigned step = 0; step < range; ++step) {
    const unsigned index = (step ^ shuffle) & (range - 1);
    if (index < count) visit(index);
  }
}

}  // namespace

void Scheduler::run_block(Entry entry, const KernelCall& call, int block, void* dynamic_shared) {
  entry_ = entry;
  arguments_ = call.arguments;
  place_ = {.block = {static_cast<unsigned>(block)},
            .threads = {static_cast<unsigned>(call.threads)},
            .blocks = {static_cast<unsigned>(call.blocks)},
            .dynamic_shared = dynamic_shared,
            .scheduler = this,
            .wait_for_block = wait_for_block,
            .wait_for_warp = wait_for_warp};
  threads_.clear();
  threads_.resize(call.threads);
  random_.seed(block + 1);
  votes_ = false;

  const unsigned warps = (call.threads + warp_size - 1) / warp_size;
  for (bool live = true; live; live = release_block()) {
    visit_shuffled(warps, random_(), [this](unsigned warp) { run_warp(warp); });
  }
}

void Scheduler::run_warp(unsigned warp) {
  const unsigned first = warp * warp_size;
  const std::span lanes =
      std::span(threads_).subspan(first, std::min<std::size_t>(warp_size, threads_.size() - first));
  const auto any_is = [&](State state) {
    return std::ranges::any_of(lanes, [&](const Thread& lane) { return lane.state == state; });
  };
  while (true) {
    visit_shuffled(lanes.size(), random_(), [&](unsigned lane) {
      if (lanes[lane].state != State::ended) resume(first + lane);
    });
    if (!any_is(State::at_warp_barrier) || any_is(State::at_block_barrier)) return;
  }
}

void Scheduler::resume(unsigned index) {
  Thread& thread = threads_[index];
  place_.thread.x = index;
  if (!thread.fiber) thread.fiber = start_fiber();
  thread.fiber = std::move(thread.fiber).resume();
}

fiber Scheduler::start_fiber() {
  return {std::allocator_arg, stacks_.lender(), [this](fiber&& host) {
            host_ = std::move(host);
            entry_(&place_, arguments_);
            threads_[place_.thread.x].state = State::ended;
            return std::move(host_);
          }};
}

void Scheduler::wait(State barrier, int line) {
  Thread& thread = threads_[place_.thread.x];
  thread.state = barrier;
  thread.line = line;
  host_ = std::move(host_).resume();
}

// Every thread has now ended or is waiting. Tells whether any waits.
bool Scheduler::release_block() {
  const auto waits = [](const Thread& thread) { return thread.state != State::ended; };
  const auto first = std::ranges::find_if(threads_, waits);
  const auto astray = std::find_if(first, threads_.end(), [&](const Thread& thread) {
    return waits(thread) && (thread.state != first->state || thread.line != first->line);
  });
  if (astray != threads_.end()) {
    const std::string message = fmt::format(
        "in block {}, thread {} waits at the barrier on line {} and thread {} at the one on line "
        "{}",
        place_.block.x, first - threads_.begin(), first->line, astray - threads_.begin(),
        astray->line);
    threads_.clear();  // unwinds their stacks while the kernel is still loaded
    throw Error(Fault::internal, message);
  }
  verdict_ = std::exchange(votes_, false);
  return first != threads_.end();
}

bool Scheduler::wait_for_block(void* scheduler, int line, bool vote) {
  auto& self = *static_cast<Scheduler*>(scheduler);
  self.votes_ |= vote;
  self.wait(State::at_block_barrier, line);
  return self.verdict_;
}

void Scheduler::wait_for_warp(void* scheduler, int line) {
  static_cast<Scheduler*>(scheduler)->wait(State::at_warp_barrier, line);
}

}  // namespace autogpu::emulator
