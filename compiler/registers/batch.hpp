// Finds the batch of independent items in the values of a kernel.
//
// Axes that an operator pairs element by element are of one class. A class is *mixed* if some
// operator combines or moves elements along it. The others count items.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "compiler/registers/scope.hpp"

namespace autogpu::registers {

struct Batch {
  static constexpr int within_item = -1;

  Shape extents;
  // For each axis of each value, its place among those. An axis of extent 1 lies within the item.
  std::map<Value, std::vector<int>> places;

  [[nodiscard]] Shape item_shape(const Value& value) const;  // with 1 along the batch
  // Whether no two items share the value's elements.
  [[nodiscard]] bool spans(const Value& value) const;
};

struct Items {
  Scope kernel;
  Batch batch;

  // The distinct extents within an item.
  [[nodiscard]] Shape inner_extents() const;
};

// Those of an iterate or a solve, if they are small once `sizes` are compiled in.
std::optional<Items> find_small_items(const Value& root, const Bindings& sizes = {});

}  // namespace autogpu::registers
