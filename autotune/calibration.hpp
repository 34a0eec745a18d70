// Corrects the model by the records of other windows, and the records of other data by the model.
#pragma once

#include <vector>

#include "autotune/results.hpp"
#include "codegen/variants.hpp"

namespace autogpu {

// The variants for `key`, with their estimates corrected, fastest first. Each has as its first
// knobs those that served its algorithm best in the nearest neighbour that tried it; they may not
// apply.
std::vector<Variant> calibrated(std::vector<Variant> variants, const TuningKey& key,
                                const std::vector<Tuning>& neighbours);

// A tuning of other data, with the times that it promises for the data of the variants. The model
// knows what changes with the size, such as how well tiles cover it.
Tuning carried_over(Tuning tuning, const std::vector<Variant>& variants);

}  // namespace autogpu
