#include "codegen/fusion/fusible.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "compiler/ir/operator.hpp"
#include "compiler/ir/pipeline_limits.hpp"
#include "compiler/ir/window.hpp"

namespace autogpu::fusion {
namespace {

static_assert(pipeline_limits::side <= longest_run + 1);

constexpr int largest_median = 81;

bool is_fusible_view(const Value& view) {
  if (view.is("pad")) {
    return all_within(view.sizes("before"), farthest_shift);
  }
  if (view.is("slice")) {
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (view.sizes("step")[axis] != 1 && view.shape()[axis] != 1) {
        return false;
      }
    }
    return all_within(view.sizes("start"), farthest_shift);
  }
  if (view.is("reshape")) {
    return without_ones(view.shape()) == without_ones(view.operand(0).shape());
  }
  if (view.is("concat")) {
    return is_within(view.shape()[view.integer("axis")], pipeline_limits::planes);
  }
  return view.is("transpose") || view.is("broadcast");
}

bool is_fusible_window(const Value& value) {
  if (value.is("correlate")) {
    return is_within(product(window_of(value)), pipeline_limits::taps);
  }
  if (value.is("window_median")) {
    return is_within(product(window_of(value)), largest_median) &&
           all_within(value.sizes("before"), largest_median);
  }
  return (value.is("window_sum") || value.is("window_min") || value.is("window_max")) &&
         without_ones(window_of(value)).size() <= 1 &&
         all_within(window_of(value), pipeline_limits::side);
}

}  // namespace

bool is_within(const Size& size, int limit) {
  return size.constant() && std::abs(*size.constant()) <= limit;
}

bool all_within(const Shape& sizes, int limit) {
  return std::ranges::all_of(sizes, [&](const Size& size) { return is_within(size, limit); });
}

Shape along_axes(const Value& value, const Shape& shape) {
  Shape chosen;
  for (const int axis : value.integers("axes")) {
    chosen.push_back(shape[axis]);
  }
  return chosen;
}

bool is_fusible(const Value& value) {
  const bool compares_halves = value.element() == ElementType::f16;
  switch (value.op().kind()) {
    case OperatorKind::pointwise:
      return true;
    case OperatorKind::view:
      return is_fusible_view(value);
    case OperatorKind::sliding:
      return !compares_halves && is_fusible_window(value);
    case OperatorKind::reduction:
      return (value.is("sum") || value.is("prod") || value.is("min") || value.is("max")) &&
             !compares_halves &&
             is_within(product(along_axes(value, value.operand(0).shape())),
                       pipeline_limits::planes);
    default:
      return false;
  }
}

}  // namespace autogpu::fusion
