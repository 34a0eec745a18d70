// How pointwise operators are written in CUDA.
#pragma once

#include <string>
#include <vector>

#include "codegen/kernel_builder.hpp"

namespace autogpu {

// The expression for `value`, given a variable or a literal for each operand.
std::string spell_pointwise(const Value& value, const std::vector<std::string>& operands,
                            KernelBuilder& kernel);

}  // namespace autogpu
