// What every operator defines, in one place: its type and shape, and its meaning.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/broadcast.hpp"
#include "compiler/ir/value.hpp"

namespace autogpu {

class AttributeReader;
struct Evaluation;

enum class OperatorKind : std::uint8_t {
  leaf,       // has no operands
  pointwise,  // an element depends on the same element of each operand, broadcast as in NumPy
  view,       // an element is a copy of one element of an operand
  reduction,  // combines the elements along "axes", which stay with extent 1
  sliding,    // an element depends on a window
  transform,  // any other: an element may depend on a whole tile, line or array
};

// How many operands an operator takes.
struct Arity {
  int least = 0;
  int most = least;

  // What is wrong with that many, as in "needs 2 operands, not 1"; or nothing.
  [[nodiscard]] std::optional<std::string> fault_of(std::size_t operands) const;
};
inline constexpr int any_number = std::numeric_limits<int>::max();

// One place from which a view may take an element.
struct Read {
  Size condition;
  int operand = 0;
  Shape index;  // inside the operand, even where the condition fails
};

// Runs a function on the host. A pointwise body also takes arrays in place of scalars.
using Callable = std::function<std::vector<Tensor>(std::vector<Tensor> arguments)>;

// A row of the table of operators; each file in compiler/operators/ lists some.
class Operator {
 public:
  // Checks what the arity and the attributes' names leave open. What depends on open sizes is
  // assumed: the front end states it as a Requirement.
  using Infer =
      std::function<ArrayType(const std::vector<Value>& operands, const AttributeReader&)>;
  // The reference meaning, on the host.
  using Compute = std::function<Tensor(const Evaluation&)>;
  // A view's index map, which the evaluator and the kernels both use. The element at `index` is
  // that of the first read whose condition holds, or else zero.
  using Reads = std::vector<Read> (*)(const Value& view, const Shape& index);
  // A binder's meaning: a tensor for each of the `wanted` results. The evaluation's first operand
  // is empty.
  using ComputeResults = std::vector<Tensor> (*)(const Evaluation&, const Callable& function,
                                                 const std::vector<Value>& wanted);
  using Names = std::vector<std::string_view>;

  Operator(std::string_view name, OperatorKind kind, Arity arity, Names attributes, Infer type,
           Compute meaning);
  // It is computed from its index map, unless there is a `shortcut`.
  static Operator view(std::string_view name, Arity arity, Names attributes, Infer type,
                       Reads index_map, Compute shortcut = {});
  // Its first operand is a function, and its results are nodes that differ only in `result`.
  static Operator binder(std::string_view name, Arity arity, Names attributes, Infer type,
                         ComputeResults meaning);

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] OperatorKind kind() const { return kind_; }
  [[nodiscard]] const Arity& arity() const { return arity_; }
  [[nodiscard]] const Names& attributes() const { return attributes_; }

  // Throws a program Error if the operands or the attributes cannot suit.
  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const;

  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const;
  [[nodiscard]] std::vector<Tensor> compute_results(const Evaluation& evaluation,
                                                    const Callable& function,
                                                    const std::vector<Value>& wanted) const {
    return compute_results_(evaluation, function, wanted);
  }
  friend std::vector<Read> reads_of(const Value& view, const Shape& index);

 private:
  std::string_view name_;
  OperatorKind kind_;
  Arity arity_;
  Names attributes_;
  Infer infer_;
  Compute compute_;  // none for a binder, a function or a parameter
  Reads reads_ = nullptr;
  ComputeResults compute_results_ = nullptr;
};

// Whether each element is a copy of an operand's, perhaps converted.
inline bool is_view_or_cast(const Value& value) {
  return value.op().kind() == OperatorKind::view || value.is("cast");
}

// Where a view takes its element at `index` from.
std::vector<Read> reads_of(const Value& view, const Shape& index);

const std::map<std::string_view, Operator>& all_operators();
const Operator* find_operator(std::string_view name);  // null if there is none

}  // namespace autogpu
