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

double count_of(const Value& value, const Bindings& sizes) {
  return static_cast<double>(product(value.shape()).evaluate(sizes));
}

// How many products the evaluator takes, beyond its pass over the result.
double products_in(const Value& value, const Bindings& sizes) {
  constexpr double per_tap_of_lcc = 8;
  const auto taps = [&](const Value& kernel) {
    double count = 1;
    for (const int axis : value.integers("axes")) {
      count *= static_cast<double>(kernel.shape()[axis].evaluate(sizes));
    }
    return count;
  };
  const double outputs = count_of(value, sizes);
  if (value.op().kind() == OperatorKind::transform) return 25 * outputs;
  if (value.is("correlate") || value.is("shifted_sum")) return outputs * taps(value.operand(1));
  if (value.is("lcc")) return per_tap_of_lcc * outputs * taps(value.operand(1));
  if (value.is("mend_lcc") && value.operand(0).is("pad")) {
    const double rim = outputs - count_of(value.operand(0).operand(0), sizes);
    return per_tap_of_lcc * rim * taps(value.operand(2));
  }
  return 0;
}

Cost cost_of(const Step& step, const Bindings& sizes) {
  if (step.loop) return step.loop->cost();
  return {3 * count_of(step.value, sizes) + 2 * products_in(step.value, sizes),
          product(step.value.shape()).evaluate(sizes)};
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
