#include "autotune/judge/matmul_bounds.hpp"

#include "compiler/operators/matmul.hpp"

namespace autogpu::bounds {
namespace {

// The most that a finite element's magnitude can be. One that is not zero counts as at least
// `faintest`.
Value most_of(const Bounded& x, double faintest) {
  const Value own = finite_part(magnitude(x.value));
  const Value most = x.bound ? own + finite_part(*x.bound) : own;
  return where(op("equal", {most, number(0)}), most, op("maximum", {most, number(faintest)}));
}

// Infinite for each row or column in which an element may be anything, else zero.
Value open_lines(const Bounded& x, int inner_axis) {
  const Value open = where(op("equal", {error_of_each(x), unbounded()}), unbounded(), number(0));
  return ir::make("max", {open}, {{"axes", Shape{inner_axis}}});
}

}  // namespace

std::optional<Value> matmul_error(const Value& matmul, const Bounded& a, const Bounded& b,
                                  const Bindings& sizes) {
  const bool rounds = is_float(matmul.element());
  if (!rounds && !a.bound && !b.bound) return std::nullopt;
  // Under this, the low part of a split float32 underflows.
  const double faintest = matmul.element() == ElementType::f32 ? 0x1p-110 : 0;
  const Value most_a = most_of(a, faintest);
  const Value most_b = most_of(b, faintest);
  Value error = number(0);
  if (rounds) {
    const Format format = format_of(matmul.element());
    const auto length = static_cast<double>(inner_length(matmul).evaluate(sizes));
    const Value scale = op("matmul", {most_a, most_b});
    error = where(op("less", {number(format.largest), scale}), unbounded(),
                  number(format.sum_tolerance) * scale + number(length * format.smallest));
  }
  const int last = matmul.rank() - 1;
  if (a.bound) {
    error = error + op("matmul", {finite_part(error_of_each(a)), most_b}) + open_lines(a, last);
  }
  if (b.bound) {
    error = error + op("matmul", {most_a, finite_part(error_of_each(b))}) + open_lines(b, last - 1);
  }
  return error;
}

}  // namespace autogpu::bounds
