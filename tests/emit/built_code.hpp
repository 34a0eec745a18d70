// Generated code, built into a shared object and loaded.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "codegen/emit/emit.hpp"
#include "runtime/device.hpp"
#include "runtime/process.hpp"
#include "runtime/shared_library.hpp"

namespace autogpu::testing {

// Requires that the command succeeds and prints nothing, so not a warning.
void run_quietly(const Command& command);
std::string host_compiler();

template <int Count>
using Sizes = std::array<std::int64_t, Count>;

class BuiltCode {
 public:
  // For a GPU, nvcc builds it; for the emulator, the host compiler does, against the mock.
  BuiltCode(DeviceKind kind, const GeneratedCode& code, std::string prefix);

  // Calls PREFIX_name, whose parameters must be like these arguments.
  template <class Result = int, class... Arguments>
  Result call(const std::string& name, Arguments... arguments) const {
    return find_symbol<Result(Arguments...)>(library_,
                                             (prefix_ + "_" + name).c_str())(arguments...);
  }
  [[nodiscard]] std::string message(int status) const { return call<const char*>("error", status); }

  [[nodiscard]] Memory upload(const Tensor& array) const;
  [[nodiscard]] Tensor download(const Memory& memory, ElementType type, const Extents& shape) const;

 private:
  std::shared_ptr<Device> device_;
  std::string prefix_;
  void* library_;
};

}  // namespace autogpu::testing
