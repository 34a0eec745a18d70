// The arithmetic in which error bounds are written: f64 expressions of the IR.
#pragma once

#include <limits>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/ir/build.hpp"

namespace autogpu::bounds {

// A value and the bound on its error; an exact value has none.
struct Bounded {
  Value value;
  std::optional<Value> bound;
};

inline Value op(std::string_view name, std::vector<Value> operands) {
  return ir::make(name, std::move(operands));
}

inline Value number(double x) { return ir::scalar(ElementType::f64, x); }
inline Value unbounded() { return number(std::numeric_limits<double>::infinity()); }

inline Value operator+(const Value& a, const Value& b) { return op("add", {a, b}); }
inline Value operator-(const Value& a, const Value& b) { return op("subtract", {a, b}); }
inline Value operator*(const Value& a, const Value& b) { return op("multiply", {a, b}); }

inline Value where(const Value& condition, const Value& then, const Value& otherwise) {
  return op("where", {condition, then, otherwise});
}

inline bool is_float(ElementType type) { return is_real_float(type) || is_complex(type); }

// In f64 or c128.
inline Value wide(const Value& x) {
  return ir::cast(x, is_complex(x.element()) ? ElementType::c128 : ElementType::f64);
}

inline Value magnitude(const Value& x) { return op("abs", {wide(x)}); }

inline Value finite_part(const Value& x) { return where(op("isfinite", {x}), x, number(0)); }

inline Value bound_or_zero(const Bounded& x) { return x.bound.value_or(number(0)); }

// The bound, with the value's shape.
inline Value error_of_each(const Bounded& x) {
  return ir::broadcast(bound_or_zero(x), x.value.shape());
}

// The limits of a float or complex type.
struct Format {
  double ulp;       // of 1
  double smallest;  // normal number
  double largest;
  double sum_tolerance;  // of a sum, as a share of the sum of its terms' magnitudes
};

inline Format format_of(ElementType type) {
  using F32 = std::numeric_limits<float>;
  using F64 = std::numeric_limits<double>;
  switch (real_type(type)) {
    case ElementType::f16:
      return {0x1p-10, 0x1p-14, 65504, 0};  // sums are in f32
    case ElementType::f32:
      return {F32::epsilon(), F32::min(), F32::max(), 1e-5};
    default:
      return {F64::epsilon(), F64::min(), F64::max(), 1e-13};
  }
}

// The greatest of x in each window of a sliding operator whose data has x's shape.
Value window_maximum(const Value& x, const Value& sliding);

// The error of window_sum, window_min, window_max or window_median.
std::optional<Value> window_error(const Value& value, const Bounded& x);

std::optional<Value> sample_error(const Value& sample, const std::vector<Bounded>& operands);
std::optional<Value> scatter_error(const Value& scatter, const std::vector<Bounded>& operands);

Value dft_error(const Value& dft, const Bounded& x, const Bindings& sizes);

Value solve_error(const Value& x, const Bounded& a, const Bounded& b);

// The error of a sosfilt or of its final_state.
Value recursion_error(const Value& value, const std::vector<Bounded>& operands);

// The error of a pointwise value: what its operands bring, and its own rounding.
std::optional<Value> pointwise_error(const Value& value, const std::vector<Bounded>& operands);

}  // namespace autogpu::bounds
