// The IR: an immutable DAG of whole-array operators, checked as it is built.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/ir/element_type.hpp"
#include "compiler/ir/size.hpp"
#include "compiler/ir/tensor.hpp"
#include "compiler/support/error.hpp"

namespace autogpu {

class Operator;
struct Node;

// What an operator takes besides arrays: a list of integers, a word, or a constant's elements.
using Attribute = std::variant<Shape, std::string, Tensor>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct ArrayType {
  ElementType element = ElementType::f32;
  Shape shape;
};

// When a value can be computed: by the compiler, once for a plan, or at each call. A value that
// depends on an open size is known no earlier than the set-up.
enum class Phase : std::uint8_t { compile, setup, call };

// A handle on a node. Values are consed by a hash of their content: two that compute the same
// expression are equal, wherever they were made and whatever their spans.
class Value {
 public:
  // Infers the type. Throws a program Error at `span` if the operands do not suit the operator.
  static Value make(const Operator& op, std::vector<Value> operands, Attributes attributes = {},
                    Span span = {});

  [[nodiscard]] const Operator& op() const;
  [[nodiscard]] bool is(std::string_view operator_name) const;
  [[nodiscard]] const std::vector<Value>& operands() const;
  [[nodiscard]] const Value& operand(int position) const;
  [[nodiscard]] const Span& span() const;
  [[nodiscard]] Phase phase() const;
  [[nodiscard]] int depth() const;  // of the longest path to a leaf

  [[nodiscard]] ElementType element() const;
  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] int rank() const;

  [[nodiscard]] const Attributes& attributes() const;
  [[nodiscard]] const Shape& sizes(std::string_view attribute) const;
  [[nodiscard]] std::vector<int> integers(std::string_view attribute) const;  // all constant
  [[nodiscard]] int integer(std::string_view attribute) const;                // a list of one
  [[nodiscard]] const std::string& word(std::string_view attribute) const;
  [[nodiscard]] const Tensor& tensor(std::string_view attribute) const;

  // The same operator, attributes and span on other operands.
  [[nodiscard]] Value with_operands(std::vector<Value> operands) const;

  // The order is arbitrary, but the same in every run.
  friend bool operator==(const Value& a, const Value& b);
  friend std::strong_ordering operator<=>(const Value& a, const Value& b);

 private:
  explicit Value(std::shared_ptr<const Node> node);
  std::shared_ptr<const Node> node_;
};

}  // namespace autogpu
