// What every operator defines, in one place: its type and shape, and its meaning.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/ir/value.hpp"

namespace autogpu {

struct Evaluation;

enum class OperatorKind : std::uint8_t {
  leaf,       // has no operands
  pointwise,  // an element depends on the same element of each operand, broadcast as in NumPy
  view,       // an element is a copy of one element of an operand; see View
  reduction,  // combines the elements along "axes", which stay with extent 1
  sliding,    // an element depends on a window
  transform,  // any other: an element may depend on a whole tile, line or array
};

class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual OperatorKind kind() const = 0;
  // Throws if the operands or attributes cannot suit. What depends on open sizes is assumed: the
  // front end states it as a Requirement.
  [[nodiscard]] virtual ArrayType infer(const std::vector<Value>& operands,
                                        const Attributes& attributes) const = 0;
  // The reference meaning, on the host.
  [[nodiscard]] virtual Tensor compute(const Evaluation& evaluation) const = 0;
};

// One place from which a view may take an element.
struct Read {
  Size condition;
  int operand = 0;
  Shape index;  // inside the operand, even where the condition fails
};

// A view is defined by its index map alone, which the evaluator and the code generator both use.
class View : public Operator {
 public:
  [[nodiscard]] OperatorKind kind() const final { return OperatorKind::view; }
  // The element at `index` is that of the first read whose condition holds, or else zero.
  [[nodiscard]] virtual std::vector<Read> reads(const Value& view, const Shape& index) const = 0;
  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const override;
};

const Operator* find_operator(std::string_view name);  // null if there is none

// The index into an operand of shape `operand` that NumPy's broadcasting pairs with `index` into a
// result of shape `result`. An open extent that differs from the result's may turn out to be 1.
Shape broadcast_index(const Shape& index, const Shape& result, const Shape& operand);

}  // namespace autogpu
