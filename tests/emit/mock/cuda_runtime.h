// The part of the CUDA runtime that generated code uses, as a mock over the emulator.
#pragma once

#include <cstddef>

#include "runtime/emulator/shim/interface.hpp"

struct CUstream_st;

// The namespace keeps these apart from the real ones.
inline namespace mock {

using cudaStream_t = CUstream_st*;
enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorUnknown = 999
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2 };
enum cudaDeviceAttr { cudaDevAttrMaxSharedMemoryPerBlockOptin = 97 };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };
struct cudaFuncAttributes {};
struct dim3 {
  explicit dim3(unsigned extent = 1) : x(extent) {}
  unsigned x;
};

cudaError_t cudaGetLastError();
const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaMalloc(void** pointer, std::size_t bytes);
cudaError_t cudaFree(void* pointer);
cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaLaunchKernel(const void* kernel, dim3 blocks, dim3 threads, void** arguments,
                             int shared_bytes, cudaStream_t stream);

// At a launch, `entry` is given the kernel and its arguments.
cudaError_t load_kernel(void* kernel, autogpu::emulator::Entry entry);
cudaError_t allow_shared(void* kernel, int bytes);

}  // namespace mock

// The rest is for generated code, which the emulator's shim precedes.
#ifdef AUTOGPU_PLACE

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, Kernel* kernel) {
  const auto entry = [](const autogpu::emulator::Place* here, void** pair) {
    autogpu::emulator::place = here;
    autogpu::emulator::call(reinterpret_cast<Kernel*>(pair[0]), static_cast<void**>(pair[1]));
  };
  return load_kernel(reinterpret_cast<void*>(kernel), entry);
}

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute, int bytes) {
  return allow_shared(reinterpret_cast<void*>(kernel), bytes);
}

#endif
