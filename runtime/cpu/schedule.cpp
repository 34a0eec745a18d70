#include "runtime/cpu/schedule.hpp"

#include <algorithm>
#include <set>

#include "compiler/evaluate/whole.hpp"
#include "compiler/ir/operator.hpp"
#include "compiler/ir/traverse.hpp"

namespace autogpu::cpu {
namespace {

Step step_for(const Value& value, const Bindings& sizes) {
  for (const auto match : {direct_sum, direct_lcc, tiled_sum, tiled_lcc}) {
    if (std::unique_ptr<Loop> loop = match(value, sizes)) {
      return {value, {loop->sliding().stored(), loop->sliding().kernel()}, std::move(loop)};
    }
  }
  return {value, value.operands()};
}

// Nanoseconds for each element that the evaluator computes.
double evaluator_rate(const Value& value, const Bindings& sizes) {
  constexpr double pass = 5;
  if (value.op().kind() == OperatorKind::transform) return 10 * pass;
  if (!value.is("correlate") && !value.is("shifted_sum") && !value.is("lcc")) return pass;
  double taps = 1;
  for (const int axis : value.integers("axes")) {
    taps *= static_cast<double>(value.operand(1).shape()[axis].evaluate(sizes));
  }
  return pass + (value.is("lcc") ? 15 : 2) * taps;
}

Cost cost_of(const Step& step, const Bindings& sizes) {
  if (step.loop) return step.loop->cost();
  const std::int64_t count = product(step.value.shape()).evaluate(sizes);
  return {static_cast<double>(count) * evaluator_rate(step.value, sizes), count};
}

}  // namespace

Value holder_of(Value value) {
  const auto keeps_all = [](const Value& slice) {
    return slice.shape() == slice.operand(0).shape() &&
           slice.sizes("step") == Shape(slice.rank(), 1);
  };
  while (value.is("reshape") || (value.is("slice") && keeps_all(value))) {
    value = Value(value.operand(0));
  }
  return value;
}

std::vector<Step> schedule(const std::vector<Value>& roots, const std::vector<Value>& given,
                           const Bindings& sizes) {
  std::set<Value> needed;
  std::set<Value> known;
  for (const Value& root : roots) needed.insert(holder_of(root));
  for (const Value& value : given) known.insert(holder_of(value));

  std::vector<Step> steps;
  const std::vector<Value> order = topological_order(roots, known);
  for (auto value = order.rbegin(); value != order.rend(); ++value) {
    if (!needed.contains(*value) || value->phase() != Phase::call || value->is("input")) continue;
    checked_shape(*value, sizes);
    steps.push_back(step_for(*value, sizes));
    for (const Value& read : steps.back().reads) needed.insert(holder_of(read));
  }
  std::reverse(steps.begin(), steps.end());
  return steps;
}

double estimate_ms(const std::vector<Step>& steps, const Bindings& sizes, int threads) {
  double nanoseconds = 0;
  for (const Step& step : steps) {
    const Cost cost = cost_of(step, sizes);
    nanoseconds += cost.nanoseconds * static_cast<double>(pieces(cost.tasks, threads)) /
                   static_cast<double>(cost.tasks);
  }
  return nanoseconds / 1e6;
}

}  // namespace autogpu::cpu
