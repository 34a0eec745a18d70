#include "autotune/judge/bounds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "autotune/judge/bound_terms.hpp"
#include "compiler/ir/operator.hpp"
#include "compiler/ir/traverse.hpp"

namespace autogpu {
namespace bounds {
namespace {

Value spread(const Value& x, const Shape& shape) {
  return x.shape() == shape ? x : ir::make("broadcast", {x}, {{"shape", shape}});
}

// Applies the operator `name` along the axes of `like`.
Value along(std::string_view name, std::vector<Value> operands, const Value& like) {
  return ir::make(name, std::move(operands), {{"axes", like.sizes("axes")}});
}

// The most that a finite element's magnitude can be, or 0.
Value ceiling(const Bounded& x) {
  const Value size = finite_part(magnitude(x.value));
  return x.bound ? size + finite_part(*x.bound) : size;
}

std::optional<Value> view_error(const Value& view, const std::vector<Bounded>& operands) {
  if (std::none_of(operands.begin(), operands.end(), [](const Bounded& x) { return x.bound; })) {
    return std::nullopt;
  }
  std::vector<Value> errors;
  errors.reserve(operands.size());
  for (const Bounded& x : operands) errors.push_back(spread(bound_or_zero(x), x.value.shape()));
  return view.with_operands(std::move(errors));
}

// An index is open if another element comes within the bounds of the extreme one.
Value index_error(const Value& value, const Bounded& x) {
  const Value extreme = along(value.is("argmin") ? "min" : "max", {x.value}, value);
  const Value slack = *x.bound + along("max", {*x.bound}, value);
  const Value apart = op("less", {slack, magnitude(wide(x.value) - wide(extreme))});
  const Value clear = op("or", {apart, op("equal", {slack, number(0)})});
  const Value rivals = along("sum", {where(clear, number(0), number(1))}, value);
  return where(op("less", {number(1), rivals}), unbounded(), number(0));
}

std::optional<Value> reduction_error(const Value& value, const Bounded& x, const Bindings& sizes) {
  const bool rounds = is_float(value.element()) && (value.is("sum") || value.is("prod"));
  if (!x.bound && !rounds) return std::nullopt;
  if (value.is("min") || value.is("max")) return along("max", {*x.bound}, value);
  if (value.is("argmin") || value.is("argmax")) return index_error(value, x);

  const Value error = spread(bound_or_zero(x), x.value.shape());
  const Format format = format_of(value.element());
  if (value.is("sum")) {
    const double tolerance = rounds ? format.sum_tolerance : 0;
    return along("sum", {error + number(tolerance) * ceiling(x)}, value);
  }
  // Each factor may grow by its error and by one rounding.
  const std::int64_t factors =
      product(x.value.shape()).evaluate(sizes) / product(value.shape()).evaluate(sizes);
  const double ulps = (is_complex(value.element()) ? 4.0 : 1.0) * static_cast<double>(factors);
  const Value most = along("prod", {magnitude(x.value) + error}, value);
  const Value moved = most - along("prod", {magnitude(x.value)}, value);
  return rounds ? moved + number(ulps * format.ulp) * most + number(format.smallest) : moved;
}

// Infinite where only zero taps meet a NaN or an Inf, since a literal zero may be skipped.
Value skipped_taps(const Value& value, const Value& x, const Value& k) {
  const Value bad = where(op("isfinite", {x}), number(0), number(1));
  const Value reached = along("correlate", {bad, magnitude(k)}, value);
  const Value by_zeros =
      op("and", {op("equal", {reached, number(0)}), op("not", {op("isfinite", {value})})});
  return where(by_zeros, unbounded(), number(0));
}

// tolerance * sum|k| * max|x|, and what the errors of x and k add.
Value sliding_error(const Value& value, const Bounded& x, const Bounded& k,
                    const BoundOptions& options) {
  const Value peak = options.strict ? window_maximum(ceiling(x), value)
                     : options.peak ? number(*options.peak)
                                    : along("max", {ceiling(x)}, value);
  const Value scale = along("sum", {ceiling(k)}, value) * peak;
  const Format format = format_of(value.element());
  const Value own = number(format.sum_tolerance) * scale + number(format.smallest);
  Value error = where(op("less", {number(format.largest), scale}), unbounded(), own);
  if (x.bound) error = error + along("correlate", {*x.bound, ceiling(k)}, value);
  if (k.bound) error = error + along("correlate", {ceiling({x.value}), *k.bound}, value);
  if (k.value.phase() == Phase::compile) error = error + skipped_taps(value, x.value, k.value);
  return error;
}

// The standard deviation of the samples of "x" or "t" that count in each window of an lcc.
Value deviation_in(const Value& lcc, const std::string& operand) {
  std::vector<Value> operands = lcc.operands();
  if (operand == "t" && operands.size() < 4) operands[0] = operands[1];  // all windows are alike
  return ir::make("lcc_deviation", operands, {{"axes", lcc.sizes("axes")}, {"of", operand}});
}

// The contract's bound, or none where x or t is flat. An error in either turns its centred vector
// by an angle of at most twice that error over the standard deviation.
Value coefficient_error(const Value& lcc, const std::vector<Bounded>& operands) {
  const auto share = [](const Value& error, const Value& size) {
    const Value ratio = op("divide", {error, size});
    return where(op("less", {number(0), error}), op("fallback", {ratio, number(0)}), number(0));
  };
  const auto worst = [&](int i) {
    const Value error = op("fallback", {*operands[i].bound, number(0)});
    const Value all = spread(error, operands[i].value.shape());
    return i == 1 ? along("max", {all}, lcc) : window_maximum(all, lcc);
  };
  const Value of_x = deviation_in(lcc, "x");
  const Value of_t = deviation_in(lcc, "t");
  Value error = where(op("equal", {op("minimum", {of_x, of_t}), number(0)}), number(0),
                      number(lcc.element() == ElementType::f32 ? 1e-4 : 1e-8));
  if (operands[0].bound) error = error + number(2) * share(worst(0), of_x);
  if (operands[1].bound) error = error + number(2) * share(worst(1), of_t);
  if (operands.size() > 2 && operands[2].bound) {
    const Value relative = share(*operands[2].bound, operands[2].value);
    error = error + number(4) * along("max", {relative}, lcc);
  }
  if (operands.size() > 3 && operands[3].bound) error = error + share(worst(3), number(0));
  return error;
}

// Gives the error the meaning that bounds.hpp states for overflow, NaN and Inf.
Value settled(const Value& value, const Value& error) {
  const Value reach = magnitude(value) + error;
  const Value in_range = op("less_equal", {reach, number(format_of(value.element()).largest)});
  Value if_finite = where(in_range, error, unbounded());
  if (!is_float(value.element())) return if_finite;
  const Value if_not_finite = where(op("equal", {error, unbounded()}), error,
                                    where(op("isnan", {wide(value)}), number(0),
                                          number(std::numeric_limits<double>::quiet_NaN())));
  return where(op("isfinite", {wide(value)}), if_finite, if_not_finite);
}

std::optional<Value> bound_of(const Value& value, const std::vector<Bounded>& operands,
                              const Bindings& sizes, const BoundOptions& options) {
  const OperatorKind kind = value.op().kind();
  if (kind == OperatorKind::leaf) return std::nullopt;
  if (kind == OperatorKind::view) return view_error(value, operands);

  std::optional<Value> error;
  if (kind == OperatorKind::pointwise) {
    error = pointwise_error(value, operands);
  } else if (kind == OperatorKind::reduction) {
    error = reduction_error(value, operands[0], sizes);
  } else if (value.is("correlate")) {
    error = sliding_error(value, operands[0], operands[1], options);
  } else if (value.is("lcc")) {
    error = coefficient_error(value, operands);
  } else {
    throw Error(Fault::internal, fmt::format("{} has no error bound", value.op().name()));
  }
  return error ? std::optional(settled(value, *error)) : std::nullopt;
}

}  // namespace
}  // namespace bounds

std::vector<Value> error_bounds(const std::vector<Value>& roots, const Bindings& sizes,
                                const BoundOptions& options) {
  std::map<Value, std::optional<Value>> known;
  for (const Value& value : topological_order(roots)) {
    std::vector<bounds::Bounded> operands;
    for (const Value& operand : value.operands()) operands.push_back({operand, known.at(operand)});
    known.emplace(value, bounds::bound_of(value, operands, sizes, options));
  }
  std::vector<Value> result;
  result.reserve(roots.size());
  for (const Value& root : roots) {
    result.push_back(bounds::spread(bounds::bound_or_zero({root, known.at(root)}), root.shape()));
  }
  return result;
}

}  // namespace autogpu
