// Compiles sizes into a program, and folds what becomes constant.
#include <algorithm>
#include <map>
#include <utility>

#include "compiler/evaluate/evaluate.hpp"
#include "compiler/ir/build.hpp"
#include "compiler/ir/traverse.hpp"

namespace autogpu {
namespace {

constexpr double most_folded = 1 << 16;    // elements of a constant
constexpr double most_computed = 1 << 22;  // elements of an array on the way to one

Attributes substitute(Attributes attributes, const Bindings& sizes) {
  for (auto& [name, attribute] : attributes) {
    if (auto* list = std::get_if<Shape>(&attribute)) {
      for (Size& size : *list) size = size.substitute(sizes);
    }
  }
  return attributes;
}

// In floating point, so that it cannot overflow.
double count_of(const Value& fixed) {
  double count = 1;
  for (const std::int64_t extent : evaluate(fixed.shape(), {})) {
    count *= static_cast<double>(extent);
  }
  return count;
}

Value fold(const Value& value) {
  if (value.phase() != Phase::compile || value.is("constant") || count_of(value) > most_folded ||
      std::ranges::any_of(topological_order({value}),
                          [](const Value& part) { return count_of(part) > most_computed; })) {
    return value;
  }
  return ir::constant(evaluate({value}, {}, Precision::declared)[0], value.span());
}

}  // namespace

Program specialise(const Program& program, const Bindings& sizes) {
  check_given_sizes(program, sizes);
  Program result = program;
  for (Requirement& requirement : result.requirements) {
    requirement.condition = requirement.condition.substitute(sizes);
  }
  std::erase_if(result.requirements, [](const Requirement& requirement) {
    return requirement.condition.constant().has_value();
  });

  const auto lists = {&result.setups, &result.inputs, &result.outputs};
  std::vector<Value> roots;
  for (const auto* list : lists) {
    for (const NamedValue& named : *list) roots.push_back(named.value);
  }
  std::map<Value, Value> specialised;
  for (const Value& value : topological_order(roots)) {
    std::vector<Value> operands = value.operands();
    for (Value& operand : operands) operand = specialised.at(operand);
    specialised.emplace(value,
                        fold(Value::make(value.op(), std::move(operands),
                                         substitute(value.attributes(), sizes), value.span())));
  }
  for (auto* list : lists) {
    for (NamedValue& named : *list) named.value = specialised.at(named.value);
  }
  return result;
}

}  // namespace autogpu
