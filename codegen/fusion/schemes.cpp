#include "codegen/fusion/schemes.hpp"

#include <fmt/format.h>

namespace autogpu::fusion {

Shape item_of(const Pipeline& pipeline, Shape block) {
  for (const Role role : roles) {
    if (pipeline.has(role)) {
      block[pipeline.axes[role]] = 0;
    }
  }
  return block;
}

}  // namespace autogpu::fusion
