// What an expression of the language stands for while its program is expanded.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/ir/value.hpp"

namespace autogpu::front {

class Scope;
struct Object;
struct Statement;

// A small array of integers or of conditions, whose elements may depend on open sizes. Unlike an
// array of the IR, it may be empty.
struct Integers {
  Extents shape;
  std::vector<Size> elements;
  bool are_conditions = false;
  bool weak = true;  // see Array
};

// A weak array comes from literals, params and sizes alone. It is held in i64, f64 or c128 until
// it adopts the precision of a typed operand.
struct Array {
  Value value;
  bool weak = false;
};

// An option word such as `valid`, an element type, or `None`.
struct Word {
  std::string text;
};

// Several values, or a list [a, b] of arrays, which is stacked only where an array is needed.
struct Tuple {
  std::shared_ptr<const std::vector<Object>> items;
  bool is_list = false;
  int depth = 1;  // of tuples within tuples
  Span span;
};

// A def, with the scope in which it was written.
struct Closure {
  const Statement* definition = nullptr;
  Scope* scope = nullptr;
};

// A function that is written in C++: a block, an element type's conversion, or an IR operator.
struct Builtin {
  std::string name;
};

struct Object : std::variant<Integers, Array, Word, Tuple, Closure, Builtin> {
  using variant::variant;

  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(this);
  }
};

Object integer_object(const Size& integer);
Object list_object(const Shape& integers);
Object condition_object(const Size& condition);  // true and false are 1 and 0
Object array_object(const Value& value);
Object word_object(std::string word);
Object tuple_object(std::vector<Object> items, bool is_list, const Span& span);

bool is_word(const Object& object, std::string_view word);
Shape shape_of(const Integers& integers);

// For messages, as in "an array f32[H, W]" or "the word 'valid'".
std::string describe(const Object& object);

}  // namespace autogpu::front
