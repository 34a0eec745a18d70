#include "compiler/evaluate/whole.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "compiler/ir/evaluation.hpp"
#include "compiler/ir/operator.hpp"
#include "compiler/ir/traverse.hpp"

namespace autogpu {

Extents checked_shape(const Value& value, const Bindings& sizes) {
  Extents shape = evaluate(value.shape(), sizes);
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 1; })) {
    throw Error(
        Fault::data,
        fmt::format("at these sizes, an array of shape {} is empty", to_text(value.shape())), {},
        value.span());
  }
  return shape;
}

ElementType held_type(const Value& value, Precision precision) {
  const ElementType type = value.element();
  if (precision == Precision::declared) return type;
  if (is_complex(type)) return ElementType::c128;
  return is_real_float(type) ? ElementType::f64 : type;
}

std::vector<Tensor> evaluate_whole(const std::vector<Value>& roots, const Arguments& arguments,
                                   Precision precision) {
  const std::vector<Value> order = topological_order(roots);
  std::map<Value, int> uses_left;
  for (const Value& root : roots) ++uses_left[root];
  for (const Value& value : order) {
    for (const Value& operand : value.operands()) ++uses_left[operand];
  }

  std::map<Value, Tensor> live;
  const auto take = [&](const std::vector<Value>& values) {
    std::vector<Tensor> tensors;
    for (const Value& value : values) {
      tensors.push_back(live.at(value));
      if (--uses_left[value] == 0) live.erase(value);
    }
    return tensors;
  };
  for (const Value& value : order) {
    live[value] =
        value.op().compute({value, arguments.sizes, arguments.arrays, take(value.operands()),
                            checked_shape(value, arguments.sizes), held_type(value, precision)});
  }
  return take(roots);
}

std::vector<Tensor> evaluate(const std::vector<Value>& roots, const Arguments& arguments,
                             Precision precision) {
  std::vector<Tensor> results = evaluate_whole(roots, arguments, precision);
  for (int i = 0; i < roots.size(); ++i) {
    results[i] = results[i].converted(held_type(roots[i], precision));
  }
  return results;
}

}  // namespace autogpu
