#include "codegen/registers/layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "codegen/text/spelling.hpp"

namespace autogpu::registers {

Layout::Layout(const Batch& batch, const Value& value, int item_lanes) : element(value.element()) {
  const Shape shape = batch.item_shape(value);
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    axes.push_back(axis);
    extents.push_back(shape[axis]);
    rows *= columns;
    columns = static_cast<int>(shape[axis].evaluate({}));
  }
  // Only the extent decides, so that axes which operators pair are split alike.
  constexpr int longest_whole = 4;
  if (columns > std::max(longest_whole, item_lanes / 2)) lanes = item_lanes;
}

int Layout::words() const { return elements() * std::max(bytes_of(element) / 4, 1); }

std::string Layout::type() const {
  if (is_scalar()) return device_type(element);
  return fmt::format("Held<{}, {}, {}{}>", device_type(element), rows, columns,
                     is_split() ? fmt::format(", {}", lanes) : "");
}

Size Layout::row_of(const Shape& index) const {
  Size row = 0;
  for (int i = 0; i + 1 < axes.size(); ++i) row = row * extents[i] + index[axes[i]];
  return row;
}

Shape Layout::index_at(const Size& row, const Size& column, Shape index) const {
  if (is_scalar()) return index;
  const Shape leading = split_position(row, {extents.begin(), extents.end() - 1});
  for (int i = 0; i < leading.size(); ++i) index[axes[i]] = leading[i];
  index[column_axis()] = column;
  return index;
}

Shape split_position(Size position, const Shape& extents) {
  Shape index(extents.size());
  for (int axis = static_cast<int>(extents.size()) - 1; axis >= 0; --axis) {
    index[axis] = axis == 0 ? position : floor_mod(position, extents[axis]);
    position = floor_div(position, extents[axis]);
  }
  return index;
}

}  // namespace autogpu::registers
