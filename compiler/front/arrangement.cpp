#include "compiler/front/arrangement.hpp"

#include <algorithm>

#include "compiler/ir/build.hpp"

namespace autogpu::front {
namespace {

// The operand's axis for each long axis of the view, if it is of the kind that arranges.
std::optional<Axes> axes_under(const Value& view) {
  if (view.is("transpose")) return view.integers("order");
  if (!view.is("reshape")) return std::nullopt;
  const Axes own = long_axes(view.shape());
  const Axes under = long_axes(view.operand(0).shape());
  if (own.size() != under.size()) return std::nullopt;
  Axes axes(view.rank(), Arrangement::none);
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (view.shape()[own[i]] != view.operand(0).shape()[under[i]]) return std::nullopt;
    axes[own[i]] = under[i];
  }
  return axes;
}

}  // namespace

Arrangement Arrangement::of(const Value& array, int rank) {
  Axes axes(rank, none);
  for (const int axis : long_axes(array.shape())) axes[rank - array.rank() + axis] = axis;
  return {array, axes};
}

Size Arrangement::extent(int axis) const {
  return varies(axis) ? array.shape()[own_axes[axis]] : 1;
}

Arrangement Arrangement::unwrapped() const {
  Arrangement inner = *this;
  while (const std::optional<Axes> axes = axes_under(inner.array)) {
    inner = Arrangement{inner.array.operand(0), *axes}.seen_through(inner.own_axes);
  }
  return inner;
}

Arrangement Arrangement::seen_through(const Axes& outer) const {
  Axes axes = outer;
  for (int& axis : axes) axis = axis == none ? none : own_axes[axis];
  return {array, axes};
}

Value Arrangement::grouped(const std::vector<Axes>& groups) const {
  Axes order;
  Shape shape;
  for (const Axes& group : groups) {
    shape.emplace_back(1);
    for (const int axis : group) {
      if (varies(axis)) order.push_back(own_axes[axis]);
      shape.back() = shape.back() * extent(axis);
    }
  }
  if (std::ranges::is_sorted(order)) return ir::reshape(array, shape);
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (array.shape()[axis] == 1) order.push_back(axis);
  }
  return ir::reshape(ir::transpose(array, order), shape);
}

Value Arrangement::whole() const {
  std::vector<Axes> groups(own_axes.size());
  for (int axis = 0; axis < groups.size(); ++axis) groups[axis] = {axis};
  return grouped(groups);
}

}  // namespace autogpu::front
