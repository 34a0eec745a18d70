// How a ProductTile reads its factors; see templates/device/factors.cuh.
#pragma once

#include "codegen/kernel_builder.hpp"

namespace autogpu {

struct Factor {
  Value value;
  Value source;  // of which it is a pointwise function, or the value itself
  Shape batch;   // of the product
  Shape first;   // the tile's batch item, and its first element
  bool has_lines_last = false;
};

// The index into a batch of matrices that belongs to such an index of the product.
Shape index_in_factor(const Value& factor, const Shape& batch, const Shape& index);

// For kernels/factor.inja. Side 0 is the left factor, `a`, which has `height` lines, and side 1 is
// `b`, with `width`. A source that lies in memory is copied asynchronously.
Fields factor_fields(KernelBuilder& kernel, int side, const Factor& factor);

}  // namespace autogpu
