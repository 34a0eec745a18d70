// How the IR's types and numbers are written in CUDA.
#pragma once

#include <cstdint>
#include <string>

#include "compiler/ir/tensor.hpp"

namespace autogpu {

// "unsigned char", "Half", "Complex<float>", ...
std::string device_type(ElementType type);

// An expression of the tensor's device type that gives one element exactly.
std::string device_literal(const Tensor& tensor, std::int64_t index = 0);

}  // namespace autogpu
