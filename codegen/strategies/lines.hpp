// An array as lines along one of its axes, which are numbered in row-major order.
#pragma once

#include <utility>

#include "compiler/ir/size.hpp"

namespace autogpu {

struct Lines {
  Lines(Shape own_shape, int own_axis) : shape(std::move(own_shape)), axis(own_axis) {}

  [[nodiscard]] const Size& length() const { return shape[axis]; }
  [[nodiscard]] Size count() const { return product(slice()); }
  // How many lines lie side by side in memory.
  [[nodiscard]] Size inner() const { return product({shape.begin() + axis + 1, shape.end()}); }

  // The shape, with extent 1 along the axis.
  [[nodiscard]] Shape slice() const {
    Shape extents = shape;
    extents[axis] = 1;
    return extents;
  }

  [[nodiscard]] Size position(const Size& line, const Size& time) const {
    if (count() == 1 || length() == 1) return count() == 1 ? time : line;
    if (count() == inner()) return time * inner() + line;
    return (floor_div(line, inner()) * length() + time) * inner() + floor_mod(line, inner());
  }

  [[nodiscard]] Shape index(Size line, const Size& time) const {
    const Shape others = slice();
    Shape found(shape.size());
    for (auto i = std::ssize(shape) - 1; i >= 0; --i) {
      const bool is_outermost = product({others.begin(), others.begin() + i}) == 1;
      found[i] = is_outermost && others[i] != 1 ? line : floor_mod(line, others[i]);
      line = floor_div(line, others[i]);
    }
    found[axis] = time;
    return found;
  }

  Shape shape;
  int axis;
};

}  // namespace autogpu
