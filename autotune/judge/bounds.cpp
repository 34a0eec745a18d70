#include "autotune/judge/bounds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "autotune/judge/bound_terms.hpp"
#include "autotune/judge/loop_bounds.hpp"
#include "autotune/judge/matmul_bounds.hpp"
#include "autotune/judge/scan_bounds.hpp"
#include "autotune/judge/selection_bounds.hpp"
#include "compiler/ir/function.hpp"
#include "compiler/operators/pairs.hpp"

namespace autogpu {
namespace bounds {
namespace {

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
  for (const Bounded& x : operands) errors.push_back(error_of_each(x));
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

// The factors may come in any order, so a partial product may leave the range that the whole keeps.
Value range_error(const Value& value, const Bounded& x) {
  const Format format = format_of(value.element());
  const Value growth = along("prod", {op("maximum", {ceiling(x), number(1)})}, value);
  const Value decay = along("prod", {op("minimum", {ceiling(x), number(1)})}, value);
  const Value may_underflow = op("less", {decay, number(format.smallest)});
  return where(op("less", {number(format.largest), growth}), unbounded(),
               number(format.smallest) * where(may_underflow, growth, number(1)));
}

std::optional<Value> reduction_error(const Value& value, const Bounded& x, const Bindings& sizes) {
  const bool rounds = is_float(value.element()) && (value.is("sum") || value.is("prod"));
  if (!x.bound && !rounds) return std::nullopt;
  if (value.is("min") || value.is("max")) return along("max", {*x.bound}, value);
  if (value.is("argmin") || value.is("argmax")) return index_error(value, x);

  const Value error = error_of_each(x);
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
  Value moved = most - along("prod", {magnitude(x.value)}, value);
  if (!rounds) return moved;
  const Value of_range = range_error(value, x);
  return where(op("equal", {of_range, unbounded()}), unbounded(),
               moved + number(ulps * format.ulp) * most + of_range);
}

bool may_hold_zeros(const Value& k) {
  if (!k.is("constant")) return true;
  const Tensor& taps = k.tensor("elements");
  for (std::int64_t i = 0; i < taps.count(); ++i) {
    if (taps.get(i) == 0.0) return true;
  }
  return false;
}

// Infinite where only zero taps make a NaN of the result, since a literal zero may be skipped.
// So too where an Inf meets only taps below the tolerance, whose signs a factorisation may lose.
Value skipped_taps(const Value& value, const Value& x, const Value& k) {
  const Value bad = where(op("isfinite", {x}), number(0), number(1));
  const Value reached = value.with_operands({bad, magnitude(k)});
  const Value faint =
      number(format_of(value.element()).sum_tolerance) * along("sum", {magnitude(k)}, value);
  const Value is_slight =
      op("less_equal", {reached, where(op("isinf", {value}), faint, number(0))});
  Value is_open = op("and", {is_slight, op("not", {op("isfinite", {value})})});
  if (may_hold_zeros(k)) {
    const Value zeros = where(op("equal", {magnitude(k), number(0)}), number(1), number(0));
    const Value nans = where(op("isnan", {x}), number(1), number(0));
    const Value is_spoilt = op("less", {number(0), value.with_operands({bad, zeros})});
    const Value has_no_nan = op("equal", {value.with_operands({nans, magnitude(k)}), number(0)});
    is_open = op("or", {is_open, op("and", {is_spoilt, has_no_nan})});
  }
  return where(is_open, unbounded(), number(0));
}

// sum|k| * max|x|. Of a polyphase product only the taps that meet samples count, and under
// `strict` each with its own sample.
Value sliding_scale(const Value& value, const Value& x, const Value& k,
                    const BoundOptions& options) {
  const bool has_phases = value.is("polyphase");
  if (has_phases && options.strict) return value.with_operands({x, k});
  const Value peak = options.strict                  ? window_maximum(x, value)
                     : options.peaks.contains(value) ? number(options.peaks.at(value))
                                                     : along("max", {x}, value);
  return peak * (has_phases ? value.with_operands({ir::broadcast(number(1), x.shape()), k})
                            : along("sum", {k}, value));
}

// The tolerance times that scale, and what the errors of x and k add.
Value sliding_error(const Value& value, const Bounded& x, const Bounded& k,
                    const BoundOptions& options) {
  const Value scale = sliding_scale(value, ceiling(x), ceiling(k), options);
  const Format format = format_of(value.element());
  const Value own = number(format.sum_tolerance) * scale + number(format.smallest);
  Value error = where(op("less", {number(format.largest), scale}), unbounded(), own);
  if (x.bound) error = error + value.with_operands({*x.bound, ceiling(k)});
  if (k.bound) error = error + value.with_operands({ceiling({x.value}), *k.bound});
  // What may be anything stays so, even where a NaN or a zero tap has spoilt that sum.
  Value anything = k.value.phase() == Phase::compile ? skipped_taps(value, x.value, k.value) : own;
  if (x.bound) {
    const Value open = where(op("equal", {*x.bound, unbounded()}), unbounded(), number(0));
    anything = anything + value.with_operands({ir::broadcast(open, x.value.shape()),
                                               ir::broadcast(number(1), k.value.shape())});
  }
  return where(op("equal", {anything, unbounded()}), unbounded(), error);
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
    const Value all = ir::broadcast(error, operands[i].value.shape());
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

// What may be anything makes all that is combined from it so. The error's own formula forgets that
// beside an Inf, whose bound is NaN.
Value kept_open(const Value& value, const Bounded& x, const Value& error) {
  const Value open = where(op("equal", {x.bound.value(), unbounded()}), unbounded(), number(0));
  const Value all = ir::broadcast(open, x.value.shape());
  const Value any = value.op().kind() == OperatorKind::reduction ? along("max", {all}, value)
                                                                 : window_maximum(all, value);
  return where(op("equal", {any, unbounded()}), unbounded(), error);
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
    if (operands[0].bound) error = kept_open(value, operands[0], error.value());
  } else if (value.is("correlate") || value.is("polyphase")) {
    error = sliding_error(value, operands[0], operands[1], options);
  } else if (value.op().name().starts_with("window_")) {
    error = window_error(value, operands[0]);
    if (operands[0].bound) error = kept_open(value, operands[0], error.value());
  } else if (value.is("matmul")) {
    error = matmul_error(value, operands[0], operands[1], sizes);
  } else if (value.is("solve")) {
    error = solve_error(value, operands[0], operands[1]);
  } else if (value.is("top_indices") || value.is("top_values")) {
    error = top_error(value, operands, sizes);
  } else if (value.is("sample")) {
    error = sample_error(value, operands);
  } else if (value.is("scatter_add")) {
    error = scatter_error(value, operands);
  } else if (pairs_of(value)) {
    error = pair_error(value, operands, sizes);
  } else if (value.is("dft")) {
    error = dft_error(value, operands[0], sizes);
  } else if (value.is("sosfilt") || value.is("final_state")) {
    error = recursion_error(value, operands);
  } else if (value.is("cumsum")) {
    error = cumsum_error(value, operands[0]);
  } else if (value.is("scan") || value.is("reduce")) {
    error = fold_error(value, operands, [&](const Value& step, const std::vector<Bounded>& its) {
      return bound_of(step, its, sizes, options);
    });
  } else if (value.is("compact")) {
    error = compaction_error(value, operands);
  } else if (value.is("lcc")) {
    error = coefficient_error(value, operands);
    if (operands[0].bound) error = kept_open(value, operands[0], error.value());
  } else {
    throw Error(Fault::internal, fmt::format("{} has no error bound", value.op().name()));
  }
  return error ? std::optional(settled(value, *error)) : std::nullopt;
}

void add_bounds(const std::vector<Value>& order, Known& known, const Bindings& sizes,
                const BoundOptions& options) {
  const Extend extend = [&](const std::vector<Value>& body, Known& inside) {
    add_bounds(body, inside, sizes, options);
  };
  for (const Value& value : order) {
    std::vector<Bounded> operands;
    for (const Value& operand : value.operands()) operands.push_back({operand, known[operand]});
    known[value] = value.is("iterate") ? loop_error(value, known, extend)
                                       : bound_of(value, operands, sizes, options);
  }
}

}  // namespace
}  // namespace bounds

std::vector<Value> error_bounds(const std::vector<Value>& roots, const Bindings& sizes,
                                const BoundOptions& options) {
  bounds::Known known;
  bounds::add_bounds(outer_order(roots), known, sizes, options);
  std::vector<Value> result;
  result.reserve(roots.size());
  for (const Value& root : roots) {
    result.push_back(bounds::error_of_each({root, known.at(root)}));
  }
  return result;
}

}  // namespace autogpu
