// x[...], with NumPy's meaning at every size.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/front/builder.hpp"

namespace autogpu::front {

// One of the items between the brackets.
struct Index {
  enum class Kind : std::uint8_t { position, slice, list, new_axis, ellipsis };

  Kind kind = Kind::slice;
  std::optional<Size> start;  // or the position
  std::optional<Size> stop;
  Size step = 1;
  Shape list;
  Span span;
};

Object subscript(Builder& builder, const Object& object, std::vector<Index> indices,
                 const Span& span);

}  // namespace autogpu::front
