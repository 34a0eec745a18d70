#include "compiler/front/functions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "compiler/front/syntax.hpp"
#include "compiler/front/text.hpp"
#include "compiler/ir/function.hpp"

namespace autogpu::front {
namespace {

// A list stands for one array.
const Tuple* as_tuple(const Object& object) {
  const auto* tuple = object.as<Tuple>();
  return tuple != nullptr && !tuple->is_list ? tuple : nullptr;
}

Object take_like(const Object& like, std::span<const Object>& items) {
  const Tuple* tuple = as_tuple(like);
  if (tuple == nullptr) return std::exchange(items, items.subspan(1)).front();
  std::vector<Object> own;
  for (const Object& item : *tuple->items) own.push_back(take_like(item, items));
  return tuple_object(std::move(own), false, tuple->span);
}

std::vector<Object> spread(const std::vector<Object>& arguments) {
  std::vector<Object> items;
  for (const Object& argument : arguments) {
    if (const Tuple* tuple = as_tuple(argument)) {
      items.insert(items.end(), tuple->items->begin(), tuple->items->end());
    } else {
      items.push_back(argument);
    }
  }
  return items;
}

std::ptrdiff_t required_arguments(const Object& callee) {
  const auto* def = callee.as<Closure>();
  if (def == nullptr) return 0;
  return std::ranges::count_if(def->definition->parameters,
                               [](const Parameter& parameter) { return !parameter.fallback; });
}

}  // namespace

std::vector<Array> flatten(Builder& builder, const Object& object, const Span& span) {
  const Tuple* tuple = as_tuple(object);
  if (tuple == nullptr) return {builder.to_array(object, span)};
  builder.spend(std::ssize(*tuple->items), span);
  std::vector<Array> arrays;
  for (const Object& item : *tuple->items) {
    for (Array& array : flatten(builder, item, span)) arrays.push_back(std::move(array));
  }
  return arrays;
}

Object unflatten(const Object& like, std::span<const Object> items) {
  return take_like(like, items);
}

Object unflatten(const Object& like, const std::vector<Value>& values) {
  std::vector<Object> items;
  items.reserve(values.size());
  for (const Value& value : values) items.push_back(array_object(value));
  return unflatten(like, std::span<const Object>(items));
}

bool nests_alike(const Object& a, const Object& b) {
  const Tuple* first = as_tuple(a);
  const Tuple* second = as_tuple(b);
  if (first == nullptr || second == nullptr) return first == second;
  return std::ranges::equal(*first->items, *second->items, nests_alike);
}

Tracer::Tracer(const Call& call, std::string_view parameter)
    : builder_(&call.builder()), callee_(call[parameter]), number_(builder_->new_function()) {
  if (callee_.object.as<Closure>() == nullptr && callee_.object.as<Builtin>() == nullptr) {
    fail(
        callee_.span,
        fmt::format("'{}' takes a function, but this is {}", call.name(), describe(callee_.object)),
        "give the name of a def, without calling it");
  }
}

Value Tracer::parameter(const ArrayType& type) {
  const auto position = static_cast<int>(parameters_.size());
  return parameters_.emplace_back(ir::parameter(number_, position, type, callee_.span));
}

Object Tracer::call(std::vector<Object> arguments) {
  if (required_arguments(callee_.object) > std::ssize(arguments)) arguments = spread(arguments);
  return builder_->apply(callee_.object, arguments, callee_.span);
}

Value Tracer::finish(const std::vector<Value>& results) const {
  return ir::function(parameters_, results, callee_.span);
}

}  // namespace autogpu::front
