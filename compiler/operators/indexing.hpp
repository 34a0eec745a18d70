// The operators whose indices are data: sample(x, fill, c0, ...) and scatter_add(base, values, i0,
// ...). Each index stands for one of the `axes` of the first operand; its other axes are a batch.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/ir/evaluation.hpp"
#include "compiler/ir/mesh.hpp"

namespace autogpu {

inline constexpr int first_index = 2;  // among the operands

inline std::span<const Value> indices_of(const Value& indexing) {
  return std::span(indexing.operands()).subspan(first_index);
}

// Whether index `i` weighs several samples. If not it is whole: it names the nearest one.
inline bool interpolates(const Value& indexing, int i) {
  return indexing.is("sample") && indexing.integer("order") > 0 &&
         is_real_float(indices_of(indexing)[i].element());
}

// The shape of the first operand, with 1 along the axes that are indexed.
Shape batch_of(const Value& indexing);

// The shape to which the batch, the values and the indices of a scatter_add broadcast.
Shape terms_of(const Value& scatter);

// A part of a sample needs only a box of x, which depends on the coordinates. This narrows `box`
// to it along the indexed axes. The evaluation's first operand is not read.
Box reach_of_sample(const Evaluation& part, Box box);
// Computes the part from that box, whose first element has the index `origin`.
Tensor sample_from(const Evaluation& part, const Extents& origin);

}  // namespace autogpu
