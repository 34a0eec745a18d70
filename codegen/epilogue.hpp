// The stores of a group that takes an epilogue: the pointwise work which the schedule has put
// between the group's root and memory.
#pragma once

#include <string>
#include <vector>

#include "codegen/kernel_builder.hpp"

namespace autogpu {

// Statements that take `element`, an expression of the root's type, through the epilogue if there
// is one, and store it in the parameter `result`, which they add. They need a scope of their own.
// `position` is row-major, in terms of index variables.
std::vector<std::string> store_statements(KernelBuilder& kernel, const std::string& element,
                                          const Size& position);

// The same for an index into the root, which spares divisions where an operand is broadcast.
std::vector<std::string> store_statements(KernelBuilder& kernel, const std::string& element,
                                          const Shape& index);

}  // namespace autogpu
