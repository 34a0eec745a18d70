// Finds the stages that one kernel could compute together.
#pragma once

#include <vector>

#include "compiler/rewrite/region.hpp"

namespace autogpu {

// Whether a value of each call may be part of a pipeline: a sliding product or a window of fixed
// size, pointwise work, a view that keeps neighbours together, or a reduction over a few planes.
bool suits_pipelines(const Value& value);

// Bounded in size, and disjoint but for cheap work on their boundaries, which each does for itself.
// No path leaves one and comes back.
std::vector<Region> find_pipelines(const std::vector<Value>& outputs);

}  // namespace autogpu
