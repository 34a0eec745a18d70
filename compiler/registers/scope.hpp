// The values that a kernel holds in registers, in the loops that compute them.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "compiler/operators/loop.hpp"

namespace autogpu::registers {

// The kernel itself, or a round of one of its loops.
struct Scope {
  std::optional<Loop> loop;
  int depth = 0;              // how many loops are running
  std::vector<Value> values;  // that it loads or computes, operands first; a loop is its result 0
  std::vector<Value> wants;   // what it reads of the scopes around it
  // For each load, the same array as pointwise work and views on what lies outside the kernel.
  std::map<Value, Value> sources;
  std::vector<Scope> inner;

  [[nodiscard]] const Scope& round_of(const Value& result) const;  // of a loop among `values`
  // This scope and all within it, each before those that it holds.
  [[nodiscard]] std::vector<const Scope*> nest() const;
};

// The kernel's index variable that counts the rounds of the scope at that depth.
Size round_variable(int depth);

// For a kernel that computes an iterate or a solve, which is its last value; or nothing, if some
// operator on the way does not run in registers.
std::optional<Scope> kernel_scope(const Value& root);

}  // namespace autogpu::registers
