// The steps in which the cpu computes a rewritten program at each call.
#pragma once

#include <memory>
#include <vector>

#include "runtime/cpu/loop.hpp"

namespace autogpu::cpu {

struct Step {
  Value value;
  std::vector<Value> reads;           // a loop's samples and kernel, or else the prerequisites
  std::unique_ptr<Loop> loop;         // null if the evaluator computes it
  std::vector<Value> results{value};  // of a binder, all that are needed
  std::vector<Step> body;             // of an iterate. Its reads include the invariants of these.
};

// The value that has the same elements in the same order, under any reshapes.
Value holder_of(Value value);

// Operands first. No step computes an input, a reshape, what is known at set-up, or what is
// `given`.
std::vector<Step> schedule(const std::vector<Value>& roots, const std::vector<Value>& given,
                           const Bindings& sizes);

// By a rough model of a core of about 3 GHz.
double estimate_ms(const std::vector<Step>& steps, const Bindings& sizes, int threads);

}  // namespace autogpu::cpu
