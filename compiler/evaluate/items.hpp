// Samples a loop over a batch of independent items, by running it on just the items that are asked
// for. A loop has no footprint in boxes, and is dear to compute whole.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/evaluate/evaluate.hpp"

namespace autogpu {

// As evaluate_at, if an open size counts items of the root that are independent all the way through
// a loop.
std::optional<Tensor> evaluate_items_at(const Value& root, const Arguments& arguments,
                                        const std::vector<std::int64_t>& indices);

}  // namespace autogpu
