// The cpu's ranking of a region's variants, for many sizes.
#pragma once

#include "codegen/model.hpp"

namespace autogpu::cpu {

Model make_model(const Region& region, const CodegenOptions& options);

}  // namespace autogpu::cpu
