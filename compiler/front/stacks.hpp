// Takes apart what `stack` has joined, so that no kernel need ever form it.
#pragma once

#include <cstdint>
#include <optional>

#include "compiler/ir/value.hpp"

namespace autogpu::front {

// x at one position of an axis, and without that axis, if it is one of the parts of a stack.
std::optional<Value> stacked_part(const Value& x, int axis, std::int64_t position);

// The same for any x. It also finds the parts under a little pointwise work, as in `a + ridge`.
Value part_at(const Value& x, int axis, std::int64_t position);

}  // namespace autogpu::front
