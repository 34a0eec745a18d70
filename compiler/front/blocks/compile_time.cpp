// Blocks that ask about a value's type or sizes. Most serve only the library and the rules.
#include "compiler/front/blocks.hpp"
#include "compiler/front/promotion.hpp"

namespace autogpu::front {
namespace {

Object type(const Call& call) {
  return word_object(std::string(name_of(settle(call.array("x")).element())));
}

Object has_complex_type(const Call& call) {
  return condition_object(is_complex(call.array("x").value.element()) ? 1 : 0);
}

// Whether none of the integers depends on an open size.
Object fixed(const Call& call) {
  const Integers sizes = call.builder().to_integers(call["sizes"].object, call["sizes"].span);
  return condition_object(fixed_count(sizes.elements) ? 1 : 0);
}

// Whether the compiler knows the array's elements.
Object known(const Call& call) {
  return condition_object(call.array("x").value.phase() == Phase::compile ? 1 : 0);
}

// Makes real numbers weak, as if they were a literal.
Object untyped(const Call& call) {
  return call.builder().simplest({convert(call.array("x"), ElementType::f64), true});
}

// The axes of x, checked and counted from the start: those given, or else the last `count`.
Object chosen_axes(const Call& call) {
  const std::vector<int> axes = call.axes(call.shape("x").size(), call.integer("count", 0));
  return list_object({axes.begin(), axes.end()});
}

}  // namespace

std::vector<Block> compile_time_blocks() {
  return {
      {{"type", {"x"}}, type},
      {{"untyped", {"x"}}, untyped, Audience::library},
      {{"chosen_axes", {"x", "axes", "count"}}, chosen_axes, Audience::library},
      {{"is_complex", {"x"}}, has_complex_type, Audience::rules},
      {{"known", {"x"}}, known, Audience::rules},
      {{"fixed", {"sizes"}}, fixed, Audience::rules},
  };
}

}  // namespace autogpu::front
