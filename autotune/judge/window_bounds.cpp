// The error bounds of the window operators.
#include "autotune/judge/bound_terms.hpp"
#include "compiler/ir/window.hpp"

namespace autogpu::bounds {
namespace {

Value in_windows(std::string_view name, const Value& x, const Value& sliding) {
  return ir::make(name, {x}, {{"axes", sliding.sizes("axes")}, {"size", window_of(sliding)}});
}

// A partial sum may overflow wherever the magnitudes' sum does.
Value rounded_sum_error(const Value& sum, const Bounded& x) {
  const Format format = format_of(sum.element());
  const Value scale = in_windows("window_sum", finite_part(magnitude(x.value)), sum);
  const Value own = where(op("less", {number(format.largest), scale}), unbounded(),
                          number(format.sum_tolerance) * scale);
  return x.bound ? own + in_windows("window_sum", error_of_each(x), sum) : own;
}

}  // namespace

Value window_maximum(const Value& x, const Value& sliding) {
  return in_windows("window_max", x, sliding);
}

std::optional<Value> window_error(const Value& value, const Bounded& x) {
  if (value.is("window_sum") && is_float(value.element())) return rounded_sum_error(value, x);
  if (!x.bound) return std::nullopt;
  // A sample of any rank moves by no more than the sample that moves most.
  return in_windows(value.is("window_sum") ? "window_sum" : "window_max", error_of_each(x), value);
}

}  // namespace autogpu::bounds
