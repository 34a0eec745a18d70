// Guards, decided on the host from the setups' values.
#pragma once

#include <set>
#include <vector>

#include "codegen/variants.hpp"
#include "compiler/evaluate/evaluate.hpp"

namespace autogpu {

// The distinct guards of the variants, in order.
std::vector<Value> guards_of(const std::vector<Variant>& variants);

// Those of the guards that are true.
std::set<Value> guards_holding(const std::vector<Value>& guards, const Arguments& arguments);

// The variants that have no guard or a true one.
std::vector<Variant> allowed(std::vector<Variant> variants, const std::set<Value>& holding);

// Values for all the setups, and the guards that they make true.
struct GuardOutcome {
  Tensors setups;
  std::set<Value> holding;
};

// Keeps the setups that are given and makes the others: of full rank, then of rank 1, 2 and so on,
// and last with equal taps. Gives one case for each outcome that this reaches.
std::vector<GuardOutcome> guard_outcomes(const Program& program, const Arguments& given,
                                         const std::vector<Value>& guards);

}  // namespace autogpu
