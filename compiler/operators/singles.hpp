// The four basic operations on f32 arrays, which are most of the evaluator's work on the cpu.
#pragma once

#include <optional>

#include "compiler/ir/evaluation.hpp"

namespace autogpu::operators {

// What the operator gives in f64 and then rounded, without the conversions. Nothing for any other.
std::optional<Tensor> compute_in_singles(const Evaluation& evaluation);

}  // namespace autogpu::operators
