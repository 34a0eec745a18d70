// Computes IR values on the host, from the operators' own definitions, on all cores.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/ir/program.hpp"

namespace autogpu {

enum class Precision : std::uint8_t {
  reference,  // floats are held and returned as f64 or c128; only a narrowing cast rounds
  declared,   // every value is rounded to its own type
};

// What the leaves stand for. Each array has its declared type and shape.
struct Arguments {
  Bindings sizes;
  Tensors arrays;  // inputs and setups, by name
};

std::vector<Tensor> evaluate(const std::vector<Value>& roots, const Arguments& arguments,
                             Precision precision = Precision::reference);

// The reference values at some flat indices only, as a vector, at a cost that follows the elements
// needed rather than the size of the arrays.
Tensor evaluate_at(const Value& root, const Arguments& arguments,
                   const std::vector<std::int64_t>& indices);

}  // namespace autogpu
