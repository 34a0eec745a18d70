// Ranks the variants of one region at many sizes, such as those of a pyramid's levels.
#pragma once

#include <functional>
#include <vector>

#include "codegen/variants.hpp"

namespace autogpu {

// A device's rank_variants. What does not depend on the sizes was done when it was made.
using Model = std::function<std::vector<Variant>(const Bindings&)>;
using ModelMaker = std::function<Model(const Region&, const CodegenOptions&)>;

Model make_model(const Region& region, const CodegenOptions& options);

}  // namespace autogpu
