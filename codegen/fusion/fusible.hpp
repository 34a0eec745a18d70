// Which operators a fused kernel takes, and up to which sizes.
#pragma once

#include "compiler/ir/value.hpp"

namespace autogpu::fusion {

constexpr int farthest_shift = 4096;
constexpr int longest_run = 128;  // of terms that one float32 sum takes within the error bound

// Whether the size is a known number, and no farther from zero than the limit.
bool is_within(const Size& size, int limit);
bool all_within(const Shape& sizes, int limit);

// The extents of `shape` along the axes that the value slides along or reduces.
Shape along_axes(const Value& value, const Shape& shape);

// Whether the value's own operator can be a stage or an edge.
bool is_fusible(const Value& value);

}  // namespace autogpu::fusion
