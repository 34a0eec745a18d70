// What other kernels share with the reduction strategy.
#pragma once

#include <string>

#include "compiler/ir/value.hpp"

namespace autogpu {

// The type in device/reductions.cuh that computes it.
std::string reduction_state(const Value& reduction);

}  // namespace autogpu
