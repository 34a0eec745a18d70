// The host code of one alternative. It takes the same steps as the runtime's Executable.
#pragma once

#include <vector>

#include "codegen/emit/host_types.hpp"
#include "codegen/emit/interface.hpp"
#include "codegen/plan.hpp"

namespace autogpu {

// The variables of host/alternative.inja. It adds the constants that it uses to `constants`, which
// alternatives share: the code calls them constant_0, constant_1, ...
Fields alternative_fields(const Plan& plan, const Alternative& alternative,
                          const Interface& interface, std::vector<HostArray>& constants);

}  // namespace autogpu
