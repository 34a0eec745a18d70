#include "compiler/front/object.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "compiler/front/limits.hpp"
#include "compiler/front/syntax.hpp"
#include "compiler/front/text.hpp"

namespace autogpu::front {
namespace {

std::string describe_integers(const Integers& integers) {
  if (!integers.shape.empty()) {
    return fmt::format("an array of {} of shape {}", integers.are_conditions ? "bools" : "integers",
                       to_text(shape_of(integers)));
  }
  return integers.are_conditions ? "a bool" : "the integer " + integers.elements[0].text();
}

std::string describe_array(const Array& array) {
  const Value& value = array.value;
  if (array.weak && value.rank() == 0 && !is_integer(value.element())) {
    return is_complex(value.element()) ? "a complex number" : "a real number";
  }
  if (value.rank() == 0) return fmt::format("a scalar of type {}", name_of(value.element()));
  if (array.weak) return "an array of shape " + to_text(value.shape());
  return fmt::format("an array {}{}", name_of(value.element()), to_text(value.shape()));
}

}  // namespace

Object integer_object(const Size& integer) { return Integers{{}, {integer}}; }

Object list_object(const Shape& integers) { return Integers{{std::ssize(integers)}, integers}; }

Object condition_object(const Size& condition) { return Integers{{}, {condition}, true}; }

Object array_object(const Value& value) { return Array{value}; }

Object word_object(std::string word) { return Word{std::move(word)}; }

Object tuple_object(std::vector<Object> items, bool is_list, const Span& span) {
  int depth = 1;
  for (const Object& item : items) {
    if (const auto* inner = item.as<Tuple>()) depth = std::max(depth, inner->depth + 1);
  }
  if (depth > limit::tuple_depth) {
    fail(span, fmt::format("tuples and lists nest more than {} deep", limit::tuple_depth),
         "keep the values side by side instead");
  }
  return Tuple{std::make_shared<std::vector<Object>>(std::move(items)), is_list, depth, span};
}

bool is_word(const Object& object, std::string_view word) {
  return object.as<Word>() != nullptr && object.as<Word>()->text == word;
}

Shape shape_of(const Integers& integers) { return {integers.shape.begin(), integers.shape.end()}; }

std::string describe(const Object& object) {
  if (const auto* integers = object.as<Integers>()) return describe_integers(*integers);
  if (const auto* array = object.as<Array>()) return describe_array(*array);
  if (const auto* word = object.as<Word>()) return fmt::format("the word '{}'", word->text);
  if (const auto* tuple = object.as<Tuple>()) {
    return fmt::format("a {} of {}", tuple->is_list ? "list" : "tuple",
                       counted(tuple->items->size(), "value", "values"));
  }
  const auto* def = object.as<Closure>();
  return fmt::format("the function '{}'",
                     def != nullptr ? def->definition->names[0].text : object.as<Builtin>()->name);
}

}  // namespace autogpu::front
