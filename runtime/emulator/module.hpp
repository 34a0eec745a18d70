// Kernels compiled for the host and loaded into this process.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "codegen/plan.hpp"
#include "runtime/emulator/shim/interface.hpp"

namespace autogpu::emulator {

class Module {
 public:
  explicit Module(const std::vector<Kernel>& kernels);

  [[nodiscard]] Entry entry(std::size_t kernel) const { return entries_[kernel]; }
  // The calling thread's copy of the __shared__ variables of all the kernels.
  [[nodiscard]] std::span<std::byte> static_shared() const;

 private:
  std::unique_ptr<void, int (*)(void*)> library_;
  const Entry* entries_;
  void (*touch_storage_)();
};

}  // namespace autogpu::emulator
