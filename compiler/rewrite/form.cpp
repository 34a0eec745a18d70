#include "compiler/rewrite/form.hpp"

#include <algorithm>
#include <utility>

#include "compiler/ir/build.hpp"
#include "compiler/ir/traverse.hpp"
#include "compiler/rewrite/pipelines.hpp"

namespace autogpu {
namespace {

// What a kernel's load does on the way from memory.
bool is_load(const Value& value) {
  return value.is("pad") || value.is("cast") || value.is("stuff") ||
         (value.is("reshape") && suits_pipelines(value));
}

bool depends_on_setup(const Value& value) {
  return value.phase() == Phase::setup &&
         std::ranges::any_of(topological_order({value}),
                             [](const Value& part) { return part.is("setup"); });
}

// The values that become inputs and setups. A pipeline holds its own loads.
std::set<Value> arrays_of(const Region& region) {
  const bool sees_loads = !region.is_pipeline();
  std::set<Value> arrays;
  for (std::vector<Value> pending(region.boundary.begin(), region.boundary.end());
       !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (value.phase() == Phase::call && sees_loads && is_load(value)) {
      pending.insert(pending.end(), value.operands().begin(), value.operands().end());
    } else if (value.phase() == Phase::call || depends_on_setup(value)) {
      arrays.insert(value);
    }
  }
  return arrays;
}

// For each symbol that has only one, the variable in which it occurs: itself, or a call such as
// (H + 1) // 2 at a pyramid's second level.
std::map<std::string, Size> sole_variables(const std::vector<Value>& nodes,
                                           const std::set<Value>& arrays) {
  std::map<std::string, std::set<Size>> variables;
  const auto add_variables = [&](const Shape& sizes) {
    for (const Size& size : sizes) {
      for (const Size& variable : variables_of(size)) {
        for (const std::string& symbol : variable.symbols()) variables[symbol].insert(variable);
      }
    }
  };
  for (const Value& array : arrays) add_variables(array.shape());
  for (const Value& node : nodes) {
    for (const auto& [name, attribute] : node.attributes()) {
      if (const auto* list = std::get_if<Shape>(&attribute)) add_variables(*list);
    }
  }
  std::map<std::string, Size> whole;
  for (const auto& [symbol, own] : variables) {
    if (own.size() == 1 && own.begin()->symbols().size() == 1) whole.emplace(symbol, *own.begin());
  }
  return whole;
}

// Copies values into the form, and names arrays and sizes as it first meets them.
class Copier {
 public:
  explicit Copier(const Region& region) : arrays_(arrays_of(region)) {
    const std::vector<Value> order = topological_order(region.results, arrays_);
    sole_variables_ = sole_variables(order, arrays_);
    for (const Value& node : order) {
      for (const Value& operand : node.operands()) {
        if (arrays_.contains(operand) && !copies_.contains(operand)) declare(operand);
      }
    }
    for (const Value& node : order) copy(node);
  }

  Form finish(const Region& region) {
    const std::vector<Value> results = copies_of(region.results);
    for (const Value& result : results) {
      program_.outputs.push_back({"y" + std::to_string(program_.outputs.size()), result});
    }
    const std::vector<Value> boundary = copies_of({region.boundary.begin(), region.boundary.end()});
    return {std::move(program_),
            {results, {boundary.begin(), boundary.end()}},
            std::move(meanings_),
            std::move(originals_)};
  }

 private:
  [[nodiscard]] std::vector<Value> copies_of(std::vector<Value> values) const {
    for (Value& value : values) value = copies_.at(value);
    return values;
  }

  // An extent such as H - 2 or (H + 1) // 2 becomes a size by itself, so that the links of a chain
  // are alike, and the levels of a pyramid.
  void name_sizes(const Shape& shape, bool are_extents) {
    for (const Size& size : shape) {
      for (const std::string& symbol : size.symbols()) {
        if (!named_.insert(symbol).second) continue;
        const auto sole = sole_variables_.find(symbol);
        const bool is_whole = sole != sole_variables_.end() && (size - sole->second).constant();
        const Size variable = are_extents && is_whole ? sole->second : Size::symbol(symbol);
        const std::string name = "N" + std::to_string(meanings_.size());
        const Size shift = are_extents ? (size - variable).constant().value_or(0) : 0;
        renaming_.emplace(variable.text(), Size::symbol(name) - shift);
        meanings_.emplace(name, variable + shift);
        program_.sizes.push_back(name);
      }
    }
  }

  void declare(const Value& array) {
    name_sizes(array.shape(), /*are_extents=*/true);
    const bool is_input = array.phase() == Phase::call;
    std::vector<NamedValue>& list = is_input ? program_.inputs : program_.setups;
    const std::string name = (is_input ? "x" : "k") + std::to_string(list.size());
    const ArrayType type{array.element(), renamed(array.shape(), renaming_)};
    list.push_back({name, (is_input ? ir::input : ir::setup)(name, type, array.span())});
    copies_.emplace(array, list.back().value);
    originals_.emplace(name, array);
  }

  void copy(const Value& node) {
    for (const auto& [name, attribute] : node.attributes()) {
      if (const auto* list = std::get_if<Shape>(&attribute)) name_sizes(*list, false);
    }
    copies_.emplace(node, node.phase() == Phase::compile
                              ? node
                              : Value::make(node.op(), copies_of(node.operands()),
                                            renamed(node.attributes(), renaming_), node.span()));
  }

  std::set<Value> arrays_;
  Program program_{.name = "region"};
  std::map<Value, Value> copies_;
  std::map<std::string, Size> sole_variables_;
  std::set<std::string> named_;
  Renaming renaming_;
  Renaming meanings_;
  std::map<std::string, Value> originals_;
};

}  // namespace

Bindings Form::own_sizes(const Bindings& original) const {
  Bindings own;
  for (const auto& [name, meaning] : sizes) own[name] = meaning.evaluate(original);
  return own;
}

Form form_of(const Region& region) { return Copier(region).finish(region); }

}  // namespace autogpu
