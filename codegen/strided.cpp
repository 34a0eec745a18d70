#include "codegen/strided.hpp"

#include <algorithm>
#include <optional>

#include "codegen/schedule.hpp"

namespace autogpu {
namespace {

// The strides of a view, from those of its operand.
std::optional<Strided> through(const Value& view, Strided under) {
  const Shape& from = view.operand(0).shape();
  const Shape& to = view.shape();
  Shape strides(to.size(), 0);
  if (view.is("transpose")) {
    std::ranges::transform(view.integers("order"), strides.begin(),
                           [&](int axis) { return under.strides[axis]; });
  } else if (view.is("slice")) {
    for (int axis = 0; axis < to.size(); ++axis) {
      under.first = under.first + view.sizes("start")[axis] * under.strides[axis];
      strides[axis] = to[axis] == 1 ? 0 : view.sizes("step")[axis] * under.strides[axis];
    }
  } else if (view.is("broadcast")) {
    for (std::size_t axis = 0, own = to.size() - from.size(); axis < from.size(); ++axis, ++own) {
      const Size is_kept = from[axis] == to[own] ? 1 : less(1, from[axis]);
      strides[own] = is_kept * under.strides[axis];
    }
  } else {
    int next = 0;
    for (int axis = 0; axis < to.size(); ++axis) {
      if (to[axis] == 1) continue;
      while (next < from.size() && from[next] == 1) ++next;
      if (next == from.size() || from[next] != to[axis]) return std::nullopt;
      strides[axis] = under.strides[next++];
    }
  }
  under.strides = strides;
  return under;
}

}  // namespace

Strided strided_of(const Value& value) {
  const bool steps =
      value.is("transpose") || value.is("slice") || value.is("broadcast") || value.is("reshape");
  if (steps && value.operand(0).rank() > 0) {  // a scalar may have no buffer
    if (auto strided = through(value, strided_of(value.operand(0)))) return *strided;
  }
  Shape strides = strides_of(value.shape());
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (value.shape()[axis] == 1) strides[axis] = 0;
  }
  return {storage_of(value), 0, strides};
}

}  // namespace autogpu
