// Fibers' stacks, each with a guard page, kept for reuse. Boost's own pool has no guard pages.
#pragma once

#include <boost/context/protected_fixedsize_stack.hpp>
#include <vector>

namespace autogpu::emulator {

class StackPool {
  using Stack = boost::context::stack_context;

 public:
  // The stack allocator of a fiber, which must end before the pool.
  struct Lender {
    StackPool* pool;

    [[nodiscard]] Stack allocate() const {
      if (pool->idle_.empty()) return pool->source_.allocate();
      const Stack stack = pool->idle_.back();
      pool->idle_.pop_back();
      return stack;
    }
    void deallocate(Stack& stack) const { pool->idle_.push_back(stack); }
  };

  StackPool() = default;
  StackPool(const StackPool&) = delete;
  StackPool& operator=(const StackPool&) = delete;
  ~StackPool() {
    for (Stack& stack : idle_) source_.deallocate(stack);
  }

  Lender lender() { return {this}; }

 private:
  // The most that CUDA gives a thread.
  boost::context::protected_fixedsize_stack source_{std::size_t{512} * 1024};
  std::vector<Stack> idle_;
};

}  // namespace autogpu::emulator
