#include "compiler/ir/walk.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/support/error.hpp"
#include "compiler/support/parallel.hpp"

namespace autogpu {

Extents row_major_strides(const Extents& shape) {
  Extents strides(shape.size(), 1);
  for (auto axis = std::ssize(shape) - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

Extents broadcast_strides(const Extents& operand, const Extents& result) {
  Extents strides = row_major_strides(operand);
  const std::size_t added = result.size() - operand.size();
  for (int axis = 0; axis < operand.size(); ++axis) {
    if (operand[axis] == 1) {
      strides[axis] = 0;
    } else if (operand[axis] != result[added + axis]) {
      throw Error(Fault::data, fmt::format("cannot broadcast {} to {}", operand, result));
    }
  }
  strides.insert(strides.begin(), added, 0);
  return strides;
}

Extents batch_strides(const Extents& array, const std::vector<int>& axes, std::size_t rank) {
  Extents strides = row_major_strides(array);
  for (int axis = 0; axis < array.size(); ++axis) {
    if (array[axis] == 1 || std::ranges::count(axes, axis) > 0) strides[axis] = 0;
  }
  strides.insert(strides.begin(), rank - array.size(), 0);
  return strides;
}

Extents unravel(std::int64_t flat_index, const Extents& shape) {
  Extents index(shape.size());
  for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    index[axis] = flat_index % shape[axis];
    flat_index /= shape[axis];
  }
  return index;
}

Walk::Walk(const Extents& shape, const std::vector<Extents>& strides)
    : count_(element_count(shape)) {
  for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    Axis next{.extent = shape[axis]};
    bool continues = !axes_.empty();
    for (int i = 0; i < strides.size(); ++i) {
      next.stride[i] = strides[i][axis];
      continues = continues && next.stride[i] == axes_.back().stride[i] * axes_.back().extent;
    }
    if (continues) {
      axes_.back().extent *= next.extent;
    } else {
      axes_.push_back(next);
    }
  }
  if (axes_.empty()) axes_.emplace_back();
}

void Walk::in_parallel(std::int64_t steps, const Visitor& visit) const {
  constexpr std::int64_t shortest_piece = 64;
  parallel_for(count_, std::max(grain_for(steps), shortest_piece),
               [&](std::int64_t begin, std::int64_t end) { between(begin, end, visit); });
}

void Walk::between(std::int64_t begin, std::int64_t end, const Visitor& visit) const {
  Run run{.start = begin, .step = axes_[0].stride};
  Extents index(axes_.size());
  const auto move = [&](int axis, std::int64_t distance) {
    index[axis] += distance;
    for (int i = 0; i < run.offset.size(); ++i) run.offset[i] += distance * axes_[axis].stride[i];
  };
  for (int axis = 0; axis < axes_.size() && begin > 0; begin /= axes_[axis++].extent) {
    move(axis, begin % axes_[axis].extent);
  }
  for (; run.start < end; run.start += run.length) {
    run.length = std::min({longest_run, axes_[0].extent - index[0], end - run.start});
    visit(run);
    move(0, run.length);
    for (int axis = 0; axis + 1 < axes_.size() && index[axis] == axes_[axis].extent; ++axis) {
      move(axis, -index[axis]);
      move(axis + 1, 1);
    }
  }
}

}  // namespace autogpu
