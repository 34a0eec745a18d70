// Finds the array in memory that a chain of views only steps through.
#pragma once

#include "compiler/ir/value.hpp"

namespace autogpu {

// The element at `index` is that of `stored` at the row-major position first + sum(index *
// strides).
struct Strided {
  Value stored;
  Size first;
  Shape strides;  // 0 along an axis of extent 1
};

// Looks under transposes, slices, broadcasts and reshapes that only add or drop axes.
Strided strided_of(const Value& value);

}  // namespace autogpu
