// The error bounds of the operators on pairs. They follow from the lengths of rows, and so need no
// table either.
#include <numeric>

#include "autotune/judge/selection_bounds.hpp"
#include "compiler/operators/pairs.hpp"

namespace autogpu::bounds {
namespace {

Value length_of_rows(const Value& x) {
  return op("sqrt", {ir::make("sum", {x * x}, {{"axes", Shape{x.rank() - 1}}})});
}

// How far each row may lie from its reference.
Value drift_of(const Bounded& rows) {
  const Value each = op("fallback", {rows.bound.value(), number(0)});
  return length_of_rows(ir::broadcast(each, rows.value.shape()));
}

// From a number for each point, one for each column of the result.
Value for_columns(const Value& pairs, const Value& of_points) {
  const int rows = pairs.rank() - 2;
  if (pairs_of(pairs).value().pairing != Pairing::all) {
    return ir::make("max", {of_points}, {{"axes", Shape{rows}}});
  }
  Shape shape = of_points.shape();
  std::swap(shape[rows], shape.back());
  return ir::reshape(of_points, shape);
}

// The bound rises with the measure or is the same for all points, so it holds for each rank too.
Value measure_error(const Value& pairs, const Bounded& queries, const Bounded& points,
                    const Bindings& sizes) {
  const Value of_query = queries.bound ? drift_of(queries) : number(0);
  const Value of_point = points.bound ? for_columns(pairs, drift_of(points)) : number(0);
  const Value drift = of_query + of_point;
  Value scale = wide(pairs);
  Value moved = (number(2) * op("sqrt", {scale}) + drift) * drift;
  if (pairs_of(pairs).value().measure == Measure::product) {
    const Value query = length_of_rows(finite_part(magnitude(queries.value)));
    const Value point = for_columns(pairs, length_of_rows(finite_part(magnitude(points.value))));
    scale = query * point;
    moved = of_query * (point + of_point) + query * of_point;
  }
  const Format format = format_of(pairs.element());
  const auto depth = static_cast<double>(depth_of(pairs).evaluate(sizes));
  const Value error =
      moved + number(format.sum_tolerance) * (scale + moved) + number(depth * format.smallest);
  const Value may_overflow = op("less", {number(format.largest), finite_part(scale + error)});
  return where(op("or", {may_overflow, op("isinf", {drift})}), unbounded(), error);
}

}  // namespace

Value pair_error(const Value& pairs, const std::vector<Bounded>& operands, const Bindings& sizes) {
  if (pairs_of(pairs).value().pairing != Pairing::best) {
    return measure_error(pairs, operands[0], operands[1], sizes);
  }
  const Value ranked = measures_of(with_runner_up(pairs, point_count(pairs), sizes));
  const Value error = measure_error(ranked, operands[0], operands[1], sizes);
  return rank_error({ranked, error}, pairs.rank() - 1, pairs.shape().back());
}

}  // namespace autogpu::bounds
