// How an item's part of each value lies in the registers of its lanes; see device/held.cuh.
#pragma once

#include <string>
#include <vector>

#include "compiler/registers/batch.hpp"

namespace autogpu::registers {

// The last axis within the item gives the columns, and all before it the rows.
struct Layout {
  Layout(const Batch& batch, const Value& value, int item_lanes);  // the item's shape must be fixed

  [[nodiscard]] bool is_scalar() const { return axes.empty(); }
  [[nodiscard]] bool is_split() const { return lanes > 1; }
  [[nodiscard]] int column_axis() const { return axes.empty() ? -1 : axes.back(); }
  [[nodiscard]] int slots() const { return (columns + lanes - 1) / lanes; }  // of a row, in a lane
  [[nodiscard]] int elements() const { return rows * slots(); }              // in a lane
  [[nodiscard]] int words() const;                                           // of 32 bits, likewise
  [[nodiscard]] std::string type() const;

  [[nodiscard]] Size row_of(const Shape& index) const;
  // Sets the coordinates within the item.
  [[nodiscard]] Shape index_at(const Size& row, const Size& column, Shape index) const;

  ElementType element;
  std::vector<int> axes;  // within the item, and longer than 1
  Shape extents;          // of those
  int rows = 1;
  int columns = 1;
  int lanes = 1;  // that share the columns
};

// The index into `extents` of a row-major position.
Shape split_position(Size position, const Shape& extents);

}  // namespace autogpu::registers
