// What an operator is given to compute its value on the host.
#pragma once

#include <complex>
#include <cstdint>
#include <vector>

#include "compiler/ir/program.hpp"

namespace autogpu {

using Complex = std::complex<double>;

// Pointwise operators, reductions and sliding products go by the shapes here, not those of `value`,
// so that they also compute a part of it from parts of the operands.
struct Evaluation {
  const Value& value;
  const Bindings& sizes;
  const Tensors& arrays;         // the inputs and setups
  std::vector<Tensor> operands;  // floats may be held wider than they are declared
  Extents shape;                 // of the result
  ElementType held;              // holds the result as precisely as is wanted
};

// Calls `visit` with a zero of the type in which the host computes on such elements.
template <typename Visitor>
auto with_number(ElementType type, Visitor visit) {
  if (is_complex(type)) return visit(Complex{});
  if (is_real_float(type)) return visit(double{});
  return visit(std::int64_t{});
}

}  // namespace autogpu
