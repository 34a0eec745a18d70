#include "runtime/device.hpp"

#include "runtime/cuda/nvrtc.hpp"
#include "runtime/emulator/host_compiler.hpp"

namespace autogpu {

void compile_kernels(DeviceKind kind, const Target& target, const std::vector<Kernel>& kernels) {
  if (kind == DeviceKind::cuda) {
    for (const Kernel& kernel : kernels) cuda::compile(kernel, target.compute_capability);
  } else if (!kernels.empty()) {
    emulator::compile(kernels);
  }
}

std::string compiler_version(DeviceKind kind) {
  return kind == DeviceKind::cuda ? cuda::nvrtc_version() : emulator::host_compiler_version();
}

}  // namespace autogpu
