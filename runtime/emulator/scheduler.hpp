// Runs the threads of a block as fibers on one host thread.
#pragma once

#include <boost/context/fiber.hpp>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "runtime/device.hpp"
#include "runtime/emulator/shim/interface.hpp"
#include "runtime/emulator/stack_pool.hpp"

namespace autogpu::emulator {

// A thread runs until it ends or meets a barrier, and a warp until all of it is past its own
// barriers. The order of warps and of their lanes changes with each block and barrier, the same way
// in every run, so that a missing barrier gives wrong results.
class Scheduler {
 public:
  Scheduler() = default;
  Scheduler(const Scheduler&) = delete;  // its fibers point to it
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler() = default;

  // Throws an internal Error if the threads that have not ended wait at different barriers.
  void run_block(Entry entry, const KernelCall& call, int block, void* dynamic_shared);

 private:
  enum class State : std::uint8_t { unstarted, at_warp_barrier, at_block_barrier, ended };
  struct Thread {
    State state = State::unstarted;
    int line = 0;                 // of the barrier at which it waits
    boost::context::fiber fiber;  // empty unless it has started and not ended
  };

  void run_warp(unsigned warp);
  void resume(unsigned index);
  boost::context::fiber start_fiber();
  void wait(State barrier, int line);
  bool release_block();

  static bool wait_for_block(void* scheduler, int line, bool vote);
  static void wait_for_warp(void* scheduler, int line);

  Entry entry_ = nullptr;
  void** arguments_ = nullptr;
  Place place_{};
  // Only stacks are kept between blocks. A fiber holds addresses of its host thread's storage, and
  // the next block may run on another.
  StackPool stacks_;
  std::vector<Thread> threads_;
  boost::context::fiber host_;  // to which the running thread returns
  std::minstd_rand random_;
  bool votes_ = false;    // at the barrier that is filling
  bool verdict_ = false;  // of the barrier that was last released
};

}  // namespace autogpu::emulator
