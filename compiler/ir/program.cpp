#include "compiler/ir/program.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/ir/traverse.hpp"

namespace autogpu {
namespace {

struct GivenArray {
  std::string name;
  Shape declared;
  Extents shape;
};

// As in " (H = 3, KH = 5)", for those of the symbols that are bound.
std::string values_text(const std::set<std::string>& symbols, const Bindings& sizes) {
  std::vector<std::string> values;
  for (const auto& [name, value] : sizes) {
    if (symbols.contains(name)) values.push_back(fmt::format("{} = {}", name, value));
  }
  return values.empty() ? "" : fmt::format(" ({})", fmt::join(values, ", "));
}

std::string values_text(const Shape& shape, const Bindings& sizes) {
  std::set<std::string> symbols;
  for (const Size& extent : shape) symbols.merge(extent.symbols());
  return values_text(symbols, sizes);
}

[[noreturn]] void misfit(const GivenArray& array, const Bindings& known) {
  throw Error(Fault::data,
              fmt::format("{} has shape {}, but is declared as {}{}", array.name, array.shape,
                          to_text(array.declared), values_text(array.declared, known)));
}

GivenArray declared_array(const Program& program, const std::string& name, const Extents& shape) {
  for (const auto* list : {&program.setups, &program.inputs}) {
    const auto found = std::ranges::find(*list, name, &NamedValue::name);
    if (found == list->end()) continue;
    GivenArray array{name, found->value.shape(), shape};
    if (array.declared.size() != shape.size()) misfit(array, {});
    if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 1; })) {
      throw Error(Fault::data, fmt::format("{} is empty: it has shape {}", name, shape));
    }
    return array;
  }
  throw Error(Fault::data, fmt::format("{} has no input or setup named {}", program.name, name));
}

// Checks the extents whose sizes are known, and solves those that are linear in one unknown size.
void learn_from(const GivenArray& array, Bindings& known) {
  for (int axis = 0; axis < array.shape.size(); ++axis) {
    const Size extent = array.declared[axis].substitute(known);
    const std::set<std::string> unknown = extent.symbols();
    if (unknown.empty() && extent != array.shape[axis]) misfit(array, known);
    if (unknown.size() != 1) continue;
    const std::string& name = *unknown.begin();
    const Size at_one = extent.substitute({{name, 1}});
    const Size slope = floor_div(extent - at_one, Size::symbol(name) - 1);
    if (!slope.constant()) continue;
    const std::int64_t value = floor_div(array.shape[axis] - at_one, slope).evaluate({}) + 1;
    if (value < 1 || extent.evaluate({{name, value}}) != array.shape[axis]) misfit(array, known);
    known.emplace(name, value);
  }
}

void check_extents(const Value& value, const Bindings& sizes) {
  const Extents shape = evaluate(value.shape(), sizes);
  const auto refuse = [&](std::string_view fault) {
    throw Error(Fault::data,
                fmt::format("an array of shape {} is {}{}", to_text(value.shape()), fault,
                            values_text(value.shape(), sizes)),
                {}, value.span());
  };
  std::int64_t bytes = bytes_of(value.element());
  for (const std::int64_t extent : shape) {
    if (extent < 1) refuse("empty");
    if (__builtin_mul_overflow(bytes, extent, &bytes)) refuse("too large");
  }
}

}  // namespace

std::vector<Value> Program::output_values() const {
  std::vector<Value> values;
  values.reserve(outputs.size());
  for (const NamedValue& output : outputs) values.push_back(output.value);
  return values;
}

Bindings learn_sizes(const Program& program, const std::map<std::string, Extents>& shapes,
                     Bindings known) {
  std::vector<GivenArray> arrays;
  arrays.reserve(shapes.size());
  for (const auto& [name, shape] : shapes) arrays.push_back(declared_array(program, name, shape));
  while (true) {
    const std::size_t before = known.size();
    for (const GivenArray& array : arrays) learn_from(array, known);
    if (known.size() == before) return known;
  }
}

void check_given_sizes(const Program& program, const Bindings& sizes) {
  for (const auto& [name, value] : sizes) {
    if (std::ranges::count(program.sizes, name) == 0) {
      throw Error(Fault::data, fmt::format("{} has no size named {}", program.name, name),
                  program.sizes.empty()
                      ? "it has no open sizes"
                      : fmt::format("its sizes are {}", fmt::join(program.sizes, ", ")));
    }
    if (value < 1) {
      throw Error(Fault::data,
                  fmt::format("the size {} is {}, but must be at least 1", name, value));
    }
  }
  for (const Requirement& requirement : program.requirements) {
    if (requirement.condition.substitute(sizes) != 0) continue;
    throw Error(Fault::data,
                requirement.message + values_text(requirement.condition.symbols(), sizes),
                requirement.hint, requirement.span);
  }
}

void check_sizes(const Program& program, const Bindings& sizes) {
  check_given_sizes(program, sizes);
  for (const std::string& name : program.sizes) {
    if (sizes.contains(name)) continue;
    throw Error(Fault::data, fmt::format("the size {} is not known", name),
                "give its value, or an array that shows it");
  }
  std::vector<Value> arrays;
  for (const auto* list : {&program.setups, &program.inputs, &program.outputs}) {
    for (const NamedValue& array : *list) arrays.push_back(array.value);
  }
  for (const Value& value : topological_order(arrays)) check_extents(value, sizes);
}

}  // namespace autogpu
