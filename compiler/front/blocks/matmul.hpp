// The operator @.
#pragma once

#include "compiler/front/call.hpp"

namespace autogpu::front {

// As NumPy's matmul.
Object multiply_matrices(Builder& builder, const Argument& left, const Argument& right,
                         const Span& span);

}  // namespace autogpu::front
