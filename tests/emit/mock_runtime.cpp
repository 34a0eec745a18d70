#include "tests/emit/mock_runtime.hpp"

#include <array>
#include <cstring>
#include <utility>

#include "runtime/emulator/scheduler.hpp"

autogpu::testing::MockRuntime& autogpu::testing::mock_runtime() {
  static MockRuntime runtime;
  return runtime;
}

inline namespace mock {
namespace {

using autogpu::emulator::GuardedMemory;

auto& runtime = autogpu::testing::mock_runtime();

template <class Action>
cudaError_t call(const Action& action, cudaError_t refusal = cudaSuccess) {
  if (++runtime.calls == runtime.failing_call) refusal = cudaErrorUnknown;
  if (refusal != cudaSuccess) return runtime.last_error = refusal;
  action();
  return cudaSuccess;
}

cudaError_t invalid_unless(bool valid) { return valid ? cudaSuccess : cudaErrorInvalidValue; }

}  // namespace

cudaError_t cudaGetLastError() { return std::exchange(runtime.last_error, cudaSuccess); }
const char* cudaGetErrorString(cudaError_t) { return "a CUDA error"; }
cudaError_t cudaGetDevice(int* device) {
  return call([&] { *device = 0; });
}
cudaError_t cudaStreamSynchronize(cudaStream_t) {
  return call([] { runtime.busy = false; });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr, int) {
  return call([&] { *value = autogpu::Target{}.shared_bytes; });
}

cudaError_t cudaMalloc(void** pointer, std::size_t bytes) {
  const auto allocate = [&] {
    auto memory = std::make_unique<GuardedMemory>(bytes);
    *pointer = memory->bytes().data();
    runtime.allocations[*pointer] = std::move(memory);
  };
  return call(allocate, bytes > (1 << 30) ? cudaErrorMemoryAllocation : cudaSuccess);
}

cudaError_t cudaFree(void* pointer) {
  return call([] {}, invalid_unless(runtime.allocations.erase(pointer) == 1));
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  const auto copy = [&] {
    std::memcpy(to, from, bytes);
    runtime.busy = kind == cudaMemcpyHostToDevice;
  };
  return call(copy, invalid_unless(
                        runtime.allocations.contains(kind == cudaMemcpyHostToDevice ? to : from)));
}

cudaError_t load_kernel(void* kernel, autogpu::emulator::Entry entry) {
  return call([&] { runtime.loaded.insert({kernel, {entry}}); });
}
cudaError_t allow_shared(void* kernel, int bytes) {
  return call([&] { runtime.loaded.at(kernel).shared_bytes = bytes; });
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             int shared_bytes, cudaStream_t stream) {
  const auto run = [&] {
    static autogpu::emulator::Scheduler scheduler;
    const GuardedMemory shared(shared_bytes);
    std::array<void*, 2> pair{const_cast<void*>(kernel), static_cast<void*>(arguments)};
    const int blocks = static_cast<int>(grid.x);
    const int threads = static_cast<int>(block.x);
    for (int index = 0; index < blocks; ++index) {
      scheduler.run_block(runtime.loaded.at(kernel).entry,
                          {nullptr, blocks, threads, shared_bytes, pair.data()}, index,
                          shared.bytes().data());
    }
    ++runtime.launches;
    runtime.busy = true;
    runtime.last_stream = stream;
  };
  return call(run, invalid_unless(runtime.loaded.contains(kernel) &&
                                  shared_bytes <= runtime.loaded.at(kernel).shared_bytes));
}

}  // namespace mock
