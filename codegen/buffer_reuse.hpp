// Lets buffers whose contents are never needed at the same time be one.
#pragma once

#include "codegen/plan.hpp"

namespace autogpu {

// Merges the computed buffers that serve only the run, and those that serve only the set-up. What
// passes from one phase to another, or from call to call, keeps its own.
void reuse_buffers(Alternative& alternative);

}  // namespace autogpu
