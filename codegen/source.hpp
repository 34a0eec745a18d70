// The samples that a fast kernel reads: a stored array, with the conversion and the padding that
// its loads do on the way.
#pragma once

#include <optional>
#include <string>

#include "codegen/text/render.hpp"
#include "compiler/ir/value.hpp"

namespace autogpu {

struct Source {
  Value stored;         // holds the samples in row-major order, though perhaps in another shape
  ElementType element;  // in which they are stored
  Shape shape;          // without the padding
  Shape padded;         // with it
  Shape before;
  std::string border;         // an enumerator of the device library's Border
  std::optional<Value> fill;  // a constant, for the border "constant"

  [[nodiscard]] bool pads(int axis) const { return shape[axis] != padded[axis]; }

  // Sample, Number, border, padded and fill, for a kernel that computes in `number`.
  [[nodiscard]] Fields fields(ElementType number) const;
};

// Folds in as much of `samples` as loads can do.
Source source_of(const Value& samples);
// The same for a kernel that cannot do the padding, which is then stored.
Source source_without_padding(const Value& samples);

// The one or the other: tiles can fold padding in only along their own axes.
Source source_of_tiles(const Value& samples, const std::vector<int>& axes);

// Kernels step through arrays by 32-bit numbers of bytes, so that an address takes one instruction.
Shape byte_strides(const Shape& array, ElementType element);
// Whether those of an axis and of all after it are small enough.
Size strides_fit(const Shape& array, ElementType element, int axis);

// The distance in elements from the start of an array to the item that `index` selects. `index` has
// a coordinate for each of the leading axes of `result`, with which the array is broadcast.
Size item_offset(const Shape& array, const Shape& index, const Shape& result);

}  // namespace autogpu
