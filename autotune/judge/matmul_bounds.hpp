// The error of a matrix product.
#pragma once

#include "autotune/judge/bound_terms.hpp"

namespace autogpu::bounds {

std::optional<Value> matmul_error(const Value& matmul, const Bounded& a, const Bounded& b,
                                  const Bindings& sizes);

}  // namespace autogpu::bounds
