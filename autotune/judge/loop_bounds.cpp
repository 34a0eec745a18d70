#include "autotune/judge/loop_bounds.hpp"

#include <algorithm>

#include "autotune/judge/bound_terms.hpp"
#include "compiler/operators/loop.hpp"

namespace autogpu::bounds {
namespace {

Value in_shape_of(const std::optional<Value>& bound, const Value& value) {
  return ir::broadcast(bound.value_or(number(0)), value.shape());
}

// The bounds within a round. Each parameter that may be inexact has a twin for its bound.
Known bounds_of_round(const Loop& loop, const Known& outside, const Extend& extend) {
  const Function& function = loop.function;
  const int count = static_cast<int>(function.parameters.size());
  std::vector<bool> is_inexact(count);
  for (int i = 0; i < count; ++i) is_inexact[i] = outside.at(loop.node.operand(2 + i)).has_value();
  while (true) {
    Known inside;
    for (const Value& capture : function.captures) inside[capture] = outside.at(capture);
    for (int i = 0; i < count; ++i) {
      const Value& parameter = function.parameters[i];
      auto& bound = inside[parameter];
      if (!is_inexact[i]) continue;
      bound = ir::parameter(parameter.integer("function"), count + i,
                            {ElementType::f64, parameter.shape()});
    }
    extend(function.body, inside);
    const std::vector<bool> assumed = is_inexact;
    for (int i = 0; i < loop.states(); ++i) {
      if (inside.at(function.results[i])) is_inexact[i] = true;
    }
    if (is_inexact == assumed) return inside;
  }
}

}  // namespace

std::optional<Value> loop_error(const Value& result, const Known& known, const Extend& extend) {
  const Loop loop(result);
  const Known inside = bounds_of_round(loop, known, extend);
  const int state = result.integer("result") % loop.states();
  if (!inside.at(loop.function.parameters[state])) return std::nullopt;

  std::vector<Value> parameters;
  std::vector<Value> operands;
  std::vector<Value> results;
  int wanted = 0;
  for (int i = 0; i < loop.function.parameters.size(); ++i) {
    const Value& parameter = parameters.emplace_back(loop.function.parameters[i]);
    const std::optional<Value>& twin = inside.at(parameter);
    const Value& given = result.operand(2 + i);
    operands.push_back(given);
    if (i < loop.states()) results.push_back(loop.function.results[i]);
    if (!twin) continue;
    if (i == state) wanted = static_cast<int>(results.size());
    parameters.push_back(*twin);
    operands.push_back(in_shape_of(known.at(given), given));
    if (i < loop.states()) results.push_back(in_shape_of(inside.at(results.back()), *twin));
  }
  if (result.integer("result") >= loop.states()) wanted += static_cast<int>(results.size());
  operands.insert(operands.begin(), {ir::function(parameters, results), loop.times});
  return ir::make("iterate", operands, {{"result", Shape{wanted}}}, result.span());
}

}  // namespace autogpu::bounds
