// Walks the elements of a shape, and the matching elements of up to three strided arrays.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "compiler/ir/tensor.hpp"

namespace autogpu {

Extents row_major_strides(const Extents& shape);
// The strides with which an operand is read along the axes of a result that it is broadcast to.
// Throws a data Error if it cannot be.
Extents broadcast_strides(const Extents& operand, const Extents& result);
// The same for a result of that rank, but with none along `axes`, which are the array's own.
Extents batch_strides(const Extents& array, const std::vector<int>& axes, std::size_t rank);
Extents unravel(std::int64_t flat_index, const Extents& shape);

// Neighbours in the shape, which lie evenly spaced in each of the arrays.
struct Run {
  std::int64_t start = 0;  // the flat index in the shape
  std::int64_t length = 0;
  std::array<std::int64_t, 3> offset{};
  std::array<std::int64_t, 3> step{};
};

class Walk {
 public:
  using Visitor = std::function<void(const Run&)>;
  static constexpr std::int64_t longest_run = 1024;

  Walk(const Extents& shape, const std::vector<Extents>& strides);

  [[nodiscard]] std::int64_t count() const { return count_; }

  // In row-major order.
  void in_order(const Visitor& visit) const { between(0, count_, visit); }
  // On all cores. An element takes about `steps` arithmetic operations.
  void in_parallel(std::int64_t steps, const Visitor& visit) const;
  // Only those with flat indices from `begin` up to `end`.
  void between(std::int64_t begin, std::int64_t end, const Visitor& visit) const;

 private:
  struct Axis {
    std::int64_t extent = 1;
    std::array<std::int64_t, 3> stride{};
  };

  std::vector<Axis> axes_;  // the fastest first; those that continue each other are merged
  std::int64_t count_;
};

}  // namespace autogpu
