// Writes the statements of a fused kernel's phases.
#pragma once

#include <string>
#include <vector>

#include "codegen/fusion/declarations.hpp"

namespace autogpu::fusion {

// They compute the phase's stages on one patch, whose Position is the variable `at`. In a marching
// strip that is within the step, whose first row is the variable `y`.
std::vector<std::string> phase_statements(const Layout& layout, int phase, const std::string& at,
                                          Declarations& declarations, KernelBuilder& kernel);

}  // namespace autogpu::fusion
