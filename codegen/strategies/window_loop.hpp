// A sliding product from its definition: the general strategy, and the repair of what an FFT
// spoils.
#pragma once

#include "codegen/strategy.hpp"

namespace autogpu {

// What lower_mend reads, besides the buffer that it is given.
std::vector<Use> uses_of_mend(const Value& mend);

// Redoes in place those of the group's results that cannot be trusted. `spoiled` holds a bool for
// each tile: whether it met a number that is not finite.
void lower_mend(const Value& mend, int spoiled, const Target& target, Lowering& lowering);

}  // namespace autogpu
