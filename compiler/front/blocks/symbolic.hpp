// Pointwise operators on Integers, which stay formulas in the open sizes.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/front/call.hpp"

namespace autogpu::front {

// Nothing if the operator or an operand cannot be symbolic. `op` is the IR's name for it.
std::optional<Integers> apply_symbolically(Builder& builder, std::string_view op,
                                           const std::vector<Argument>& operands, const Span& span);

}  // namespace autogpu::front
