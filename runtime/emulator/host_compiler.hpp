// Compiles CUDA text for the emulator, with $CXX or else c++.
#pragma once

#include <string>
#include <vector>

#include "codegen/plan.hpp"

namespace autogpu::emulator {

// The symbol of an array that holds an Entry for each kernel, in order.
inline constexpr const char* entries_symbol = "autogpu_entries";

// The bytes of a shared object, through the cache. $AUTOGPU_EMULATOR_FLAGS adds compiler flags.
std::string compile(const std::vector<Kernel>& kernels);

// What stands in for CUDA and for cuda_intrinsics().
std::string shim();

std::string host_compiler_version();

}  // namespace autogpu::emulator
