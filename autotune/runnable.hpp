// A Catalogue's plan, made ready on a device that runs kernels or on the cpu.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/cpu/cpu.hpp"
#include "runtime/executable.hpp"

namespace autogpu {

// See Executable for what its calls take.
class Runnable {
 public:
  // The device is null for the cpu.
  Runnable(const std::shared_ptr<Device>& device, const Plan& plan, const Bindings& sizes,
           const Tensors& setups) {
    if (device) {
      kernels_.emplace(device, plan, sizes, setups);
    } else {
      loops_.emplace(plan.program, sizes, setups);
    }
  }

  void run(std::span<const void* const> inputs, std::span<void* const> outputs,
           Stream stream = nullptr) {
    kernels_ ? kernels_->run(inputs, outputs, stream) : loops_->run(inputs, outputs);
  }

  [[nodiscard]] std::vector<Tensor> run(const Tensors& inputs) {
    return kernels_ ? kernels_->run(inputs) : loops_->run(inputs);
  }

  [[nodiscard]] std::size_t device_bytes() const { return kernels_ ? kernels_->held_bytes() : 0; }

 private:
  std::optional<Executable> kernels_;
  std::optional<cpu::Executable> loops_;
};

}  // namespace autogpu
