// Writes the kernel that holds its items in registers: its loads, its loops and its stores.
#pragma once

#include "codegen/lowering.hpp"
#include "compiler/registers/batch.hpp"

namespace autogpu::registers {

struct Settings {
  int lanes = 1;         // of an item
  int threads = 0;       // of a block
  int unroll = 1;        // rounds of an innermost loop
  bool settles = false;  // whether loops that may reach a fixed point end there
};

// Whether a state may keep its value for good, and nothing else tells the rounds apart.
bool may_settle(const Loop& loop);

void launch_kernel(Lowering& lowering, const Scope& kernel, const Batch& batch,
                   const Settings& settings);

}  // namespace autogpu::registers
