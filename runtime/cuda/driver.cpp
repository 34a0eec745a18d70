#include "runtime/cuda/driver.hpp"

#include <fmt/format.h>

namespace autogpu::cuda {
namespace {

Error no_gpu(const std::string& reason) {
  return {Fault::device, "no CUDA GPU is available: " + reason,
          "the devices cpu and emulator need no GPU"};
}

std::string describe(const Driver& api, CUresult result) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (api.cuGetErrorName(result, &name) != CUDA_SUCCESS ||
      api.cuGetErrorString(result, &text) != CUDA_SUCCESS) {
    return fmt::format("CUDA error {}", static_cast<int>(result));
  }
  return fmt::format("{} ({})", text, name);
}

Driver open_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) throw no_gpu("the NVIDIA driver (libcuda.so.1) is not installed");

  int version = 0;
  find_symbol<decltype(cuDriverGetVersion)>(library, "cuDriverGetVersion")(&version);
  if (version / 1000 < CUDA_VERSION / 1000) {
    throw no_gpu(fmt::format("the NVIDIA driver supports CUDA {}.{}, but CUDA {} is needed",
                             version / 1000, version % 1000 / 10, CUDA_VERSION / 1000));
  }
  const Driver api{library};
  if (const CUresult result = api.cuInit(0); result != CUDA_SUCCESS) {
    throw no_gpu(describe(api, result));
  }
  return api;
}

}  // namespace

const Driver& driver() {
  static const Driver api = open_driver();
  return api;
}

void check(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  throw Error(Fault::device, fmt::format("cannot {}: {}", action, describe(driver(), result)));
}

int device_count() {
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "count the GPUs");
  return count;
}

CUdevice device_numbered(int ordinal) {
  const int count = device_count();
  if (ordinal < 0 || ordinal >= count) {
    throw Error(Fault::device,
                fmt::format("there is no CUDA GPU {}: this machine has {}, numbered from 0",
                            ordinal, count));
  }
  CUdevice device = 0;
  check(driver().cuDeviceGet(&device, ordinal), "find the GPU");
  return device;
}

Context::Context(std::optional<int> ordinal) {
  check(api_->cuCtxGetCurrent(&handle_), "find the current context");
  if (handle_ != nullptr) {
    check(api_->cuCtxGetDevice(&device_), "find the current context's GPU");
    if (!ordinal || device_numbered(*ordinal) == device_) return;
  }
  device_ = device_numbered(ordinal.value_or(0));
  check(api_->cuDevicePrimaryCtxRetain(&handle_, device_), "open the GPU");
  retained_ = true;
}

Context::~Context() {
  if (retained_) api_->cuDevicePrimaryCtxRelease(device_);
}

Context::Scope::Scope(const Context& context) : api_(context.api_) {
  CUcontext current = nullptr;
  api_->cuCtxGetCurrent(&current);
  if (current != context.handle_) pushed_ = api_->cuCtxPushCurrent(context.handle_) == CUDA_SUCCESS;
}

Context::Scope::~Scope() {
  CUcontext popped = nullptr;
  if (pushed_) api_->cuCtxPopCurrent(&popped);
}

}  // namespace autogpu::cuda
