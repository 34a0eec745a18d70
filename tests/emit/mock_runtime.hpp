// The accounts that the mock of the CUDA runtime keeps.
#pragma once

#include <map>
#include <memory>

#include "runtime/emulator/guarded_memory.hpp"
#include "tests/emit/mock/cuda_runtime.h"

namespace autogpu::testing {

struct LoadedKernel {
  emulator::Entry entry = nullptr;
  int shared_bytes = 48 * 1024;  // the most that a launch may ask for
};

struct MockRuntime {
  std::map<const void*, std::unique_ptr<emulator::GuardedMemory>> allocations;
  std::map<const void*, LoadedKernel> loaded;
  int calls = 0;
  int failing_call = 0;  // counted from 1
  int launches = 0;
  bool busy = false;  // with work that nobody has waited for
  cudaStream_t last_stream = nullptr;
  cudaError_t last_error = cudaSuccess;
};

MockRuntime& mock_runtime();

}  // namespace autogpu::testing
