#include "codegen/strategies/look_back.hpp"

#include "codegen/kernel_builder.hpp"

namespace autogpu {

int make_links(Lowering& lowering, const Size& columns, const Size& tiles, int words) {
  const Size count = 1 + columns * 2 * (tiles - 1) * words;
  const int links = lowering.scratch("links", ElementType::i64, count);
  launch_clear(lowering, links, count, Timing::at_setup);
  return links;
}

}  // namespace autogpu
