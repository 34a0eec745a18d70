// The operator iterate, taken apart.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/function.hpp"

namespace autogpu {

struct Loop {
  explicit Loop(const Value& result);  // any one of its results

  [[nodiscard]] int states() const { return static_cast<int>(starts.size()); }
  [[nodiscard]] Value final_state(int state) const { return sibling(node, state); }
  // The state after each round, along a new first axis. Only a loop with a `length` has one.
  [[nodiscard]] Value history(int state) const { return sibling(node, states() + state); }
  // The final states, then any histories.
  [[nodiscard]] std::vector<Value> results() const;
  // The most rounds that the arrays in `over` allow.
  [[nodiscard]] std::optional<Size> most_rounds() const;

  Value node;
  Function function;  // takes the states, then a slice of each of `over`, and gives the next states
  Value times;        // an i64 scalar
  std::optional<Size> length;  // `times`, if sizes alone decide it and it is at least 1
  std::vector<Value> starts;
  std::vector<Value> over;
};

// An integer scalar as a formula in sizes and in the scalar inputs, whose symbols are
// their names; or nothing if it is no such formula. The host can count rounds by it.
std::optional<Size> count_formula(const Value& count);

// For models of cost: such a formula at these sizes, where each input counts as 1.
double typical_rounds(const Size& times, Bindings sizes);

// Throws a data Error unless a loop may take that many rounds.
void check_rounds(std::int64_t rounds, std::optional<std::int64_t> most, const Span& span);

}  // namespace autogpu
