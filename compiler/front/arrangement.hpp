// Follows axes through the views that only reorder them, or add and drop some of extent 1.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/value.hpp"

namespace autogpu::front {

using Axes = std::vector<int>;

// An array, seen along other axes.
struct Arrangement {
  static constexpr int none = -1;

  // Along its own axes, after as many new ones as make up `rank`.
  static Arrangement of(const Value& array, int rank);

  [[nodiscard]] Size extent(int axis) const;
  [[nodiscard]] bool varies(int axis) const { return own_axes[axis] != none; }

  // The same, in terms of the first array under this one that is no such view.
  [[nodiscard]] Arrangement unwrapped() const;
  // This one, as `outer` sees an array that has its axes.
  [[nodiscard]] Arrangement seen_through(const Axes& outer) const;
  // The array with an axis for each group of axes. Together they hold all along which it varies.
  [[nodiscard]] Value grouped(const std::vector<Axes>& groups) const;
  [[nodiscard]] Value whole() const;  // the array as it is seen

  Value array;
  Axes own_axes;  // of the array, for each axis; none for one of extent 1
};

}  // namespace autogpu::front
