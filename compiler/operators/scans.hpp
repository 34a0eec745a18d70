// The operators scan and reduce, taken apart.
#pragma once

#include <vector>

#include "compiler/ir/function.hpp"

namespace autogpu {

struct Fold {
  explicit Fold(const Value& result);  // any one of its results

  [[nodiscard]] std::vector<Value> results() const;  // one for each array

  Value node;
  // Pointwise, on scalars. It takes an earlier element of each array, then a later one of each,
  // then an element of each of `fixed`. It captures only constants.
  Function function;
  std::vector<Value> arrays;  // of one shape
  std::vector<Value> fixed;   // scalars, or of that shape with extent 1 along the axis
};

}  // namespace autogpu
