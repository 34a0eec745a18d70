// The matrix product, and the operators that compute it in a particular way.
#pragma once

#include "compiler/ir/value.hpp"

namespace autogpu {

bool is_matmul(const Value& value);

// How many terms each element of the product adds up.
const Size& inner_length(const Value& matmul);

}  // namespace autogpu
