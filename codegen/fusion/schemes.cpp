#include "codegen/fusion/schemes.hpp"

#include <fmt/format.h>

namespace autogpu::fusion {

Shape split_grid(const Shape& counts, KernelBuilder& kernel, Fields& fields) {
  std::vector<Digit> digits;
  for (const Size& count : counts) {
    digits.push_back({fmt::format("block{}", digits.size()), count});
  }
  Shape block;
  fields.push_back({"digits", kernel.split_block(digits, block)});
  return block;
}

Shape item_of(const Pipeline& pipeline, Shape block) {
  for (const Role role : roles) {
    if (pipeline.has(role)) {
      block[pipeline.axes[role]] = 0;
    }
  }
  return block;
}

}  // namespace autogpu::fusion
