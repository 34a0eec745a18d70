#include "codegen/elements.hpp"

#include <fmt/format.h>

#include "codegen/pointwise.hpp"
#include "codegen/text/spelling.hpp"
#include "compiler/ir/operator.hpp"

namespace autogpu {

ElementWriter::ElementWriter(KernelBuilder& kernel, std::string prefix)
    : kernel_(kernel), prefix_(std::move(prefix)) {}

Shape ElementWriter::unflatten(const Size& position, const Shape& shape) {
  Shape index(shape.size());
  Size rest = position;
  for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
    const bool outermost = product(Shape(shape.begin(), shape.begin() + axis)) == 1;
    index[axis] = outermost && shape[axis] != 1 ? rest : named(floor_mod(rest, shape[axis]));
    rest = named(floor_div(rest, shape[axis]));
  }
  positions_.emplace(std::pair(shape, index), position);
  return index;
}

std::string ElementWriter::element(const Value& value, const Shape& index) {
  if (const auto known = elements_.find({value, index}); known != elements_.end()) {
    return known->second;
  }
  const std::optional<int> buffer = kernel_.lowering().find_buffer(value);
  if (value.rank() == 0 && value.is("constant")) {
    return device_literal(value.tensor("elements"));
  }
  if (value.rank() == 0 && buffer && kernel_.lowering().buffer(*buffer).role == BufferRole::input) {
    return kernel_.by_value(*buffer, device_type(value.element()), "in_" + value.word("name"));
  }
  std::string expression = buffer ? load(*buffer, value, index) : compute(value, index);
  if (expression.find_first_of(" ([") != std::string::npos || value.operands().empty()) {
    const std::string name = fmt::format("{}v{}", prefix_, statements_.size());
    statements_.push_back(
        fmt::format("const {} {} = {};", device_type(value.element()), name, expression));
    expression = name;
  }
  return elements_[{value, index}] = expression;
}

std::string ElementWriter::text(const Size& size) {
  for (const std::string& symbol : size.symbols()) {
    if (const auto pending = undeclared_.extract(symbol)) {
      const auto& [variable, value] = pending.mapped();
      const std::string definition = text(value);
      statements_.push_back(
          fmt::format("const long long {} = {};", kernel_.text(variable), definition));
    }
  }
  return kernel_.text(size);
}

std::string ElementWriter::compute(const Value& value, const Shape& index) {
  if (value.is("size") || value.is("iota")) {
    return text(value.is("size") ? value.sizes("value").front() : index.front());
  }
  if (value.op().kind() == OperatorKind::view) {
    return through_view(value, index);
  }
  std::vector<std::string> operands;
  for (const Value& operand : value.operands()) {
    operands.push_back(element(operand, broadcast_index(index, value.shape(), operand.shape())));
  }
  return spell_pointwise(value, operands, kernel_);
}

std::string ElementWriter::load(int buffer, const Value& value, const Shape& index) {
  Size position = 0;
  if (const auto known = positions_.find({value.shape(), index}); known != positions_.end()) {
    position = known->second;
  } else {
    const Shape strides = strides_of(value.shape());
    for (int axis = 0; axis < value.rank(); ++axis) {
      position = position + index[axis] * strides[axis];
    }
  }
  const std::string array = kernel_.reads(buffer, "in_" + kernel_.lowering().buffer(buffer).name);
  return fmt::format("{}[{}]", array, text(position));
}

std::string ElementWriter::through_view(const Value& view, const Shape& index) {
  std::string choices;
  for (Read& read : dynamic_cast<const View&>(view.op()).reads(view, index)) {
    if (read.condition == 0) {
      continue;
    }
    for (Size& coordinate : read.index) {
      coordinate = named(coordinate);
    }
    const std::string taken = element(view.operand(read.operand), read.index);
    if (read.condition == 1) {
      return choices + taken;
    }
    choices += fmt::format("({}) ? {} : ", text(read.condition), taken);
  }
  return fmt::format("{}convert<{}>(0)", choices, device_type(view.element()));
}

// Gives an index a variable, so that a chain of views does not multiply out.
Size ElementWriter::named(const Size& index) {
  if (index.constant() || index.symbol_name()) {
    return index;
  }
  const Size variable = index_variable(fmt::format("{}i{}", prefix_, index_names_.size()));
  const auto [entry, added] = index_names_.emplace(index, variable);
  if (added) {
    undeclared_.emplace(variable.symbol_name().value(), std::pair(variable, index));
  }
  return entry->second;
}

}  // namespace autogpu
