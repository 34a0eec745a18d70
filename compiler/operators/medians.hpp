// What the medians' files share.
#pragma once

#include "compiler/ir/evaluation.hpp"

namespace autogpu::operators {

// The meaning of merged_median, which runs the same kind of network as its kernel.
Tensor merged_medians(const Evaluation& evaluation);

}  // namespace autogpu::operators
