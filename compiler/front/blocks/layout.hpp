// How a kernel's axes pair with the data's, for all blocks that slide one over the other.
#pragma once

#include <vector>

#include "compiler/ir/value.hpp"

namespace autogpu::front {

// k with the result's rank: its last axes where `axes` are, and its others on the last of the rest.
Value laid_out(const Value& k, const std::vector<int>& axes, int rank);

// With new leading axes.
Value with_rank(const Value& x, int rank);

Shape without(const Shape& shape, const std::vector<int>& axes);

}  // namespace autogpu::front
